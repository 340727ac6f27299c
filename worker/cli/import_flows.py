"""Runs an import, an undo or a rerender from start to end. Each says whether all went well."""

import re
import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from shared.core.errors import UsageError
from shared.core.wording import counted
from shared.store.mirror.import_tables import Import
from shared.store.mirror.imports import list_imports
from shared.store.mirror.tables import Publication, PublicationState
from shared.telegram.export.reader import open_export
from worker.cli.common import complain, say
from worker.cli.import_progress import progress_bar, publish_with_progress, resumable
from worker.cli.import_reports import Ending, complain_of, report_tally
from worker.engine.relay import Relay
from worker.history.chats import routed_chats
from worker.history.imports import Importer, Options
from worker.history.preview import Preview
from worker.history.rerender import mark_outdated
from worker.history.undo import ask_to_undo
from worker.mirror.backlog import Work
from worker.mirror.fields import TEXT_FIELDS
from worker.mirror.site_zone import zone_for_dry_run

_WRITTEN = {
    PublicationState.MAPPED: "written to the site",
    PublicationState.RETRACTED: "set to draft by a filter",
    PublicationState.SKIPPED: "filtered out",
    PublicationState.REMOVED: "left in the trash, or deleted, by a person",
}
_UNDONE = {
    PublicationState.UNDONE: "moved to the trash",
    PublicationState.MAPPED: "spared because a person has edited them",
    PublicationState.RETRACTED: "spared as edited drafts",
    PublicationState.REMOVED: "already removed by a person",
}


@resumable()
def run_import(relay: Relay, path: Path, options: Options, preview_folder: Path | None) -> bool:
    started = time.monotonic()
    with progress_bar("Checking the export", None):
        export = open_export(path)
    chats = routed_chats(relay, export, complain)
    zone_of = partial(zone_for_dry_run, relay, warn=complain)
    preview = Preview(preview_folder, options.trial_status, zone_of) if preview_folder else None
    with progress_bar("Reading", sum(chat.exported.message_count for chat in chats)) as bar:
        importer = Importer(relay, export, options, complain, bar.advance, preview)
        importer.take(chats)
    if zones := ", ".join(sorted(importer.assumed_zones)):
        advice = " If the computer that made it was in another, give that as --timezone."
        say(
            f"This export's dates name no time zone, so they are taken as {zones}."
            + ("" if options.zone else advice)
        )
    work = Work()
    for chat, site, tally in importer.tallies:
        say(f"{chat.exported.name}, {counted(chat.exported.message_count, 'message')}, to {site}:")
        report_tally(relay, site, tally)
        work.include(tally.work)
    if not importer.tallies:
        say("The export holds no message.")
    if preview:
        preview.finish()
        say(f"Open {preview.index.resolve().as_uri()}")
    if relay.database.dry_run:
        say("This was a dry run: nothing was changed.")
        return not importer.bad_messages

    publish_with_progress(relay, work, "Publishing")
    ending = Ending.of(relay, work)
    all_well = ending.report(f"Done in {_since(started)}", _WRITTEN)
    if ending.incomplete:
        say(
            f"{counted(ending.incomplete, 'post')} went out with a warning, "
            "such as a missing file; `pressrelay list` gives each."
        )
    if importer.bad_messages:
        complain(f"{counted(importer.bad_messages, 'message')} could not be read; see above.")
    if any(count for row, count in list_imports(relay.database) if row.id == importer.import_id):
        say(f"To take its posts back: pressrelay import --undo i{importer.import_id}")
    return all_well and not importer.bad_messages


@resumable()
def run_undo(relay: Relay, path: Path | None) -> bool:
    imports = list_imports(relay.database)
    if path is None:
        say(_listing(imports))
        return True
    chosen = _chosen_import(imports, path)
    work = ask_to_undo(relay, chosen.id)
    if relay.database.dry_run:
        say(
            f"Would move {counted(len(work.ids), 'post')} of import i{chosen.id} to the trash, "
            "except those that a person has edited."
        )
        return True
    publish_with_progress(relay, work, "Undoing")
    all_well = Ending.of(relay, work).report(f"Import i{chosen.id} is undone", _UNDONE)
    if all_well:
        say("Their files stay in the media library. Importing again brings the posts back.")
    if others := [(row, count) for row, count in imports if count and row is not chosen]:
        say(f"The posts of other imports stay:\n{_listing(others)}")
    return all_well


@resumable()
def run_rerender(relay: Relay) -> bool:
    started = time.monotonic()
    dry_run = relay.database.dry_run
    changes: list[str] = []

    def on_post(row: Publication, fields: Collection[str]) -> None:
        bar.advance()
        if fields and dry_run:
            changes.append(f"would change the {', '.join(fields)} of p{row.id}: {row.title}")

    with progress_bar("Comparing", None) as bar:
        found = mark_outdated(relay, on_post)
    for line in changes:
        say(line)
    complain_of(found.errors)
    fields = ", ".join(f"{name}: {count:,}" for name, count in found.fields.most_common())
    say(
        f"{counted(len(found.work.ids), 'post')} to change{f' ({fields})' if fields else ''}, "
        f"{found.unchanged:,} up to date."
    )
    if found.without_route:
        say(f"{counted(found.without_route, 'post')} left alone, for want of a [[mirror]] route.")
    if dry_run and found.fields.keys() & TEXT_FIELDS:
        say("What a person has changed on the site would be kept.")
    if dry_run or not found.work.ids:
        return not found.errors
    publish_with_progress(relay, found.work, "Rewriting")
    all_well = Ending.of(relay, found.work).report(f"Done in {_since(started)}", _WRITTEN)
    return all_well and not found.errors


def _chosen_import(imports: Sequence[tuple[Import, int]], path: Path) -> Import:
    if re.fullmatch(r"i[0-9]+", str(path)) and not path.exists():
        found = [row for row, _ in imports if f"i{row.id}" == str(path)]
    else:
        digest = open_export(path).digest
        found = [row for row, _ in imports if row.digest == digest]
    if not found:
        raise UsageError(f"{path} is none of the imports:\n{_listing(imports)}")
    return found[0]


def _listing(imports: Sequence[tuple[Import, int]]) -> str:
    lines = (
        f"i{row.id}  {datetime.fromtimestamp(row.started_at, UTC):%Y-%m-%d %H:%M} UTC  "
        f"{counted(count, 'post')}  {row.path}"
        for row, count in imports
    )
    return "\n".join(lines) or "Nothing has been imported."


def _since(started: float) -> timedelta:
    return timedelta(seconds=round(time.monotonic() - started))

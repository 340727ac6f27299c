"""The one-shot commands of the mirror. They need no broker, and are safe beside workers."""

from pathlib import Path
from typing import Annotated

import typer

from shared.core.errors import UsageError
from shared.core.wording import counted
from worker.cli.common import Config, DryRun, complain, open_relay, say

commands = typer.Typer()
_PANEL = "Mirroring"


@commands.command(rich_help_panel=_PANEL)
def submit(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="A file, or - for standard input.")
    ],
    dry_run: DryRun = False,
    config: Config = None,
) -> None:
    """Mirror updates or bare messages from JSON, a JSON array or JSON Lines."""
    from worker.cli.results import publish_and_report, report_intention
    from worker.ingest.submit import submit_entries
    from worker.ingest.update_files import entries, read_text

    texts = {file: read_text(file) for file in files}
    relay = open_relay(config, dry_run=dry_run)
    submission = submit_entries(
        relay,
        (
            (f"{file}, {place}", update)
            for file, text in texts.items()
            for place, update in entries(text)
        ),
    )
    for error in submission.errors:
        complain(error)
    all_well = not submission.errors
    if dry_run:
        for item in submission.would_change:
            report_intention(relay, item)
        if known := len(submission.ids) - len(submission.would_change):
            say(f"{counted(known, 'post')} would not change.")
    else:
        all_well &= publish_and_report(relay, submission.ids)
    if submission.ignored:
        count = counted(submission.ignored, "update")
        say(f"{count} ignored: not a message, ephemeral, or from a chat with no [[mirror]] route.")
    if not (submission.ids or submission.errors or submission.ignored):
        say("There was no update to read.")
    raise typer.Exit(0 if all_well else 1)


@commands.command(rich_help_panel=_PANEL)
def flush(dry_run: DryRun = False, config: Config = None) -> None:
    """Run a bounded cleanup, then publish the albums whose wait is over."""
    from shared.store.inbox.album_waits import release_albums
    from shared.store.mirror.claims import due_albums
    from worker.cli.results import publish_and_report, report_cleanup, report_intention
    from worker.mirror.cleanup import clean_up

    relay = open_relay(config, dry_run=dry_run)
    all_well = report_cleanup(clean_up(relay), dry_run=dry_run)
    albums = due_albums(relay.database, even_if_behind=True)
    if not albums:
        say("No album is due.")
    elif dry_run:
        for item in albums:
            report_intention(relay, item)
    else:
        release_albums(relay.database)
        all_well &= publish_and_report(relay, [album.row.id for album in albums])
    raise typer.Exit(0 if all_well else 1)


@commands.command(rich_help_panel=_PANEL)
def cleanup(
    older_than: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="The least age of an upload. Default: orphan_media_cleanup_after_seconds.",
        ),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=10**9,
            help="The most uploads. Default: orphan_media_cleanup_limit.",
        ),
    ] = None,
    lease: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="The length of each claim. Default: publication_lease_seconds."
        ),
    ] = None,
    dry_run: DryRun = False,
    config: Config = None,
) -> None:
    """Settle the files and drafts that interrupted work left behind."""
    from worker.cli.results import report_cleanup
    from worker.mirror.cleanup import clean_up

    if lease is not None and not 0 < lease <= 86400:
        raise UsageError("--lease must be more than 0 seconds, and at most a day")
    findings = list(clean_up(open_relay(config, dry_run=dry_run), older_than, limit, lease))
    if not findings:
        say("There is nothing to clean up.")
    raise typer.Exit(0 if report_cleanup(findings, dry_run=dry_run) else 1)

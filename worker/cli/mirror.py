"""The one-shot commands of the mirror. They need no broker, and are safe beside workers."""

from pathlib import Path
from typing import Annotated

import typer

from shared.core.errors import UsageError
from shared.core.wording import counted
from worker.cli.common import Config, DryRun, say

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
    """Mirror and crosspost updates or bare messages from JSON, a JSON array or JSON Lines."""
    from worker.cli.reporter import reporting
    from worker.ingest.submit import submit_entries
    from worker.ingest.update_files import entries, read_text

    texts = {file: read_text(file) for file in files}
    updates = (
        (f"{file}, {place}", update)
        for file, text in texts.items()
        for place, update in entries(text)
    )
    with reporting(config, dry_run=dry_run) as reporter:
        submission = submit_entries(reporter.relay, updates)
        reporter.fail(*submission.errors)
        if dry_run:
            for item in submission.would_change:
                reporter.intention(item)
            if known := len(submission.ids) - len(submission.would_change):
                say(f"{counted(known, 'post')} would not change.")
            for row in submission.crossposts.values():
                reporter.crosspost_intention(row, submission.would_skip[row.id])
        else:
            reporter.publish(submission.ids)
            reporter.crosspost(submission.crossposts)
        if same := submission.known_crossposts - submission.crossposts.keys():
            say(f"{counted(len(same), 'crosspost')} unchanged.")
        if submission.ignored:
            why = (
                "not a message, ephemeral, or from a chat with no [[mirror]] or [[crosspost]] route"
            )
            say(f"{counted(submission.ignored, 'update')} ignored: {why}.")
        if not (
            submission.ids
            or submission.crossposts
            or same
            or submission.errors
            or submission.ignored
        ):
            say("There was no update to read.")


@commands.command(rich_help_panel=_PANEL)
def flush(dry_run: DryRun = False, config: Config = None) -> None:
    """Run a bounded cleanup, then publish the albums whose wait is over, and due crossposts."""
    from shared.store.inbox.album_waits import due_crossposts, release_albums
    from shared.store.mirror.claims import due_albums
    from worker.cli.reporter import reporting
    from worker.mirror.cleanup import clean_up

    with reporting(config, dry_run=dry_run) as reporter:
        reporter.cleanup(clean_up(reporter.relay))
        albums = due_albums(reporter.relay.database, even_if_behind=True)
        crossposts = due_crossposts(reporter.relay.database)
        if not (albums or crossposts):
            say("No album is due.")
        elif dry_run:
            for item in albums:
                reporter.intention(item)
            for row in crossposts:
                reporter.crosspost_intention(row, None)
        else:
            release_albums(reporter.relay.database)
            reporter.publish([album.row.id for album in albums])
            reporter.crosspost([row.id for row in crossposts])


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
    from worker.cli.reporter import reporting
    from worker.mirror.cleanup import clean_up

    if lease is not None and not 0 < lease <= 86400:
        raise UsageError("--lease must be more than 0 seconds, and at most a day")
    with reporting(config, dry_run=dry_run) as reporter:
        if not (results := list(clean_up(reporter.relay, older_than, limit, lease))):
            say("There is nothing to clean up.")
        reporter.cleanup(results)

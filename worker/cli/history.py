"""The commands for a channel's history."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from shared.core.errors import UsageError
from worker.cli.announce import Routes
from worker.cli.common import Config, DryRun, since_date
from worker.cli.status import PANEL

commands = typer.Typer()
_PANEL = "Mirroring"


class TrialStatus(StrEnum):
    """Not `publish`, which would override the hashtags that keep a post from readers."""

    DRAFT = "draft"
    PENDING = "pending"
    PRIVATE = "private"


@commands.command("import", rich_help_panel=_PANEL)
def import_export(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="PATH", help="The export's folder, or its result.json."),
    ] = None,
    from_channel: Annotated[
        bool, typer.Option("--from-channel", help="Read the history through the reader.")
    ] = False,
    crosspost: Annotated[
        bool, typer.Option("--crosspost", help="Send it by the crosspost routes, and to no site.")
    ] = False,
    routes: Routes = None,
    dry_run: DryRun = False,
    preview: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A dry run that also writes the posts as pages."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the first N posts of each route.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only posts from this day on: 2024-12-31.")
    ] = None,
    status: Annotated[
        TrialStatus | None,
        typer.Option(help="Give new posts this status, until an import without it."),
    ] = None,
    albums: Annotated[
        bool, typer.Option(help="Join files that were sent together into one post.")
    ] = True,
    timezone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE",
            help="Of --since and of an old export: Europe/Moscow, +03:00. "
            "By default that of the chat's earlier import, or UTC.",
        ),
    ] = None,
    undo: Annotated[
        bool,
        typer.Option(
            "--undo",
            help="Move the posts that this export created to the trash. PATH may be an import's "
            "id, such as i2; without PATH, list the imports.",
        ),
    ] = False,
    config: Config = None,
) -> None:
    """Mirror or crosspost a channel's history, from an export or the reader. Safe to repeat."""
    from worker.cli.import_flows import run_crossposts, run_import, run_undo
    from worker.cli.reporter import reporting
    from worker.engine.routes import match_routes
    from worker.history.imports import Options
    from worker.history.zones import zone_named

    if crosspost and (undo or preview or status):
        flag = "--undo" if undo else "--preview" if preview else "--status"
        raise UsageError(f"{flag} is for posts on a site, and does not go with --crosspost")
    if routes and not crosspost:
        raise UsageError("--route goes only with --crosspost")
    if undo and (preview or limit or since or status or not albums):
        raise UsageError("--undo takes back a whole import, and goes only with --dry-run")
    if from_channel and (path or undo):
        raise UsageError("--from-channel takes no PATH; to take an import back, give --undo its id")
    if not (undo or path or from_channel):
        raise UsageError("give the export's folder: pressrelay import PATH; or give --from-channel")
    zone = None if timezone is None else zone_named(timezone)
    options = Options(zone, since_date(since), limit, status and status.value, albums)
    with reporting(config, dry_run=dry_run or preview is not None) as reporter:
        if crosspost:
            if not (settings := reporter.relay.settings).crosspost:
                raise UsageError("there is no [[crosspost]] route in the settings")
            chosen = match_routes(settings, settings.crosspost, all_of=routes or ())
            run_crossposts(reporter, path, replace(options, crossposts=chosen))
        elif not undo:
            run_import(reporter, path, options, preview)
        else:
            run_undo(reporter, path)


@commands.command(rich_help_panel=_PANEL)
def rerender(dry_run: DryRun = False, config: Config = None) -> None:
    """Apply changed settings and templates to the posts that are already mirrored."""
    from worker.cli.import_flows import run_rerender
    from worker.cli.reporter import reporting

    with reporting(config, dry_run=dry_run) as reporter:
        run_rerender(reporter)


@commands.command(rich_help_panel=PANEL)
def recover(
    dry_run: DryRun = False,
    new_site: Annotated[
        list[str] | None,
        typer.Option(metavar="SITE", help="This site's address now holds another site."),
    ] = None,
    config: Config = None,
) -> None:
    """Make the database agree with the sites and channels, after a restore or a loss."""
    from worker.cli.recover_flow import run_recover
    from worker.cli.reporter import reporting

    with reporting(config, dry_run=dry_run) as reporter:
        run_recover(reporter, new_site or [])

"""The commands that announce articles. They need no broker, and are safe beside workers."""

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from shared.core.bundled import bundled
from shared.core.errors import UsageError
from worker.cli.common import Config, DryRun, complain, open_relay

if TYPE_CHECKING:
    from shared.settings.announce import AnnounceRoute
    from worker.engine.relay import Relay

commands = typer.Typer()
_PANEL = "Announcing"

Routes = Annotated[
    list[str] | None,
    typer.Option(
        "--route",
        metavar="NAME",
        help="Only the routes with this site, messenger or chat. Repeat it to narrow down.",
    ),
]


@commands.command(rich_help_panel=_PANEL)
def announce(
    post_id: Annotated[int, typer.Argument(metavar="POST_ID", min=1, max=2**63 - 1)],
    routes: Routes = None,
    dry_run: DryRun = False,
    config: Config = None,
) -> None:
    """Announce one article now, in each channel that has not had it."""
    from worker.cli.announce_results import announce_article

    relay = open_relay(config, dry_run=dry_run)
    chosen = chosen_routes(relay, routes)
    if len({relay.settings.sites[route.site].url for route in chosen}) > 1:
        sites = ", ".join(dict.fromkeys(route.site for route in chosen))
        raise UsageError(f"say with --route which site's post this is: {sites}")
    raise typer.Exit(0 if announce_article(relay, chosen, post_id) else 1)


@commands.command(rich_help_panel=_PANEL)
def archive(
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="At most this many on each route.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Only articles from this day on, in UTC: 2024-12-31."),
    ] = None,
    mark_sent: Annotated[
        bool, typer.Option("--mark-sent", help="Mark them as sent, without sending.")
    ] = False,
    routes: Routes = None,
    dry_run: DryRun = False,
    config: Config = None,
) -> None:
    """Announce the older articles, oldest first. Stop it and run it again at any time."""
    from worker.cli.announce_results import announce_archive

    moment = _moment(since) if since is not None else None
    relay = open_relay(config, dry_run=dry_run)
    chosen = chosen_routes(relay, routes)
    all_well = announce_archive(relay, chosen, since=moment, limit=limit, mark_sent=mark_sent)
    raise typer.Exit(0 if all_well else 1)


@commands.command(rich_help_panel=_PANEL)
def plugin(config: Config = None) -> None:
    """Print the WordPress plugin that makes announcements instant."""
    sys.stdout.write(bundled("deploy/wordpress/pressrelay.php").read_text(encoding="utf-8"))


def chosen_routes(relay: "Relay", names: list[str] | None) -> list["AnnounceRoute"]:
    from worker.engine.routes import match_routes

    if not relay.settings.announce:
        raise UsageError("there is no [[announce]] route in the settings")
    routes = match_routes(relay.settings.announce, all_of=names or ())
    if names:
        complain(f"--route matches {', '.join(route.key for route in routes)}")
    return routes


def _moment(date: str) -> float:
    try:
        moment = datetime.fromisoformat(date.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(f"--since: write {date!r} as year-month-day, such as 2024-12-31") from None

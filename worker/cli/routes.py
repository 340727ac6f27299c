"""The commands that pause routes and retire posts."""

from typing import TYPE_CHECKING, Annotated

import typer

from shared.core.errors import UsageError
from worker.cli.announce import Routes
from worker.cli.common import Config, item_number, open_relay, say
from worker.cli.status import PANEL

if TYPE_CHECKING:
    from worker.engine.relay import Relay
    from worker.engine.routes import AnyRoute

commands = typer.Typer()

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ROUTE]...",
        help="A route's key; or mirror, announce, a site, messenger or chat, for all its routes.",
    ),
]
Every = Annotated[bool, typer.Option("--all", help="Every route.")]
# A chat's id starts with a minus, and is no option.
_TAKES_CHAT_IDS = {"ignore_unknown_options": True}


@commands.command(rich_help_panel=PANEL, context_settings=_TAKES_CHAT_IDS)
def pause(
    names: Names = None, narrowing: Routes = None, every: Every = False, config: Config = None
) -> None:
    """Hold routes back. Their posts and articles are still stored, and wait."""
    from worker.engine import routes

    relay = open_relay(config)
    routes.pause(relay, chosen := _chosen(relay, names or [], narrowing or [], every))
    for route in chosen:
        say(f"{route.key} is paused")


@commands.command(rich_help_panel=PANEL, context_settings=_TAKES_CHAT_IDS)
def resume(
    names: Names = None, narrowing: Routes = None, every: Every = False, config: Config = None
) -> None:
    """Let paused routes go on, starting with what has waited."""
    from worker.engine import routes

    relay = open_relay(config)
    routes.resume(relay, chosen := _chosen(relay, names or [], narrowing or [], every))
    for route in chosen:
        say(f"{route.key} is resumed")


@commands.command(rich_help_panel=PANEL)
def retire(
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="As `pressrelay list` gives it.")
    ],
    config: Config = None,
) -> None:
    """Move mirrored posts to the site's trash. No edit or import brings them back."""
    from shared.store.mirror.claims import Selection
    from shared.store.mirror.publications import each_publication
    from worker.actions import publications
    from worker.cli.results import publish_and_report

    relay = open_relay(config)
    numbers = {item: item_number(item, "p") or 0 for item in ids}
    known = {row.id for row in each_publication(relay.database, Selection([*numbers.values()]))}
    if unknown := [item for item, number in numbers.items() if number not in known]:
        raise UsageError(f"there is no mirrored post {', '.join(unknown)}; see `pressrelay list`")
    publications.retire(relay, known)
    raise typer.Exit(0 if publish_and_report(relay, known) else 1)


def _chosen(
    relay: "Relay", names: list[str], narrowing: list[str], every: bool
) -> list["AnyRoute"]:
    from worker.engine.routes import all_routes, match_routes

    routes = all_routes(relay.settings)
    if bool(names or narrowing) == every:
        raise UsageError(
            f"give either routes, --route or --all; the routes are {', '.join(routes) or 'none'}"
        )
    return match_routes([*routes.values()], any_of=names, all_of=narrowing)

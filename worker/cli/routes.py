"""The commands that pause routes and resume them."""

from pathlib import Path
from typing import Annotated

import typer

from shared.core.errors import UsageError
from worker.cli.announce import Routes
from worker.cli.common import Config, open_relay, say
from worker.cli.status import PANEL

commands = typer.Typer()

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ROUTE]...",
        help="A route's key; or its name, kind, client, site, messenger or chat.",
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
    _set_paused(config, names or [], narrowing or [], every, paused=True)


@commands.command(rich_help_panel=PANEL, context_settings=_TAKES_CHAT_IDS)
def resume(
    names: Names = None, narrowing: Routes = None, every: Every = False, config: Config = None
) -> None:
    """Let paused routes go on, starting with what has waited."""
    _set_paused(config, names or [], narrowing or [], every, paused=False)


def _set_paused(
    config: Path | None, names: list[str], narrowing: list[str], every: bool, *, paused: bool
) -> None:
    from worker.engine import routes

    relay = open_relay(config)
    known = [*routes.all_routes(relay.settings).values()]
    if bool(names or narrowing) == every:
        raise UsageError(
            f"give either routes, --route or --all; the routes are {routes.some_keys(known)}"
        )
    chosen = routes.match_routes(relay.settings, known, any_of=names, all_of=narrowing)
    changed = (routes.pause if paused else routes.resume)(relay, chosen)
    for route in chosen:
        if route.key in changed:
            say(f"{route.key} is {'paused' if paused else 'resumed'}")
        else:
            say(f"{route.key} was {'paused already' if paused else 'not paused'}")

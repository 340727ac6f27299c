"""The routes of both directions, as an operator names, pauses and resumes them."""

from collections.abc import Collection, Sequence
from typing import TypeVar

import structlog

from shared.core.errors import UsageError
from shared.destinations.registry import DESTINATIONS
from shared.settings.announce import AnnounceRoute
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.store.health.snapshot import set_paused
from worker.engine.relay import Relay
from worker.engine.task_names import DELIVER_TASK, PUBLISH_TASK

log = structlog.get_logger()

AnyRoute = MirrorRoute | AnnounceRoute
Route = TypeVar("Route", bound=AnyRoute)

MESSENGERS = {name: destination.title for name, destination in DESTINATIONS.items()}
NOUNS = {"publication": "post", "announcement": "announcement"}


def all_routes(settings: Settings) -> dict[str, AnyRoute]:
    """By key."""
    routes: list[AnyRoute] = [*settings.mirror, *settings.announce]
    return {route.key: route for route in routes}


def item_kind(key: str) -> str:
    """What the route's items are called in `list`, the console and the metrics."""
    return "announcement" if key.startswith("announce:") else "publication"


def route_label(key: str) -> str:
    """Read from the key, because items outlive their routes."""
    match key.split(":"):
        case ["mirror", site, chat]:
            return f"Telegram {chat} → {site}"
        case ["announce", site, messenger, chat]:
            return f"{site} → {MESSENGERS.get(messenger, messenger)} {chat}"
    return "an unknown route"


def match_routes(
    routes: Sequence[Route], *, any_of: Collection[str] = (), all_of: Collection[str] = ()
) -> list[Route]:
    """The routes that have one of the first names, if any is given, and each of the second.

    A name is a route's key, or its direction, site, messenger, chat or `messenger:chat`.
    """

    def has(route: Route, name: str) -> bool:
        parts = route.key.lower().split(":")
        return name.strip().lower() in (route.key.lower(), ":".join(parts[2:]), *parts)

    fitting = [route for route in routes if all(has(route, name) for name in all_of)]
    unmatched = [name for name in any_of if not any(has(route, name) for route in fitting)]
    if unmatched or (all_of and not fitting):
        keys = ", ".join(route.key for route in routes) or "none"
        wanted = " and ".join([*unmatched[:1], *all_of])
        raise UsageError(f"no route fits {wanted}; the routes are {keys}")
    return [route for route in fitting if not any_of or any(has(route, n) for n in any_of)]


def pause(relay: Relay, routes: Collection[AnyRoute]) -> None:
    """Their items are still stored, and wait. An attempt that is under way finishes."""
    set_paused(relay.database, [route.key for route in routes], paused=True)
    for route in routes:
        log.info("route.paused", route=route.key)


def resume(relay: Relay, routes: Collection[AnyRoute]) -> None:
    set_paused(relay.database, [route.key for route in routes], paused=False)
    for route in routes:
        log.info("route.resumed", route=route.key)
        if isinstance(route, MirrorRoute):
            relay.enqueue(PUBLISH_TASK, route.site)
        else:
            relay.enqueue(DELIVER_TASK, route.channel)

"""The routes of both directions, as an operator names, pauses and resumes them."""

from collections.abc import Collection

import structlog

from shared.errors import UsageError
from shared.settings.announce import AnnounceRoute
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.store.survey import set_paused
from worker.relay import DELIVER_TASK, PUBLISH_TASK, Relay

log = structlog.get_logger()

AnyRoute = MirrorRoute | AnnounceRoute

MESSENGERS = {"telegram": "Telegram", "max": "MAX"}


def all_routes(settings: Settings) -> dict[str, AnyRoute]:
    """By key."""
    routes: list[AnyRoute] = [*settings.mirror, *settings.announce]
    return {route.key: route for route in routes}


def route_label(key: str) -> str:
    """Read from the key, because items outlive their routes."""
    match key.split(":"):
        case ["mirror", site, chat]:
            return f"Telegram {chat} → {site}"
        case ["announce", site, messenger, chat]:
            return f"{site} → {MESSENGERS.get(messenger, messenger)} {chat}"
    return "an unknown route"


def routes_named(settings: Settings, names: Collection[str]) -> list[AnyRoute]:
    """A name is a route's key, or a direction, site, messenger or chat, for all of its routes."""
    routes = all_routes(settings)
    chosen: dict[str, AnyRoute] = {}
    for name in names:
        wanted = name.strip().lower()
        fitting = [key for key in routes if wanted in (key.lower(), *key.lower().split(":"))]
        if not fitting:
            raise UsageError(f"no route fits {name}; the routes are {', '.join(routes) or 'none'}")
        chosen |= {key: routes[key] for key in fitting}
    return list(chosen.values())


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
            relay.ring(PUBLISH_TASK, route.site)
        else:
            relay.ring(DELIVER_TASK, route.channel)

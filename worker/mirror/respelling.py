"""Lets a mirror route keep its history when its chat is given by a new @name, or by its id."""

import structlog

from shared.settings.mirror import MirrorRoute
from shared.store.inbox.chat_names import Owners, read_owners
from shared.store.mirror.respelling import former_keys, move_history, sites_with_former_routes
from worker.engine.chat_names import learn_names
from worker.engine.relay import Relay

log = structlog.get_logger()

# For more routes, one look at all the history is quicker than one for each.
_FEW = 20


def follow_mirror_routes(relay: Relay, site: str | None = None, *, may_ask: bool = False) -> None:
    """Call this before a claim, or a pause would not hold. A process moves each route once.

    With `may_ask`, Telegram is asked about a new name if there is history that may be its chat's.
    """
    settings = relay.settings
    routes = settings.mirror if site is None else settings.mirror_by_site.get(site, ())
    routes = [route for route in routes if route.key not in relay.followed_routes]
    if not routes:
        return
    names = None if site is None else [str(route.chat) for route in routes]
    owners, doubtful = read_owners(relay.database, names), {route.site for route in routes}
    if sum(_chat_id(route, owners) is not None for route in routes) > _FEW:
        with relay.database.reading() as session:
            doubtful = sites_with_former_routes(session, settings)
    # Where a site has two routes for a chat, the one that gives the id wins.
    for route in sorted(routes, key=lambda route: isinstance(route.chat, str)):
        chat_id = _chat_id(route, owners)
        if chat_id is None and may_ask and _former_keys(relay, route, None):
            learn_names(relay, [route.chat])
            chat_id = _chat_id(route, read_owners(relay.database))
        if chat_id is None:
            continue
        if route.site in doubtful and (keys := _former_keys(relay, route, chat_id)):
            with relay.database.transaction() as session:
                move_history(session, route, chat_id, keys)
            log.info("route.respelt", route=route.key, was=" ".join(sorted(keys)))
        relay.followed_routes.add(route.key)


def _chat_id(route: MirrorRoute, owners: Owners) -> int | None:
    chat = route.chat
    return chat if isinstance(chat, int) else owners.get(chat)


def _former_keys(relay: Relay, route: MirrorRoute, chat_id: int | None) -> set[str]:
    with relay.database.reading() as session:
        return former_keys(session, relay.settings, route, chat_id)

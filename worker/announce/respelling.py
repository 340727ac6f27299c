"""Lets a route keep its history when its chat is respelt from a @name to an id, or back."""

from collections.abc import Sequence

import structlog

from shared.core.errors import RemoteError
from shared.core.reasons import Fault
from shared.core.settings import is_chat_name
from shared.settings.announce import AnnounceRoute
from shared.store.inbox.chat_names import read_owners
from shared.store.outbox.respelling import chat_sent_to, former_chats, move_history
from worker.engine.chat_names import chat_id_of
from worker.engine.relay import Relay

log = structlog.get_logger()


def follow_respelling(relay: Relay, routes: Sequence[AnnounceRoute], *, may_ask: bool) -> None:
    """With `may_ask`, the messenger is asked about unknown names, which may raise `RemoteError`."""
    for route in routes:
        with relay.database.reading() as session:
            chats = former_chats(session, relay.settings, route)
        for chat in chats:
            if not (is_chat_name(chat) or is_chat_name(route.chat)):
                continue
            chat_id = _id_of(relay, route, chat, may_ask)
            if chat_id and chat_id == _id_of(relay, route, str(route.chat), may_ask):
                move_history(relay.database, relay.settings, route, chat)
                log.info("announce.respelt", route=route.key, was=chat)


def _id_of(relay: Relay, route: AnnounceRoute, chat: str, may_ask: bool) -> str | None:
    if not is_chat_name(chat):
        return chat
    if owner := read_owners(relay.database).get(chat):
        return str(owner)
    with relay.database.reading() as session:
        chat_id = chat_sent_to(session, route, chat)
    if chat_id or not may_ask:
        return chat_id
    try:
        return str(chat_id_of(relay, chat, route.messenger, route.account))
    except RemoteError as error:
        if error.fault is Fault.PASSING:
            raise
        return None

"""Stores one update. When this returns, the update may be acknowledged."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import structlog

from shared.errors import BadInputError, DatabaseUnavailableError
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.store.database import Session
from shared.store.first_arrivals import store_first_arrivals
from shared.store.intake import Stored, store_arrival, store_unread
from shared.telegram.updates import chat_of, message_in, read_arrival
from worker.relay import PUBLISH_TASK, Relay

log = structlog.get_logger()


def receive(relay: Relay, update: Mapping[str, Any]) -> list[Stored]:
    """Raises only when the database is down. What cannot be understood is kept as `failed`."""
    if is_ignored(relay.settings, update):
        _mention_ignored(*chat_of(message_in(update)))
        return []
    try:
        with relay.database.transaction() as session:
            stored = store_update(session, relay.settings, update)
    except DatabaseUnavailableError:
        raise
    except Exception as error:  # Whatever it is, one update must never block the next.
        return [_keep_unread(relay, update, error)]
    for item in stored:
        if item.changed and not item.publication.is_album:
            relay.ring(PUBLISH_TASK, item.publication.site)
    return stored


def receive_new(relay: Relay, updates: Sequence[Mapping[str, Any]]) -> set[int]:
    """Store the plain new posts among these in one commit, and return their positions.

    The others still need `receive`.
    """
    deliveries, positions = [], []
    for position, update in enumerate(updates):
        if routes := relay.settings.mirror_routes(*chat_of(message_in(update))):
            with suppress(BadInputError):
                arrival = read_arrival(update)
                deliveries += [(route, arrival) for route in routes.values()]
                positions += [position] * len(routes)
    if not deliveries:
        return set()
    with relay.database.transaction() as session:
        stored = store_first_arrivals(session, deliveries)
    for site in {deliveries[index][0].site for index in stored}:
        relay.ring(PUBLISH_TASK, site)
    left = {position for index, position in enumerate(positions) if index not in stored}
    return set(positions) - left


def is_ignored(settings: Settings, update: Mapping[str, Any]) -> bool:
    """It holds no message, or one from a chat without a route."""
    payload = message_in(update)
    if payload is None:
        return True
    chat_id, username = chat_of(payload)
    return chat_id is not None and not settings.mirror_routes(chat_id, username)


def store_update(session: Session, settings: Settings, update: Mapping[str, Any]) -> list[Stored]:
    """Store the message for each of its chat's routes. Raises `BadInputError` before any change."""
    arrival = read_arrival(update)
    chat = arrival.message.chat
    wait = settings.worker.media_group_wait_seconds
    return [
        store_arrival(session, route, arrival, album_wait=wait)
        for route in settings.mirror_routes(chat.id, chat.username).values()
    ]


@lru_cache(maxsize=1000)
def _mention_ignored(chat_id: int | None, username: str | None) -> None:
    """Once for each chat. It shows a mistyped route, and a private channel's id."""
    if chat_id is not None:
        name = {"name": f"@{username[:64]}"} if username else {}
        log.info("telegram.chat_ignored", chat=chat_id, **name, reason="it has no [[mirror]] route")


def _keep_unread(relay: Relay, update: Mapping[str, Any], error: Exception) -> Stored:
    reason = str(error)
    if not isinstance(error, BadInputError):
        log.exception("unexpected error")
        reason = f"a bug in pressrelay, with details in its log: {type(error).__name__}"
    routes: list[MirrorRoute] = [
        *relay.settings.mirror_routes(*chat_of(message_in(update))).values()
    ]
    with relay.database.transaction() as session:
        stored = store_unread(session, update, routes[0] if routes else None, reason)
    log.warning("telegram.not_understood", item=f"p{stored.publication.id}", reason=reason)
    return stored

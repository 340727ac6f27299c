"""Stores one update. When this returns, the update may be acknowledged."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import structlog

from shared.core.errors import BadInputError, DatabaseUnavailableError, PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.core.wording import name_bug
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.settings.tables import IncomingRoute
from shared.store.database import Session
from shared.store.inbox.bulk_insert import RoutedArrival, store_first_arrivals
from shared.store.inbox.chat_names import (
    is_own_route,
    note_owner,
    owners_for,
    reason_to_hold,
    routes_of,
)
from shared.store.inbox.contact import KEPT_SECONDS
from shared.store.inbox.crossposts import crosspost_part, has_crosspost
from shared.store.inbox.parts import (
    AlbumTimes,
    Stored,
    is_used,
    mirror_part,
    store_part,
    store_unread,
)
from shared.store.inbox.tables import Part
from shared.store.mirror.tables import Publication, PublicationState
from shared.telegram.settings import SERVICE
from shared.telegram.updates import Arrival, chat_of, is_ephemeral, message_in, read_arrival
from worker.engine.relay import Relay
from worker.engine.routes import item_id, wake_for
from worker.engine.task_names import PUBLISH_TASK
from worker.ingest.catch_up import is_late, redelivery_seconds

log = structlog.get_logger()


class UpdateSource(Enum):
    """For an update that no account of ours received. Every route of its chat takes it."""

    SINK = auto()
    BY_HAND = auto()


@dataclass(frozen=True)
class ReceivedBy:
    """An account's poller or webhook, which can tell what is held up behind the update."""

    account: str | None
    holds_crossposts: Mapping[str, str] = field(default_factory=dict)
    """By route: why a person must decide on the new crossposts that it makes."""


Origin = ReceivedBy | UpdateSource


def receive(
    relay: Relay, update: Mapping[str, Any], origin: Origin = UpdateSource.SINK
) -> list[Stored]:
    """Raises only when the database is down. What cannot be understood is kept as `failed`."""
    if _is_ignored(relay.settings, update):
        return []
    try:
        with relay.database.transaction() as session:
            stored = store_update(session, relay.settings, update, origin)
    except DatabaseUnavailableError:
        raise
    except Exception as error:  # Whatever it is, one update must never block the next.
        return [_keep_unread(relay, update, origin, error)]
    return _follow_up(relay, stored)


def receive_together(
    relay: Relay, updates: Sequence[Mapping[str, Any]], origin: Origin
) -> set[int]:
    """Store one album's parts in one commit, and return their positions. Any failure raises."""
    with relay.database.transaction() as session:
        stored = [i for u in updates for i in store_update(session, relay.settings, u, origin)]
    _follow_up(relay, stored)
    return set(range(len(updates)))


def _follow_up(relay: Relay, stored: list[Stored]) -> list[Stored]:
    for item in stored:
        row = item.row
        if item.changed and row.state == PublicationState.HELD:
            log.warning("telegram.held", item=item_id(row), reason=row.reason)
        elif item.changed and not (isinstance(row, Publication) and row.is_album):
            wake_for(relay, [row])
    return stored


def receive_new(relay: Relay, updates: Sequence[Mapping[str, Any]], origin: ReceivedBy) -> set[int]:
    """Store the plain new posts among these in one commit, and return their positions.

    The others still need `receive`.
    """
    arrivals: dict[int, RoutedArrival] = {}
    owners = {}
    if relay.settings.incoming_names:
        with relay.database.reading() as session:
            owners = owners_for(session, relay.settings, *(chat_of(message_in(u)) for u in updates))
    for position, update in enumerate(updates):
        if is_ephemeral(payload := message_in(update)):
            continue
        chat_id, username = chat_of(payload)
        routes = _open_to(origin, routes_of(relay.settings, owners, chat_id, username))
        plain = [
            r for r in routes if isinstance(r, MirrorRoute) and is_own_route(r, owners, chat_id)
        ]
        if routes and len(plain) == len(routes):
            with suppress(BadInputError):
                arrivals[position] = read_arrival(update, _bot_of(relay.settings, routes)), plain
    if not arrivals:
        return set()
    with relay.database.transaction() as session:
        stored = store_first_arrivals(session, arrivals)
    for site in {route.site for position in stored for route in arrivals[position][1]}:
        relay.enqueue(PUBLISH_TASK, site)
    return stored


def store_update(
    session: Session,
    settings: Settings,
    update: Mapping[str, Any],
    origin: Origin = UpdateSource.BY_HAND,
    *,
    first_route: str = "",
) -> list[Stored]:
    """Store the message for its chat's routes. Raises `BadInputError` before any change."""
    if _is_ignored(settings, update):
        return []
    chat_id, username = chat_of(message_in(update))
    owners = owners_for(session, settings, (chat_id, username))
    all_routes = routes_of(settings, owners, chat_id, username)
    if chat_id is not None and not all_routes:
        _mention_ignored(chat_id, username)
        return []
    routes = sorted(_open_to(origin, all_routes), key=lambda route: route.key != first_route)
    if all_routes and not routes:
        return []
    arrival = read_arrival(update, _bot_of(settings, routes))
    chat_id, name = arrival.message.chat.id, f"@{username or ''}".lower()
    if name in settings.incoming_names and name not in owners:
        owners[name] = note_owner(session, name, chat_id)
    part = store_part(session, arrival)
    times = _album_times(settings, arrival, origin)
    # Another bot may have told of this edit already, and lost a tie with an earlier one.
    routes += [r for r in all_routes if r not in routes and _has_part(session, r, part)]
    mirrors = [route for route in routes if isinstance(route, MirrorRoute)]
    crossposts = [route for route in routes if not isinstance(route, MirrorRoute)]
    held_for = {route.key: reason_to_hold(route, owners, chat_id) for route in routes}
    if isinstance(origin, ReceivedBy):
        held_for = {key: why or origin.holds_crossposts.get(key) for key, why in held_for.items()}
    # Publications are locked before feeds, and feeds in the order of their keys.
    return [mirror_part(session, r, arrival, part, times, held_for[r.key]) for r in mirrors] + [
        crosspost_part(session, r, arrival, part, times, held_for[r.key])
        for r in sorted(crossposts, key=lambda route: route.key)
    ]


def _has_part(session: Session, route: IncomingRoute, part: Part) -> bool:
    if isinstance(route, MirrorRoute):
        return is_used(session, route.site, part.chat_id, part.message_id)
    return has_crosspost(session, route, part)


def _open_to(origin: Origin, routes: Iterable[IncomingRoute]) -> list[IncomingRoute]:
    """A route takes only its own account's new posts, whatever other bots are in its chat."""
    return [
        r for r in routes if not isinstance(origin, ReceivedBy) or r.from_account == origin.account
    ]


def _bot_of(settings: Settings, routes: Sequence[IncomingRoute]) -> int | None:
    """An update that came by another way is taken for one of its first route's bot."""
    return settings.accounts(SERVICE)[routes[0].from_account].bot_id if routes else None


def _is_ignored(settings: Settings, update: Mapping[str, Any]) -> bool:
    """As far as that can be told without the database."""
    payload = message_in(update)
    if payload is None or is_ephemeral(payload):
        return True
    chat_id, username = chat_of(payload)
    # Any chat may be the one that first had a route's name.
    if chat_id is None or settings.incoming_names or settings.incoming_routes(chat_id, None):
        return False
    _mention_ignored(chat_id, username)
    return True


def _album_times(settings: Settings, arrival: Arrival, origin: Origin) -> AlbumTimes:
    quiet = settings.worker.media_group_wait_seconds
    if isinstance(origin, ReceivedBy):
        return AlbumTimes(quiet, KEPT_SECONDS, only_if_behind=False)
    # No ingest may ever speak for these, so they do not wait long.
    came_late = origin is UpdateSource.SINK and is_late(
        arrival.message.edit_date or arrival.message.date
    )
    return AlbumTimes(quiet, redelivery_seconds(settings), only_if_behind=not came_late)


@lru_cache(maxsize=1000)
def _mention_ignored(chat_id: int, username: str | None) -> None:
    """Once for each chat. It shows a mistyped route, and a private channel's id."""
    name = {"name": f"@{username[:64]}"} if username else {}
    log.info("telegram.chat_ignored", chat=chat_id, **name, reason=_("no route takes its posts"))


def _keep_unread(
    relay: Relay, update: Mapping[str, Any], origin: Origin, error: Exception
) -> Stored:
    if not isinstance(error, BadInputError):
        log.exception("unexpected error")
        error = PressrelayError(name_bug(error), ReasonCode.BUG)
    routes = relay.settings.incoming_routes(*chat_of(message_in(update))).values()
    with relay.database.transaction() as session:
        stored = store_unread(session, update, next(iter(_open_to(origin, routes)), None), error)
    log.warning("telegram.not_understood", item=item_id(stored.row), reason=str(error))
    return stored

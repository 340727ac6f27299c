"""Decides what a channel gets next. One worker at a time works on a channel."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Select, select, union_all

from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.destinations.registry import DESTINATIONS
from shared.settings.announce import AnnounceRoute
from shared.settings.root import Settings
from shared.store.alarms import STOPS_SENDS, stopped_sites
from shared.store.database import Database, Session, clock, lock_name
from shared.store.leases import Lease
from shared.store.outbox.feeds import feed_states, lock_feeds, unlisted_types
from shared.store.outbox.tables import Channel, Delivery, DeliveryState
from shared.store.tables import RouteState

MOMENT_SECONDS = 0.25
"""An attempt may begin this long before the pace allows a request, to get ready meanwhile."""

_IS_SEND = Delivery.state == DeliveryState.PENDING
_ABANDONED = _("its worker stopped before the messenger's answer came")


@dataclass(frozen=True)
class DeliveryClaim:
    lease: Lease[Channel]
    channel: Channel
    route: AnnounceRoute
    row: Delivery
    claimed_at: float


@dataclass(frozen=True)
class Wait:
    """There is work, but it cannot be claimed yet."""

    seconds: float
    is_busy: bool = False
    """Another worker has the channel."""


def locked_channel(session: Session, key: str) -> Channel:
    query = select(Channel).filter_by(key=key).with_for_update()
    if (channel := session.scalar(query)) is None:
        lock_name(session, f"channel:{key}")
        channel = session.scalar(query)
    if channel is None:
        session.add(channel := Channel(key=key))
        session.flush()
    return channel


def channel_states(session: Session, keys: Collection[str] | None = None) -> dict[str, Channel]:
    query = select(Channel) if keys is None else select(Channel).where(Channel.key.in_(keys))
    return {channel.key: channel for channel in session.scalars(query)}


def paused_routes(session: Session, routes: Collection[AnnounceRoute]) -> set[str]:
    """The keys of those that a person has paused, or an alarm has stopped."""
    names = union_all(select(RouteState.key).where(RouteState.paused), stopped_sites(STOPS_SENDS))
    paused = set(session.scalars(names))
    return {route.key for route in routes if route.key in paused or route.site in paused}


def claim_next(database: Database, settings: Settings, key: str) -> DeliveryClaim | Wait | None:
    """The oldest article that is due, else one that is uncertain or sent."""
    with database.transaction() as session:
        channel = locked_channel(session, key)
        now = clock(session)
        if channel.lease_until > now:
            return Wait(channel.lease_until - now, is_busy=True)
        _release_abandoned(session, channel, settings, now)
        routes = settings.announce_by_channel.get(key, ())
        opens_at = _opening_times(session, routes)
        ready = [route for route, moment in opens_at.items() if moment <= now]
        sends_at = channel.interval_until - MOMENT_SECONDS
        if row := _next_due(session, ready, now, may_send=sends_at <= now):
            return _claim(database, settings, channel, row, now)
        later = (
            max(moment, due_at, sends_at if is_send else 0)
            for route, moment in opens_at.items()
            for is_send in (True, False)
            if (due_at := session.scalar(_soonest(route, is_send=is_send))) is not None
        )
        soonest = min(later, default=None)
        return None if soonest is None else Wait(soonest - now)


def claim_one(
    database: Database, settings: Settings, row: Delivery, states: Collection[str]
) -> DeliveryClaim | Wait | None:
    """This delivery, whatever its backoff. None if it has left these states."""
    with database.transaction() as session:
        channel = locked_channel(session, row.channel)
        now = clock(session)
        if channel.lease_until > now:
            return Wait(channel.lease_until - now, is_busy=True)
        _release_abandoned(session, channel, settings, now)
        row = session.get_one(Delivery, row.id)
        if row.state not in states:
            return None
        channel.retry_at = 0
        return _claim(database, settings, channel, row, now)


def channels_with_work(database: Database, settings: Settings, ahead: float) -> set[str]:
    """The free channels that have something due within this many seconds."""
    with database.reading() as session:
        now = clock(session)
        soon = now + ahead
        query = select(Delivery.route, _IS_SEND).where(Delivery.due_at <= soon).distinct()
        if not (due := session.execute(query).all()):
            return set()
        routes = [
            settings.announce_routes[key] for key, _ in due if key in settings.announce_routes
        ]
        opens_at = _opening_times(session, routes)
        work = {
            (settings.announce_routes[route].channel, is_send)
            for route, is_send in due
            if opens_at.get(route, soon) < soon
        }
        closed = {
            (key, is_send)
            for key, channel in channel_states(session, [key for key, _ in work]).items()
            for is_send in (True, False)
            if channel.lease_until > now
            or max(channel.free_at(for_new_message=is_send), channel.retry_at) > soon
        }
        return {key for key, _ in work - closed}


def make_abandoned_uncertain(database: Database, settings: Settings) -> None:
    """A send whose lease has run out is uncertain, even if its route is paused or gone."""
    with database.reading() as session:
        sending = session.scalars(select(Delivery).filter_by(state=DeliveryState.SENDING))
        live = session.scalars(select(Channel.key).where(Channel.lease_until > clock(session)))
        keys = {row.channel for row in sending} - set(live)
    for key in keys:
        with database.transaction() as session:
            channel = locked_channel(session, key)
            if channel.lease_until <= (now := clock(session)):
                _release_abandoned(session, channel, settings, now)


def make_uncertain(row: Delivery, settings: Settings, now: float, error: PressrelayError) -> None:
    destination = DESTINATIONS.get(row.messenger)
    due_at = now if destination and destination.settles_by_itself() else None
    row.become(DeliveryState.UNCERTAIN, now, error, due_at=due_at)
    row.doubt_until = now + 2 * settings.worker.request_timeout_seconds
    if piece := row.unanswered:
        piece.reason = error.detail


def _claim(
    database: Database, settings: Settings, channel: Channel, row: Delivery, now: float
) -> DeliveryClaim | Wait:
    free_at = channel.free_at(for_new_message=row.is_to_send)
    wait = max(free_at - MOMENT_SECONDS, channel.retry_at) - now
    if wait > 0:
        return Wait(wait)
    lease = Lease(database, Channel, settings.worker)
    lease.take([channel], now)
    return DeliveryClaim(lease, channel, settings.announce_routes[row.route], row, now)


def _release_abandoned(session: Session, channel: Channel, settings: Settings, now: float) -> None:
    if channel.lease_token is None:
        return
    sending = select(Delivery).filter_by(
        state=DeliveryState.SENDING, send_token=channel.lease_token
    )
    for row in session.scalars(sending).all():
        lock_feeds(session, [row.route])
        make_uncertain(row, settings, now, PressrelayError(_ABANDONED, ReasonCode.NO_ANSWER))
    Lease.release(channel)


def _opening_times(session: Session, routes: Sequence[AnnounceRoute]) -> dict[str, float]:
    """From when each route may be worked on. Paused and unlisted ones are left out."""
    feeds, paused = feed_states(session, routes), paused_routes(session, routes)
    return {
        route.key: feeds[route.key].retry_at
        for route in routes
        if route.key not in paused and not unlisted_types(route, feeds.get(route.key))
    }


def _next_due(
    session: Session, routes: Collection[str], now: float, *, may_send: bool
) -> Delivery | None:
    due = select(Delivery).where(Delivery.route.in_(routes), Delivery.due_at <= now)
    sends = due.where(_IS_SEND).order_by("published_at", "post_id")
    send = session.scalar(sends.limit(1)) if may_send else None
    return send or session.scalar(due.where(~_IS_SEND).order_by("due_at").limit(1))


def _soonest(route: str, *, is_send: bool) -> Select[float | None]:
    due = select(Delivery.due_at).filter_by(route=route).where(Delivery.due_at.is_not(None))
    return due.where(_IS_SEND if is_send else ~_IS_SEND).order_by(Delivery.due_at).limit(1)

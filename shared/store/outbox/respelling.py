"""Moves a route's history to another spelling of its chat."""

from sqlalchemy import select, update

from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.destinations.channel import channel_key
from shared.settings.announce import AnnounceRoute
from shared.settings.root import Settings
from shared.store.database import Database, Session, clock, locked_row
from shared.store.outbox.claims import locked_channel, make_uncertain
from shared.store.outbox.feeds import lock_feeds
from shared.store.outbox.pieces import Piece
from shared.store.outbox.tables import Delivery, Feed
from shared.store.tables import AttemptRecord, RouteState

_RESPELT = _("its route's chat was respelt before the messenger's answer came")


def former_chats(session: Session, settings: Settings, route: AnnounceRoute) -> list[str]:
    """Those of the routes with this site and messenger that have left the settings."""
    start = _key(route, "")
    keys = session.scalars(select(Feed.route).where(Feed.route.startswith(start, autoescape=True)))
    return [
        key.removeprefix(start)
        for key in keys
        if key.startswith(start) and key not in settings.announce_routes
    ]


def chat_sent_to(session: Session, route: AnnounceRoute, chat: str) -> str | None:
    """The id that this spelling last stood for."""
    ids = select(Piece.chat_id).join(Delivery).where(Delivery.route == _key(route, chat))
    return session.scalar(ids.order_by(Piece.id.desc()).limit(1))


def move_history(database: Database, settings: Settings, route: AnnounceRoute, chat: str) -> None:
    """From the route that spelt its chat so. Both spellings may have a history."""
    old_key, old_channel = _key(route, chat), channel_key(route.messenger, chat)
    with database.transaction() as session:
        channels = {k: locked_channel(session, k) for k in sorted([old_channel, route.channel])}
        if session.get(Feed, old_key) is None:
            return
        feeds = lock_feeds(session, [old_key, route.key])
        channel, before = channels[route.channel], channels[old_channel]
        channel.not_before = max(channel.not_before, before.not_before)
        channel.interval_until = max(channel.interval_until, before.interval_until)
        _merge_feeds(feeds[old_key], feeds[route.key])
        session.delete(feeds[old_key])
        _move_deliveries(session, settings, route, old_key)
        _move_pause(session, old_key, route.key)
        session.execute(update(AttemptRecord).filter_by(route=old_key).values(route=route.key))


def _key(route: AnnounceRoute, chat: str) -> str:
    return route.model_copy(update={"chat": chat}).key


def _merge_feeds(old: Feed, new: Feed) -> None:
    new.listed_types = sorted({*old.listed_types, *new.listed_types})
    new.first_looks = (old.first_looks or {}) | (new.first_looks or {})
    new.flood_settled_at = max(old.flood_settled_at, new.flood_settled_at)
    new.import_released_at = max(old.import_released_at, new.import_released_at)


def _move_deliveries(
    session: Session, settings: Settings, route: AnnounceRoute, old_key: str
) -> None:
    now = clock(session)
    # No lease on the new channel stands for these, so nothing else would end their `sending`.
    for row in session.scalars(select(Delivery).filter_by(route=old_key, state="sending")):
        make_uncertain(row, settings, now, PressrelayError(_RESPELT, ReasonCode.NO_ANSWER))
    attached = select(Delivery).filter_by(is_detached=False)
    present = {row.post_id: row for row in session.scalars(attached.filter_by(route=route.key))}
    for row in session.scalars(attached.filter_by(route=old_key)).all() if present else ():
        if twin := present.get(row.post_id):
            lesser = min(row, twin, key=lambda one: one.advance)
            if lesser.pieces:
                lesser.detach(now, _("its chat has a second announcement of the article"))
            else:
                session.delete(lesser)
    session.flush()
    moving = update(Delivery).filter_by(route=old_key)
    session.execute(moving.values(route=route.key, chat=str(route.chat)))


def _move_pause(session: Session, old_key: str, new_key: str) -> None:
    """A `pause` or `resume` of the new spelling is the later word."""
    if old := session.get(RouteState, old_key):
        if session.get(RouteState, new_key) is None:
            new = locked_row(session, RouteState, key=new_key)
            new.paused, new.last_success_at = old.paused, old.last_success_at
        session.delete(old)

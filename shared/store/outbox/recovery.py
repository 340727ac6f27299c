"""Queries on a whole site's announcements, and on all crossposts, for `recover`."""

from sqlalchemy import ColumnElement, delete, select

from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.database import Session, clock
from shared.store.outbox.feeds import feed_states, lock_feeds
from shared.store.outbox.tables import Delivery, DeliveryState, Notice, SitePoll


def attached_deliveries(session: Session, site: str, *, route: str | None = None) -> list[Delivery]:
    query = select(Delivery).filter_by(site=site, is_detached=False)
    return list(session.scalars(query if route is None else query.filter_by(route=route)))


def has_feed(session: Session, site: str) -> bool:
    """Whether any route has ever finished a first scan of it."""
    feeds = feed_states(session)
    return any(feeds[key].first_looks or feeds[key].listed_types for key in _routes(session, site))


def begin_again(session: Session, site: str) -> None:
    """Each of its routes takes a first scan again, also one that has left the settings."""
    for feed in lock_feeds(session, _routes(session, site)).values():
        feed.listed_types, feed.first_looks = [], None
        feed.clear_failures()
    session.execute(delete(SitePoll).filter_by(site=site))
    session.execute(delete(Notice).filter_by(site=site))


def hold_unsent_crossposts(session: Session, *which: ColumnElement[bool]) -> int:
    """What waits in a backup may have gone out since. Returns how many it held."""
    error = PressrelayError(
        _("it may have been sent after the database's backup"), ReasonCode.MAYBE_SENT
    )
    waiting = select(Delivery).filter_by(state=DeliveryState.PENDING)
    waiting = waiting.where(Delivery.from_chat_id != 0, *which)
    feeds = lock_feeds(session, session.scalars(waiting.with_only_columns(Delivery.route)))
    rows, now = session.scalars(waiting.where(Delivery.route.in_(feeds))).all(), clock(session)
    for row in rows:
        row.become(DeliveryState.HELD, now, error)
    return len(rows)


def hold_crossposts_from_before(session: Session, route: str, moment: float) -> None:
    """But for those on which a person has decided."""
    hold_unsent_crossposts(session, Delivery.route == route, Delivery.new_at < moment)


def _routes(session: Session, site: str) -> list[str]:
    return [key for key in feed_states(session) if key.startswith(f"announce:{site}:")]

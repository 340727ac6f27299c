"""Queries on a whole site's announcements, for `recover`."""

from sqlalchemy import delete, select

from shared.store.database import Session
from shared.store.outbox.feeds import feed_states, lock_feeds
from shared.store.outbox.tables import Delivery, Notice, SitePoll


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


def _routes(session: Session, site: str) -> list[str]:
    return [key for key in feed_states(session) if key.startswith(f"announce:{site}:")]

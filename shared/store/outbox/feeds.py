"""Queries for finding articles: routes' feeds, the polling of sites, and the plugin's notices."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from shared.settings.announce import AnnounceRoute
from shared.settings.root import Settings
from shared.store.database import Database, Session, clock, locked_row
from shared.store.outbox.pieces import PieceState
from shared.store.outbox.tables import Channel, Delivery, DeliveryState, Feed, Notice, SitePoll
from shared.wordpress.articles import MOST_IDS_PER_REQUEST


def lock_feeds(session: Session, routes: Iterable[str]) -> dict[str, Feed]:
    """Always in one order, so that two transactions cannot wait for each other."""
    return {key: locked_row(session, Feed, route=key) for key in sorted(set(routes))}


def feed_states(session: Session) -> dict[str, Feed]:
    return {feed.route: feed for feed in session.scalars(select(Feed))}


def poll_states(session: Session) -> dict[str, SitePoll]:
    return {poll.site: poll for poll in session.scalars(select(SitePoll))}


def unlisted_types(route: AnnounceRoute, feed: Feed | None) -> list[str]:
    """The post types at which the route has yet to take its first scan."""
    return [name for name in route.post_types if feed is None or name not in feed.listed_types]


def sites_to_poll(database: Database, settings: Settings) -> set[str]:
    """The sites that are due for a first scan or a poll, or have notices."""
    with database.reading() as session:
        now, feeds, polls = clock(session), feed_states(session), poll_states(session)
        noticed = set(session.scalars(select(Notice.site).distinct()))
    sites = set()
    for route in settings.announce:
        feed, poll = feeds.get(route.key), polls.get(route.site)
        if unlisted_types(route, feed):
            is_due = feed is None or feed.retry_at <= now
        else:
            is_due = is_poll_due(poll, settings, now) or (
                route.site in noticed and not is_resting(poll, now)
            )
        if is_due:
            sites.add(route.site)
    return sites


def is_resting(poll: SitePoll | None, now: float) -> bool:
    return poll is not None and poll.retry_at > now


def is_poll_due(poll: SitePoll | None, settings: Settings, now: float) -> bool:
    if poll is None:
        return True
    return not is_resting(poll, now) and poll.polled_at + settings.worker.poll_site_seconds <= now


def start_afresh(database: Database) -> None:
    """Poll now, and end the backoffs: a restart usually follows a fix."""
    for ending in (
        update(SitePoll).values(polled_at=0, retry_at=0),
        update(Feed).where(Feed.retry_at > 0).values(retry_at=0),
        update(Channel).where(Channel.retry_at > 0).values(retry_at=0),
    ):
        with database.transaction() as session:
            session.execute(ending)


def store_notice(database: Database, site: str, post_id: int) -> None:
    with database.transaction() as session:
        session.add(Notice(site=site, post_id=post_id, created_at=clock(session)))


def last_notice_at(session: Session, site: str, post_id: int) -> float:
    """Of those that still wait, or 0."""
    latest = select(func.max(Notice.created_at)).filter_by(site=site, post_id=post_id)
    return session.scalar(latest) or 0


def waiting_notices(session: Session, site: str) -> list[Notice]:
    notices = select(Notice).filter_by(site=site).order_by(Notice.id)
    return list(session.scalars(notices.limit(MOST_IDS_PER_REQUEST)))


def drop_notices(session: Session, notices: Collection[Notice]) -> None:
    if notices:
        session.execute(delete(Notice).where(Notice.id.in_([notice.id for notice in notices])))


def deliveries_of(
    session: Session, route: AnnounceRoute, post_ids: Collection[int]
) -> dict[int, Delivery]:
    """By post id."""
    query = select(Delivery).filter_by(
        site=route.site, messenger=route.messenger, chat=str(route.chat)
    )
    rows = session.scalars(query.where(Delivery.post_id.in_(post_ids)))
    return {row.post_id: row for row in rows}


def add_deliveries(session: Session, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        session.execute(insert(Delivery), rows)


def hold_flood(session: Session, route: AnnounceRoute, feed: Feed, now: float) -> int:
    """If too many articles are new, hold those of them that are unsent, and count them."""
    since = max(now - route.flood_seconds, feed.flood_settled_at)
    new = [Delivery.route == route.key, Delivery.new_at > since]
    if session.execute(select(func.count()).where(*new)).scalar_one() <= route.flood_limit:
        return 0
    reason = (
        f"more than {route.flood_limit} new articles came within {route.flood_seconds:g} s, "
        "which looks like an import"
    )
    holding = update(Delivery).where(*new, Delivery.state == DeliveryState.PENDING)
    holding = holding.values(state=DeliveryState.HELD, reason=reason, due_at=None, updated_at=now)
    return len(session.scalars(holding.returning(Delivery.id)).all())


def retractable_posts(
    session: Session, routes: Collection[str], post_type: str, *, below: int | None = None
) -> list[tuple[int, int]]:
    """A page of deliveries that readers have, as (id, post id), newest first."""
    query = select(Delivery.id, Delivery.post_id).where(
        (Delivery.state == DeliveryState.SENT) | Delivery.pieces.any(state=PieceState.SENT),
        Delivery.route.in_(routes),
        Delivery.post_type == post_type,
        Delivery.sent_at.is_not(None),
        Delivery.is_stranded.is_(False),
    )
    if below is not None:
        query = query.where(Delivery.id < below)
    rows = session.execute(query.order_by(Delivery.id.desc()).limit(MOST_IDS_PER_REQUEST))
    return [(row_id, post_id) for row_id, post_id in rows]

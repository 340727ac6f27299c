"""Queries on announcements for the operator's commands."""

from collections.abc import Collection, Iterator

from sqlalchemy import func, select, union_all

from shared.store.announce_tables import Announcement, Feed, Notice, State
from shared.store.database import Database, Session
from shared.store.feeds import lock_feeds
from shared.store.tables import RouteState

OUTDATED = "outdated"
"""Listed like a state: sent, but its article has changed or is gone."""

_PAGE_SIZE = 1000


def count_announcements(database: Database) -> dict[str, int]:
    with database.reading() as session:
        counts = select(Announcement.state, func.count()).group_by(Announcement.state)
        return dict(session.execute(counts).all())


def pending_by_route(session: Session) -> dict[str, int]:
    """How many announcements workers will still send, settle or bring up to date."""
    unpaused = Announcement.route.not_in(select(RouteState.key).where(RouteState.paused))
    may_settle = (Announcement.state != State.UNCERTAIN) | Announcement.doubt_until.is_not(None)
    routes = select(Announcement.route)
    # One statement, or a row that moves between the two kinds could be missed by both.
    waiting = union_all(
        routes.where(Announcement.due_at.is_not(None), may_settle, unpaused),
        routes.where(Announcement.state == State.SENDING),
    ).subquery()
    counts = select(waiting.c.route, func.count()).group_by(waiting.c.route)
    return dict(session.execute(counts).all())


def count_notices(session: Session, sites: Collection[str]) -> int:
    return session.execute(select(func.count()).where(Notice.site.in_(sites))).scalar_one()


def reasons_to_wait(session: Session, most: int) -> list[tuple[str, int]]:
    """Why due announcements have failed so far, commonest first."""
    reasons = (
        select(Announcement.reason, func.count())
        .where(Announcement.due_at.is_not(None), Announcement.failing_since.is_not(None))
        .group_by(Announcement.reason)
        .order_by(func.count().desc())
    )
    return [(why, count) for why, count in session.execute(reasons.limit(most)) if why]


def each_announcement(
    database: Database, *, state: str | None = None, route: str | None = None
) -> Iterator[Announcement]:
    """Oldest first. No transaction stays open while the caller works."""
    query = select(Announcement).order_by(Announcement.id)
    if state == OUTDATED:
        query = query.filter_by(state=State.SENT, is_outdated=True)
    elif state is not None:
        query = query.filter_by(state=state)
    if route is not None:
        query = query.filter_by(route=route)
    last = 0
    while True:
        with database.reading() as session:
            rows = session.scalars(query.where(Announcement.id > last).limit(_PAGE_SIZE)).all()
        yield from rows
        if len(rows) < _PAGE_SIZE:
            return
        last = rows[-1].id


def id_pages(ids: Collection[int]) -> Iterator[list[int]]:
    """As many at a time as one query should name."""
    ordered = sorted(set(ids))
    return (ordered[start : start + _PAGE_SIZE] for start in range(0, len(ordered), _PAGE_SIZE))


def read_announcements(database: Database, ids: Collection[int]) -> list[Announcement]:
    """The rows that exist among these."""
    with database.reading() as session:
        return [row for page in id_pages(ids) for row in _with_ids(session, page)]


def locked_announcements(
    session: Session, ids: Collection[int]
) -> tuple[list[Announcement], dict[str, Feed]]:
    """The rows that exist among one page of ids, and their feeds, locked."""
    routes = select(Announcement.route).where(Announcement.id.in_(ids)).distinct()
    feeds = lock_feeds(session, session.scalars(routes).all())
    return _with_ids(session, ids), feeds


def unfinished_archive(database: Database, route: str) -> list[Announcement]:
    """What `archive` has yet to get through, oldest first."""
    states = (State.ARCHIVE, State.PENDING, State.SENDING, State.UNCERTAIN, State.FAILED)
    query = select(Announcement).filter_by(route=route, is_archive=True)
    with database.reading() as session:
        query = query.where(Announcement.state.in_(states)).order_by("published_at", "post_id")
        return list(session.scalars(query))


def claimed_message_ids(session: Session, chat_id: int, message_ids: Collection[str]) -> set[str]:
    """Those of a MAX chat's messages that belong to some announcement already."""
    claimed = select(Announcement.message_id).where(
        Announcement.sent_at.is_not(None),
        Announcement.chat_id == chat_id,
        Announcement.message_id.in_(message_ids),
    )
    return {message_id for message_id in session.scalars(claimed) if message_id}


def _with_ids(session: Session, ids: Collection[int]) -> list[Announcement]:
    query = select(Announcement).where(Announcement.id.in_(ids))
    return list(session.scalars(query.order_by(Announcement.id)))

"""Queries on deliveries for the operator's commands."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Select, func, select, union_all

from shared.store.database import Database, Session
from shared.store.outbox.feeds import lock_feeds
from shared.store.outbox.pieces import StoredReceipt
from shared.store.outbox.tables import Delivery, DeliveryState, Feed, Notice
from shared.store.tables import RouteState

OUTDATED = "outdated"
"""Listed like a state: sent, but its article has changed or is gone."""

_PAGE_SIZE = 1000


def count_deliveries(database: Database) -> dict[str, int]:
    with database.reading() as session:
        counts = select(Delivery.state, func.count()).group_by(Delivery.state)
        return dict(session.execute(counts).all())


def pending_by_route(session: Session) -> dict[str, int]:
    """How many announcements workers will still send, settle or bring up to date."""
    unpaused = Delivery.route.not_in(select(RouteState.key).where(RouteState.paused))
    may_settle = (Delivery.state != DeliveryState.UNCERTAIN) | Delivery.doubt_until.is_not(None)
    routes = select(Delivery.route)
    # One statement, or a row that moves between the two kinds could be missed by both.
    waiting = union_all(
        routes.where(Delivery.due_at.is_not(None), may_settle, unpaused),
        routes.where(Delivery.state == DeliveryState.SENDING),
    ).subquery()
    counts = select(waiting.c.route, func.count()).group_by(waiting.c.route)
    return dict(session.execute(counts).all())


def count_notices(session: Session, sites: Collection[str]) -> int:
    return session.execute(select(func.count()).where(Notice.site.in_(sites))).scalar_one()


def each_delivery(
    database: Database, *, state: str | None = None, route: str | None = None
) -> Iterator[Delivery]:
    """Oldest first. No transaction stays open while the caller works."""
    query = select(Delivery).order_by(Delivery.id)
    if state == OUTDATED:
        query = query.filter_by(state=DeliveryState.SENT, is_outdated=True)
    elif state is not None:
        query = query.filter_by(state=state)
    if route is not None:
        query = query.filter_by(route=route)
    last = 0
    while True:
        with database.reading() as session:
            rows = session.scalars(query.where(Delivery.id > last).limit(_PAGE_SIZE)).all()
        yield from rows
        if len(rows) < _PAGE_SIZE:
            return
        last = rows[-1].id


def id_pages(ids: Collection[int]) -> Iterator[list[int]]:
    """As many at a time as one query should name."""
    ordered = sorted(set(ids))
    return (ordered[start : start + _PAGE_SIZE] for start in range(0, len(ordered), _PAGE_SIZE))


def read_deliveries(database: Database, ids: Collection[int]) -> list[Delivery]:
    """The rows that exist among these."""
    with database.reading() as session:
        return [row for page in id_pages(ids) for row in _with_ids(session, page)]


def locked_deliveries(
    session: Session, ids: Collection[int]
) -> tuple[list[Delivery], dict[str, Feed]]:
    """The rows that exist among one page of ids, and their feeds, locked."""
    routes = select(Delivery.route).where(Delivery.id.in_(ids)).distinct()
    feeds = lock_feeds(session, session.scalars(routes).all())
    return _with_ids(session, ids), feeds


def unfinished_archive(database: Database, route: str) -> list[Delivery]:
    """What `archive` has yet to get through, oldest first."""
    states = (
        DeliveryState.ARCHIVE,
        DeliveryState.PENDING,
        DeliveryState.SENDING,
        DeliveryState.UNCERTAIN,
        DeliveryState.FAILED,
    )
    query = select(Delivery).filter_by(route=route, is_archive=True)
    with database.reading() as session:
        query = query.where(Delivery.state.in_(states)).order_by("published_at", "post_id")
        return list(session.scalars(query))


def known_message_ids(
    session: Session, messenger: str, chat_id: str, message_ids: Collection[str]
) -> set[str]:
    """Those of a chat's messages that belong to some delivery already."""
    return set(session.scalars(select_known_ids(messenger, chat_id, message_ids)))


def select_known_ids(messenger: str, chat_id: Any, message_ids: Any) -> Select[str]:
    """The chat and the ids may be bound parameters."""
    known = select(StoredReceipt.message_id).where(StoredReceipt.message_id.in_(message_ids))
    return known.where(StoredReceipt.piece.has(messenger=messenger, chat_id=chat_id))


def _with_ids(session: Session, ids: Collection[int]) -> list[Delivery]:
    query = select(Delivery).where(Delivery.id.in_(ids))
    return list(session.scalars(query.order_by(Delivery.id)))

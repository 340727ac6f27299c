"""Queries on deliveries for the operator's commands."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select, true, union_all

from shared.core.language import _
from shared.destinations.messages import FoundMessage, Receipt
from shared.store.alarms import STOPS_SENDS, stopped_routes, stopped_sites
from shared.store.database import Database, Session, each_row
from shared.store.outbox.feeds import detached_deliveries, lock_feeds
from shared.store.outbox.pieces import LostSend, PastMessage, Piece, PieceState, StoredReceipt
from shared.store.outbox.tables import Delivery, DeliveryState, Feed, Notice
from shared.store.tables import RouteState

OUTDATED = "outdated"
"""Listed like a state: sent, but its article has changed or is gone."""

UNFINISHED = (
    DeliveryState.ARCHIVE,
    DeliveryState.PENDING,
    DeliveryState.SENDING,
    DeliveryState.UNCERTAIN,
    DeliveryState.FAILED,
)
_PAGE_SIZE = 1000


def count_deliveries(database: Database) -> dict[str, int]:
    with database.reading() as session:
        counts = select(Delivery.state, func.count()).group_by(Delivery.state)
        return dict(session.execute(counts).all())


def pending_by_route(session: Session) -> dict[str, int]:
    """How many announcements workers will still send, settle or bring up to date."""
    unpaused = Delivery.route.not_in(select(RouteState.key).where(RouteState.paused))
    unstopped: ColumnElement[bool] = Delivery.site.not_in(stopped_sites(STOPS_SENDS))
    unstopped &= Delivery.route.not_in(stopped_routes())
    may_settle = (Delivery.state != DeliveryState.UNCERTAIN) | Delivery.doubt_until.is_not(None)
    routes = select(Delivery.route)
    # One statement, or a row that moves between the two kinds could be missed by both.
    waiting = union_all(
        routes.where(Delivery.due_at.is_not(None), may_settle, unpaused, unstopped),
        routes.where(Delivery.state == DeliveryState.SENDING),
    ).subquery()
    counts = select(waiting.c.route, func.count()).group_by(waiting.c.route)
    return dict(session.execute(counts).all())


def count_notices(session: Session, sites: Collection[str]) -> int:
    return session.execute(select(func.count()).where(Notice.site.in_(sites))).scalar_one()


def each_delivery(
    database: Database, *, state: str | None = None, route: str | None = None
) -> Iterator[Delivery]:
    conditions = [] if route is None else [Delivery.route == route]
    if state == OUTDATED:
        conditions += [Delivery.state == DeliveryState.SENT, Delivery.is_outdated == true()]
    elif state is not None:
        conditions.append(Delivery.state == state)
    return each_row(database, Delivery, conditions)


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
    query = select(Delivery).filter_by(route=route, is_archive=True, is_detached=False)
    with database.reading() as session:
        query = query.where(Delivery.state.in_(UNFINISHED)).order_by("published_at", "post_id")
        return list(session.scalars(query))


def unknown_messages(
    session: Session, messenger: str, messages: Sequence[FoundMessage]
) -> list[FoundMessage]:
    """Those of one chat's messages that belong to no delivery."""
    known: set[str] = set()
    for start in range(0, len(messages), _PAGE_SIZE):
        ids = [message.receipt.message_id for message in messages[start : start + _PAGE_SIZE]]
        known.update(session.scalars(select_known_ids(messenger, messages[0].receipt.chat_id, ids)))
    return [message for message in messages if message.receipt.message_id not in known]


def has_unanswered_link(session: Session, messenger: str, chat_id: str, link: str) -> bool:
    """Whether a message with this link may be ours, although we never learnt its id."""
    query = select(Piece.id).filter_by(messenger=messenger, chat_id=chat_id, link=link)
    without_id = Piece.state.in_((PieceState.UNANSWERED, PieceState.ASSUMED))
    return session.scalar(query.where(without_id).limit(1)) is not None


def last_message_before(
    session: Session, messenger: str, chat_id: str, piece_id: int
) -> str | None:
    ids = select(StoredReceipt.message_id).join(Piece).where(Piece.id < piece_id)
    ids = ids.where(Piece.messenger == messenger, Piece.chat_id == chat_id)
    return session.scalar(ids.order_by(Piece.id.desc(), StoredReceipt.id.desc()).limit(1))


def last_sent(database: Database, messenger: str, chat_id: str, most: int) -> dict[str, str]:
    """The text digests of a chat's newest messages of ours, by their ids."""
    query = select(StoredReceipt.message_id, Piece.text_digest).join(Piece)
    query = query.filter_by(messenger=messenger, chat_id=chat_id, state=PieceState.SENT)
    with database.reading() as session:
        rows = session.execute(query.order_by(Piece.id.desc()).limit(most))
        return {message_id: digest for message_id, digest in rows if digest}


def may_be_anothers(session: Session, piece: Piece, send: LostSend) -> bool:
    """Whether another piece that has no id for its message would look the same."""
    others = select(Piece.id).filter_by(messenger=piece.messenger, chat_id=piece.chat_id)
    others = others.where(Piece.state.in_((PieceState.UNANSWERED, PieceState.ASSUMED)))
    alike = Piece.link == send.link if send.link else Piece.text_digest == send.digest
    return session.scalar(others.where(alike).limit(1)) is not None


def remember_messages(session: Session, messenger: str, receipts: Sequence[Receipt]) -> None:
    session.add_all(
        PastMessage(messenger=messenger, chat_id=r.chat_id, message_id=r.message_id)
        for r in receipts
    )


def remember_send(session: Session, piece: Piece, send: LostSend) -> None:
    """Its message may yet come, with an id that we never learn, and must not be mirrored."""
    piece.note_send(send)
    session.add(
        PastMessage(messenger=piece.messenger, chat_id=piece.chat_id, text_digest=send.digest)
    )


def rejoin(row: Delivery, now: float) -> None:
    """A person says that this held article is the one that had its id, so that row goes on."""
    session = Session.object_session(row)
    assert session is not None
    row.detach(now, _("it is an article that was known already"))
    session.flush()
    for earlier in detached_deliveries(session, row)[:1]:
        earlier.attach(now)
        earlier.traits, earlier.seen_version = row.traits, None


def select_known_ids(messenger: str, chat_id: Any, message_ids: Any) -> Select[str]:
    """The chat and the ids may be bound parameters."""
    known = select(StoredReceipt.message_id).where(StoredReceipt.message_id.in_(message_ids))
    known = known.where(StoredReceipt.piece.has(messenger=messenger, chat_id=chat_id))
    past = select(PastMessage.message_id).filter_by(messenger=messenger, chat_id=chat_id)
    past = past.where(PastMessage.message_id.in_(message_ids))
    return select(union_all(known, past).subquery().c.message_id)


def _with_ids(session: Session, ids: Collection[int]) -> list[Delivery]:
    query = select(Delivery).where(Delivery.id.in_(ids))
    return list(session.scalars(query.order_by(Delivery.id)))

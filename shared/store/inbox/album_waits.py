"""Keeps an album back until ingest knows that no part of it is held up.

Such an album's due time is the longest that it may wait, and ingest brings that forward. So no
worker can get ahead of an ingest that is stopped, starting or without its database.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, func, select, union_all

from shared.store.database import Database, Session, change_found, clock
from shared.store.inbox.tables import AlbumWait
from shared.store.key_values import account_key
from shared.store.mirror.tables import Publication, PublicationState
from shared.store.outbox.feeds import lock_feeds
from shared.store.outbox.tables import Delivery, DeliveryState
from shared.store.tables import KeyValue

TELEGRAM_BEHIND = "telegram.behind"
"""Why updates are known to be behind, or None."""

# Not by its state: a part may come during an attempt, which then moves the album on.
_IS_DUE = Publication.due_at.is_not(None)
_CROSSPOSTS = select(Delivery).where(
    Delivery.album_quiet_until.is_not(None), Delivery.state == DeliveryState.PENDING
)


RouteTest = Callable[[str], bool]
"""Picks routes by their keys: an account's catching up says nothing of another's albums."""


class WaitingAlbum(NamedTuple):
    route: str
    quiet_in: float
    """The seconds until its quiet time ends; negative if it has."""


def is_behind(session: Session, account: str | None) -> bool:
    mark = session.get(KeyValue, account_key(TELEGRAM_BEHIND, account))
    return bool(mark and mark.value)


def is_waiting(session: Session, row: Publication) -> bool:
    return session.get(AlbumWait, row.id) is not None


def wait_for_ingest(session: Session, row: Publication, quiet_until: float, longest: float) -> None:
    session.merge(AlbumWait(publication_id=row.id, quiet_until=quiet_until))
    row.due_at = quiet_until + longest


def wait_after_start(database: Database, longest: float) -> None:
    """For the staged albums that do not wait yet, such as those of `submit`."""
    others = select(Publication).where(
        _IS_DUE,
        Publication.state == PublicationState.STAGED,
        Publication.id.not_in(select(AlbumWait.publication_id)),
    )

    def wait(session: Session, row: Publication, now: float) -> None:
        wait_for_ingest(session, row, max(row.due_at or now, now), longest)

    change_found(database, others.order_by(Publication.id), wait)


def restart_quiet_times(database: Database, seconds: float, is_ours: RouteTest) -> None:
    with database.transaction() as session:
        for _, wait in _locked_waits(session, is_ours):
            wait.quiet_until = max(wait.quiet_until, clock(session) + seconds)
        for row in _locked_crossposts(session, is_ours):
            row.album_quiet_until = max(row.album_quiet_until or 0, clock(session) + seconds)


def release_albums(
    database: Database, is_ours: RouteTest = bool, *, seconds_ago: float = 0
) -> list[Publication | Delivery]:
    """Nothing was held up that long ago. Returns the albums that are due now."""
    released: list[Publication | Delivery] = []
    with database.transaction() as session:
        now = clock(session)
        for publication, wait in _locked_waits(session, is_ours):
            if wait.quiet_until <= now - seconds_ago:
                session.delete(wait)
                released.append(publication)
        for crosspost in _locked_crossposts(session, is_ours):
            if (crosspost.album_quiet_until or 0) <= now - seconds_ago:
                crosspost.album_quiet_until = None
                released.append(crosspost)
        for row in released:
            row.due_at = min(now, row.due_at or now)
    return released


def due_crossposts(database: Database) -> Sequence[Delivery]:
    """The albums whose quiet time is over, and the posts that may have waited behind them."""
    query = (
        select(Delivery).filter_by(state=DeliveryState.PENDING).where(Delivery.from_chat_id != 0)
    )
    with database.reading() as session:
        is_due = func.coalesce(Delivery.album_quiet_until, Delivery.due_at) <= clock(session)
        return session.scalars(query.where(is_due).order_by(Delivery.id)).all()


def forget_waits(session: Session, publication_ids: Collection[int]) -> None:
    session.execute(delete(AlbumWait).where(AlbumWait.publication_id.in_(publication_ids)))


def waiting_albums(database: Database) -> list[WaitingAlbum]:
    waits = select(Publication.route, AlbumWait.quiet_until).join_from(AlbumWait, Publication)
    with database.reading() as session:
        crossposts = _CROSSPOSTS.with_only_columns(Delivery.route, Delivery.album_quiet_until)
        rows: Sequence[Any] = session.execute(union_all(waits.where(_IS_DUE), crossposts)).all()
        now = clock(session) if rows else 0
        return [WaitingAlbum(route, quiet_until - now) for route, quiet_until in rows]


def waits_only_for_ingest(now: float) -> ColumnElement[bool]:
    quiet = select(AlbumWait.publication_id).where(AlbumWait.quiet_until <= now)
    return _IS_DUE & Publication.id.in_(quiet)


def _locked_crossposts(session: Session, is_ours: RouteTest) -> Sequence[Delivery]:
    routes = set(filter(is_ours, session.scalars(_CROSSPOSTS.with_only_columns(Delivery.route))))
    lock_feeds(session, routes)
    return session.scalars(_CROSSPOSTS.where(Delivery.route.in_(routes))).all() if routes else ()


def _locked_waits(session: Session, is_ours: RouteTest) -> list[tuple[Publication, AlbumWait]]:
    query = select(Publication).where(_IS_DUE, Publication.id.in_(select(AlbumWait.publication_id)))
    routes = set(filter(is_ours, session.scalars(query.with_only_columns(Publication.route))))
    if not routes:
        return []
    ours = query.where(Publication.route.in_(routes))
    rows = {row.id: row for row in session.scalars(ours.order_by(Publication.id).with_for_update())}
    # Read after the locks, since a part that has just come moves its album's quiet time.
    waits = session.scalars(
        select(AlbumWait).join(Publication).where(Publication.route.in_(routes))
    )
    return [(rows[wait.publication_id], wait) for wait in waits if wait.publication_id in rows]

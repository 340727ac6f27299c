"""Queries on publications for the operator's commands."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from sqlalchemy import ColumnElement, func, select, update

from shared.store.database import Database, Session, clock
from shared.store.mirror.claims import EVERYTHING, Selection, Snapshot, is_unpaused, snapshots
from shared.store.mirror.tables import CONFLICT, Publication, PublicationState, SiteState

Item = TypeVar("Item")

_PAGE_SIZE = 200


def count_by_state(database: Database) -> dict[str, int]:
    with database.reading() as session:
        counts = select(Publication.state, func.count()).group_by(Publication.state)
        return dict(session.execute(counts).all())


def pending_by_site(database: Database, selection: Selection = EVERYTHING) -> dict[str, int]:
    """How many publications workers will still look at without a person."""
    with database.reading() as session:
        counts = select(Publication.site, func.count()).group_by(Publication.site)
        pending = [Publication.due_at.is_not(None), is_unpaused(), *selection.conditions()]
        return dict(session.execute(counts.where(*pending)).all())


def each_publication(
    database: Database, selection: Selection = EVERYTHING, *, state: str | None = None
) -> Iterator[Publication]:
    conditions = selection.conditions()
    if state == CONFLICT:
        conditions.append(Publication.conflicts.is_not(None))
    elif state is not None:
        conditions.append(Publication.state == state)
    return chain.from_iterable(_pages(database, conditions, lambda _, rows: rows))


def pages_of_snapshots(database: Database, selection: Selection) -> Iterator[Sequence[Snapshot]]:
    return _pages(database, selection.conditions(), snapshots)


def _pages(
    database: Database,
    conditions: Sequence[ColumnElement[bool]],
    read: Callable[[Session, Sequence[Publication]], Sequence[Item]],
) -> Iterator[Sequence[Item]]:
    """Oldest first. No transaction stays open while the caller works."""
    query = select(Publication).where(*conditions).order_by(Publication.id).limit(_PAGE_SIZE)
    last = 0
    while True:
        with database.reading() as session:
            rows = session.scalars(query.where(Publication.id > last)).all()
            page = read(session, rows)
        yield page
        if len(rows) < _PAGE_SIZE:
            return
        last = rows[-1].id


def locked_publications(session: Session, ids: Collection[int]) -> tuple[list[Publication], float]:
    """The rows that exist among these, locked, and the time."""
    query = select(Publication).where(Publication.id.in_(ids)).order_by(Publication.id)
    return list(session.scalars(query.with_for_update())), clock(session)


def end_item_backoff(database: Database, selection: Selection) -> set[str]:
    """End the backoff of these publications, and return their sites."""
    with database.transaction() as session:
        waiting = select(Publication).where(
            Publication.due_at.is_not(None), *selection.conditions()
        )
        rows = session.scalars(waiting.order_by(Publication.id).with_for_update()).all()
        now = clock(session)
        for row in rows:
            if row.failures and row.state != PublicationState.FAILED:
                row.due_at = now
        return {row.site for row in rows}


def drop_publication(session: Session, row: Publication) -> None:
    session.delete(row)


def site_states(database: Database) -> dict[str, SiteState]:
    with database.reading() as session:
        return {site.name: site for site in session.scalars(select(SiteState))}


def stop_resting(database: Database, sites: Collection[str]) -> None:
    """Let failing sites be probed at once: a person may just have fixed them."""
    with database.transaction() as session:
        resting = [SiteState.name.in_(sites), SiteState.retry_at > 0]
        session.execute(update(SiteState).where(*resting).values(retry_at=0))

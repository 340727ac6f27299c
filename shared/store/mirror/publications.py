"""Queries on publications for the operator's commands."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import func, select, update

from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.database import Database, Session, change_found, clock, each_row, pages
from shared.store.mirror.claims import EVERYTHING, Selection, Snapshot, is_unpaused, snapshots
from shared.store.mirror.tables import CONFLICT, Publication, PublicationState, SiteState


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
    return each_row(database, Publication, conditions)


def pages_of_snapshots(database: Database, selection: Selection) -> Iterator[Sequence[Snapshot]]:
    return pages(database, Publication, selection.conditions(), snapshots)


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


def add_publication(session: Session, row: Publication) -> None:
    session.add(row)
    session.flush()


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


def retry_routed(database: Database, settings: Settings) -> None:
    """What failed for want of a route that is here now, as on a worker that reloaded late."""
    row = Publication
    failed = row.state == PublicationState.FAILED, row.reason_code == ReasonCode.NO_ROUTE
    with database.reading() as session:
        chats = select(row.site, row.chat_id, row.chat_username).where(*failed).distinct()
        found = session.execute(chats).all()
    for site, chat_id, username in found:
        if site in settings.mirror_routes(chat_id, username):
            rows = select(row).filter_by(site=site, chat_id=chat_id, chat_username=username)
            change_found(database, rows.where(*failed).order_by(row.id), _retry)


def _retry(_: Session, row: Publication, now: float) -> None:
    row.make_due(now, backlog=row.is_backlog)

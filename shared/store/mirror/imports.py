"""Queries for importing an export, and for undoing that."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Text, cast, func, select

from shared.store.database import Database, Session, clock, lock_name
from shared.store.inbox.parts import lock_chat
from shared.store.mirror.import_tables import Import
from shared.store.mirror.publications import locked_publications
from shared.store.mirror.tables import Part, Publication, PublicationState
from shared.telegram.export.copies import DATE_IS_ASSUMED

NOT_ON_SITE = (
    PublicationState.SKIPPED,
    PublicationState.REMOVED,
    PublicationState.RETIRED,
    PublicationState.UNDONE,
)
_DATES_TO_COMPARE = 20


@dataclass(frozen=True)
class Known:
    """What is stored of some messages: their publications, locked, and all parts of those."""

    publications: dict[int, Publication]
    parts: dict[int, list[Part]]
    """By publication."""
    now: float


def begin_import(database: Database, digest: str, path: str) -> int:
    with database.transaction() as session:
        lock_name(session, f"import:{digest}")
        row = session.scalar(select(Import).filter_by(digest=digest))
        if row is None:
            session.add(row := Import(digest=digest, path=path, started_at=clock(session)))
            session.flush()
        return row.id


def list_imports(database: Database) -> list[tuple[Import, int]]:
    """Oldest first, each with the number of its posts that are on a site or on their way."""
    posts = select(func.count()).where(
        Publication.import_id == Import.id, Publication.state.not_in(NOT_ON_SITE)
    )
    with database.reading() as session:
        rows = session.execute(select(Import, posts.scalar_subquery()).order_by(Import.id))
        return [(row, count) for row, count in rows]


def lock_known(session: Session, site: str, chat_id: int, message_ids: Collection[int]) -> Known:
    lock_chat(session, chat_id)
    owners = select(Part.publication_id).where(
        Part.site == site,
        Part.chat_id == chat_id,
        Part.message_id.in_(message_ids),
        # Until it has statistics, PostgreSQL answers a bare IN by reading the whole chat.
        Part.message_id.between(min(message_ids, default=0), max(message_ids, default=0)),
    )
    rows, now = locked_publications(session, set(session.scalars(owners)))
    known = Known({row.id: row for row in rows}, {row.id: [] for row in rows}, now)
    parts = select(Part).where(Part.publication_id.in_(known.parts)).order_by(Part.message_id)
    for part in session.scalars(parts):
        known.parts[part.publication_id].append(part)
    return known


def add_publications(session: Session, rows: Sequence[tuple[Publication, Iterable[Part]]]) -> None:
    """Insert the publications that are new, and the given parts of each, in bulk."""
    session.add_all(row for row, _ in rows)
    session.flush()
    for row, parts in rows:
        for part in parts:
            part.publication_id = row.id
            session.add(part)


def assumed_dates(database: Database, chat_id: int) -> dict[int, int]:
    """By message id, the dates of a chat's last few messages whose export named no zone."""
    last = (
        select(Part.message_id, Part.payload)
        .where(Part.chat_id == chat_id, cast(Part.payload, Text).contains(f'"{DATE_IS_ASSUMED}":'))
        .order_by(Part.message_id.desc())
        .limit(_DATES_TO_COMPARE)
    )
    with database.reading() as session:
        return {message_id: payload["date"] for message_id, payload in session.execute(last)}


def known_usernames(database: Database) -> dict[int, str]:
    """The public name that each chat had in its latest publication."""
    latest = select(func.max(Publication.id)).where(Publication.chat_username.is_not(None))
    names = select(Publication.chat_id, Publication.chat_username).where(
        Publication.id.in_(latest.group_by(Publication.chat_id))
    )
    with database.reading() as session:
        return {chat_id: name for chat_id, name in session.execute(names) if name}

"""Queries for importing an export, and for undoing that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Text, cast, func, insert, select

from shared.store.database import Database, Session, clock, lock_name
from shared.store.inbox.contact import close_gaps
from shared.store.inbox.parts import lock_chat, use_values
from shared.store.inbox.tables import Part
from shared.store.mirror.claims import used_parts
from shared.store.mirror.import_tables import Import
from shared.store.mirror.publications import locked_publications
from shared.store.mirror.tables import PartUse, Publication, PublicationState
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
    """What is stored of some messages, and their publications on one site, which are locked."""

    parts: dict[int, Part]
    """By message id. Another site may be the only one to use some."""
    uses: dict[int, PartUse]
    """By message id."""
    publications: dict[int, Publication]
    parts_of: dict[int, list[Part]]
    """All parts of each publication."""
    now: float


def begin_import(
    database: Database, digest: str, path: str, accounts: Collection[str | None]
) -> int:
    """A new export is taken to fill in what these accounts have missed."""
    with database.transaction() as session:
        lock_name(session, f"import:{digest}")
        row = session.scalar(select(Import).filter_by(digest=digest))
        if row is None:
            session.add(row := Import(digest=digest, path=path, started_at=clock(session)))
            session.flush()
            close_gaps(session, accounts)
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
    owners = select(PartUse.publication_id).filter_by(site=site)
    owners = owners.where(*_among(PartUse, chat_id, message_ids))
    rows, now = locked_publications(session, set(session.scalars(owners)))
    known = Known({}, {}, {row.id: row for row in rows}, {row.id: [] for row in rows}, now)
    for use, part in used_parts(session, known.publications):
        known.parts[part.message_id], known.uses[part.message_id] = part, use
        known.parts_of[use.publication_id].append(part)
    if unused := set(message_ids) - known.uses.keys():
        parts = session.scalars(select(Part).where(*_among(Part, chat_id, unused)))
        known.parts.update({part.message_id: part for part in parts})
    return known


def _among(
    table: type[Part | PartUse], chat_id: int, message_ids: Collection[int]
) -> list[ColumnElement[bool]]:
    return [
        table.chat_id == chat_id,
        table.message_id.in_(message_ids),
        # Until it has statistics, PostgreSQL answers a bare IN by reading the whole chat.
        table.message_id.between(min(message_ids, default=0), max(message_ids, default=0)),
    ]


def add_parts(session: Session, additions: Sequence[tuple[Publication, Part]]) -> None:
    """Give each part to its publication, in bulk. Either may be new."""
    session.add_all(row for pair in additions for row in pair)
    session.flush()
    if additions:
        session.execute(insert(PartUse), [use_values(row, part) for row, part in additions])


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

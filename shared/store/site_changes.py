"""Renames, merges and removes a site's records. The caller has locked the sites."""

import pkgutil
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import count
from typing import Any

from sqlalchemy import Column, ColumnElement, delete, select, tuple_, update
from sqlalchemy import Table as SqlTable
from sqlalchemy.orm import aliased

import shared.store
from shared.core.settings import is_chat_name
from shared.settings.root import Settings
from shared.store.database import Database, Session, clock, locked_row
from shared.store.health.tables import Alert
from shared.store.inbox.tables import Part
from shared.store.key_values import values_by_account
from shared.store.mirror.tables import PartUse, Publication, PublicationState
from shared.store.outbox.pieces import PastMessage, Piece, PieceState
from shared.store.outbox.tables import Delivery
from shared.store.site_records import sites_in
from shared.store.sites import Site
from shared.store.tables import AttemptRecord, KeyValue, NamedLease, RouteState, Table

# What stands before a site's name in a route's key, a lease's name, a mark or an alert's cause.
_BEFORE_NAME = r"(?:^|[:.])(?:mirror|announce(?:-\w+)?|site|tag):|^site\.zone\."
_ENDED = (PublicationState.RETIRED, PublicationState.UNDONE, PublicationState.HELD)
_ROWS_PER_QUERY = 400
_NEW_NAME = "renamed:"
_NEW_NAME_SECONDS = 3600
_INHERITED = "inherited"


def rename_site(session: Session, old: str, new: str) -> None:
    """No site has the new name."""
    session.execute(update(Site).where(Site.name == old).values(name=new))
    _rename_in_keys(session, old, new)


def note_new_name(session: Session, old: str, new: str) -> None:
    row = locked_row(session, KeyValue, name=_NEW_NAME + old)
    row.value, row.set_at = new, clock(session)


def new_name(session: Session, old: str) -> str | None:
    """For a time only, since another site may take the old name."""
    row = session.get(KeyValue, _NEW_NAME + old)
    return row.value if row and clock(session) - row.set_at < _NEW_NAME_SECONDS else None


def set_aside(session: Session, name: str) -> str:
    """Free the name for another site. Returns the one under which its records stay."""
    taken = sites_in(session)
    spares = (f"{name}.former{number if number > 1 else ''}" for number in count(1))
    spare = next(spare for spare in spares if spare not in taken)
    rename_site(session, name, spare)
    return spare


def merge_sites(session: Session, source: str, target: str) -> None:
    """Two names were one site's. Where both have a record, the one that has come further stays."""
    _merge_publications(session, source, target)
    _merge_deliveries(session, source, target)
    for column in _site_columns():
        table = column.table
        if column.primary_key:
            other = table.alias()
            alike = (other.c[key.name] == key for key in table.primary_key if key is not column)
            is_there = select(other).where(other.c[column.name] == target, *alike).exists()
            session.execute(delete(table).where(column == source, is_there))
        session.execute(update(table).where(column == source).values({column: target}))
    _rename_in_keys(session, source, target)
    session.execute(delete(Site).where(Site.name == source))


def bequeath_site(session: Session, source: str, target: str) -> None:
    """Merge a name that has left the settings, and note its routes. It may be another client's."""
    for table in (Publication, Delivery):
        for route in session.scalars(select(table.route).filter_by(site=source).distinct()).all():
            # The key follows the site's names, and goes with `forget`.
            locked_row(session, KeyValue, name=f"{_INHERITED}:{route}").set_at = clock(session)
    session.flush()
    merge_sites(session, source, target)


def inherited_routes(database: Database, settings: Settings) -> set[str]:
    """Those that a site has only from another name. A client sees one once its file names it."""
    keys = set(filter(None, values_by_account(database, _INHERITED)))
    return (
        keys and keys - {route.key for route in settings.mirror} - settings.announce_routes.keys()
    )


def forget_site(session: Session, name: str) -> tuple[int, int]:
    """Returns how many publications and deliveries it had."""
    counts = [
        len(session.scalars(select(table.id).where(table.site == name)).all())
        for table in (Publication, Delivery)
    ]
    message = tuple_(PartUse.chat_id, PartUse.message_id)
    own = select(PartUse.chat_id, PartUse.message_id).filter_by(site=name)
    shared = select(PartUse.chat_id, PartUse.message_id).where(PartUse.site != name)
    unshared = [tuple(row) for row in session.execute(own.where(message.not_in(shared)))]
    _drop_deliveries(session, Delivery.site == name)
    _delete(session, _sql_table(Site), Site.name == name)
    for start in range(0, len(unshared), _ROWS_PER_QUERY):
        some = unshared[start : start + _ROWS_PER_QUERY]
        _delete(session, _sql_table(Part), tuple_(Part.chat_id, Part.message_id).in_(some))
    for column in _key_columns():
        # Attempts add up to counters that must never fall. They are pruned by their age.
        if column.table is not AttemptRecord.__table__:
            keys = _keys_naming(session, column, name)
            session.execute(delete(column.table).where(column.in_(keys)))
    return counts[0], counts[1]


def _merge_publications(session: Session, source: str, target: str) -> None:
    use, row = aliased(PartUse), aliased(Publication)
    by_message = select(PartUse.publication_id, use.publication_id).where(
        PartUse.site == source,
        use.site == target,
        use.chat_id == PartUse.chat_id,
        use.message_id == PartUse.message_id,
    )
    by_key = select(Publication.id, row.id).where(
        Publication.site == source, row.site == target, row.key == Publication.key
    )
    while pairs := session.execute(by_message.union(by_key)).all():
        for pair in pairs:
            locked = select(Publication).where(Publication.id.in_(pair)).order_by(Publication.id)
            if len(twins := session.scalars(locked.with_for_update()).all()) == 2:
                _absorb(session, *sorted(twins, key=_progress, reverse=True))


def _progress(row: Publication) -> tuple[bool, ...]:
    is_skipped = row.state == PublicationState.SKIPPED
    return row.post_id is not None, row.create_sent, row.requested is not None, not is_skipped


def _absorb(session: Session, kept: Publication, twin: Publication) -> None:
    """The twin may have heard of an edit, or of a further part."""
    news = select(PartUse.chat_id, PartUse.message_id, PartUse.revision)
    heard = session.execute(news.filter_by(publication_id=twin.id)).all()
    _delete(session, _sql_table(Publication), Publication.id == twin.id)
    session.expunge(twin)
    for chat_id, message_id, revision in heard:
        key = {"site": kept.site, "chat_id": chat_id, "message_id": message_id}
        use = session.scalar(select(PartUse).filter_by(**key))
        if use is None:
            session.add(use := PartUse(**key, publication_id=kept.id, revision=-1))
        if use.publication_id == kept.id and use.revision < revision:
            use.revision = revision
            if kept.state not in _ENDED:
                kept.make_due(clock(session))
    session.flush()


def _merge_deliveries(session: Session, source: str, target: str) -> None:
    other = aliased(Delivery)
    pairs = select(Delivery, other).where(
        Delivery.site == source,
        other.site == target,
        other.post_id == Delivery.post_id,
        other.messenger == Delivery.messenger,
        other.chat == Delivery.chat,
        ~other.is_detached & ~Delivery.is_detached,
    )
    spare = [min(pair, key=lambda row: row.advance).id for pair in session.execute(pairs)]
    for start in range(0, len(spare), _ROWS_PER_QUERY):
        _drop_deliveries(session, Delivery.id.in_(spare[start : start + _ROWS_PER_QUERY]))


def _drop_deliveries(session: Session, which: ColumnElement[bool]) -> None:
    pieces = select(Piece, Delivery.chat).join(Delivery).where(which)
    for piece, chat in session.execute(pieces).unique().all():
        ids: list[str | None] = [receipt.message_id for receipt in piece.receipts]
        if piece.state in (PieceState.UNANSWERED, PieceState.ASSUMED):
            ids.append(None)
        alike = {"messenger": piece.messenger, "text_digest": piece.text_digest}
        session.add_all(
            PastMessage(**alike, chat_id=chat_id, message_id=message_id)
            for chat_id in {piece.chat_id, chat if is_chat_name(chat) else piece.chat_id}
            for message_id in ids
        )
    session.flush()
    _delete(session, _sql_table(Delivery), which)


def _delete(session: Session, table: SqlTable, which: ColumnElement[bool]) -> None:
    """These rows, and all that refer to them."""
    for other in _tables()[::-1]:
        for key in other.foreign_key_constraints:
            if key.referred_table is table and other is not table:
                referred = select(*(element.column for element in key.elements)).where(which)
                _delete(session, other, tuple_(*key.columns).in_(referred))
    session.execute(delete(table).where(which))


def _rename_in_keys(session: Session, old: str, new: str) -> None:
    """Where the new key has a row of its own already, that one stays."""
    for column in _key_columns():
        for key in _keys_naming(session, column, old):
            renamed, is_unique = _renamed(key, old, new), column.primary_key or column.unique
            if is_unique and session.scalar(select(column).where(column == renamed)):
                session.execute(delete(column.table).where(column == key))
            else:
                session.execute(update(column.table).where(column == key).values({column: renamed}))
    session.expire_all()


def _keys_naming(session: Session, column: Column[Any], name: str) -> list[str]:
    keys = session.scalars(select(column).where(column.contains(name, autoescape=True)).distinct())
    return list(filter(_naming(name).search, keys))


def _naming(name: str) -> re.Pattern[str]:
    return re.compile(rf"({_BEFORE_NAME}){re.escape(name)}(?=:|$)")


def _renamed(key: str, old: str, new: str) -> str:
    return _naming(old).sub(lambda found: found[1] + new, key, count=1)


@cache
def _tables() -> list[SqlTable]:
    """Parents first. A table is known only once its module has been imported."""
    for module in pkgutil.walk_packages(shared.store.__path__, "shared.store."):
        import_module(module.name)
    return Table.metadata.sorted_tables


def _site_columns() -> list[Column[Any]]:
    name = _sql_table(Site).c.name
    return [column for table in _tables() for column in table.c if column.references(name)]


def _key_columns() -> Iterator[Column[Any]]:
    yield from (table.c.route for table in _tables() if "route" in table.c)
    for column in (RouteState.key, NamedLease.name, KeyValue.name, Alert.cause):
        yield _sql_table(column.class_).c[column.key]


def _sql_table(table: Any) -> SqlTable:
    return Table.metadata.tables[table.__tablename__]

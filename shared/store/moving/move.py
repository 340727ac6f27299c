"""Moves everything to another database. At no moment are both open.

Two databases cannot commit as one, so there are three commits: the copy, closed; the closing of
the source, whose writers have waited since before the copy; and the opening of the copy. A move
that ends before the second is done anew, and one that ends after it is finished.
"""

import importlib
import pkgutil
import secrets
from collections.abc import Callable, Sequence

from sqlalchemy import Table, TableClause, exists, inspect, select, text

import shared.store
from shared.core.errors import PressrelayError, UsageError
from shared.settings.root import Settings
from shared.store import tables as declared
from shared.store.database import Database, Session, clock, lock_name, locked_row
from shared.store.moving.closure import Closure, close, read_closure, reopen
from shared.store.moving.counters import count_on_from, highest_id, last_id
from shared.store.moving.rows import blaming, count_rows, read_rows, write_rows
from shared.store.postgresql import limits
from shared.store.reloads import fresh_seconds, read_reports
from shared.store.schema import require_current, upgrade

_LINEAGE = "database.lineage"
_SILENCE_SECONDS = 600


def move_database(
    settings: Settings, source: Database, target: Database, on_rows: Callable[[int], None]
) -> dict[str, int]:
    """Returns the number of rows in each table. `on_rows` hears of each batch."""
    if source.name == target.name:
        raise UsageError(f"the settings name {target.name} already; give the database to move to")
    tables = _tables()
    if (move := _unfinished_move(source, target)) is None:
        require_current(source)
        move = _copy_and_close(settings, source, target, tables, on_rows)
    with target.transaction() as session:
        lock_name(session, "migrate")
        if (closure := read_closure(session)) and closure.move == move:
            reopen(session, target)
            # pressrelay may have been upgraded since the move began.
            upgrade(session, target)
        return {table.name: count_rows(session, table) for table in tables}


def _tables() -> list[Table]:
    """Each comes after those that it refers to."""
    for module in pkgutil.walk_packages(shared.store.__path__, "shared.store."):
        importlib.import_module(module.name)
    return declared.Table.metadata.sorted_tables


def _unfinished_move(source: Database, target: Database) -> str | None:
    with source.reading() as session:
        left = read_closure(session)
    if left is None or left.moved_to is None or (target.file and not target.file.stat().st_size):
        return None
    with target.reading() as session:
        return left.move if read_closure(session) == left._replace(moved_to=None) else None


def _copy_and_close(
    settings: Settings,
    source: Database,
    target: Database,
    tables: Sequence[Table],
    on_rows: Callable[[int], None],
) -> str:
    # Before any lock, so that a refusal holds nobody up.
    _require_stopped(settings, source, tables)
    lineage = _lineage(source)
    with target.reading() as new:
        _require_room(new, target, lineage)
    closure = Closure(lineage, secrets.token_hex(8), None)
    names = [table.name for table in tables]
    with source.transaction() as old:
        _keep_writers_out(old, source, tables)
        # Another move, or a relay, may have begun before the lock.
        require_current(source)
        _require_stopped(settings, source, tables)
        with target.transaction() as new:
            _prepare(new, target, tables, lineage)
            for table in tables:
                if "id" in table.c:
                    _carry_counter(old, source, new, target, table)
                for rows in read_rows(old, source, table):
                    write_rows(new, target, table, rows)
                    on_rows(len(rows))
            with blaming(source):
                counts = [count_rows(old, table) for table in tables]
            _require_counts(new, tables, counts)
            close(new, target, names, closure)
        close(old, source, names, closure._replace(moved_to=target.name))
    return closure.move


def _require_stopped(settings: Settings, source: Database, tables: Sequence[Table]) -> None:
    if names := [report.name for report in read_reports(source, settings)]:
        raise PressrelayError(
            f"a relay runs on {source.name}: {', '.join(names)}. Stop it first. One that was "
            f"killed counts as running for {fresh_seconds(settings):.0f} seconds"
        )
    with source.reading() as session:
        ends = [table.c.lease_until for table in tables if "lease_until" in table.c]
        now = clock(session)
        if any(session.scalar(select(exists().where(end > now))) for end in ends):
            raise PressrelayError(
                f"work is under way on {source.name}, as by `run --once` or `import`. "
                "Let it end first. A relay or a command that was killed counts as working for "
                f"{settings.worker.publication_lease_seconds:.0f} seconds"
            )


def _lineage(source: Database) -> str:
    with source.transaction() as session:
        row = locked_row(session, declared.KeyValue, name=_LINEAGE)
        row.value = row.value or secrets.token_hex(8)
        return str(row.value)


def _require_room(session: Session, target: Database, lineage: str) -> None:
    """It must be empty, or a closed copy of this same relay's data."""
    if (
        not target.is_sqlite
        and (encoding := session.scalar(text("SHOW server_encoding"))) != "UTF8"
    ):
        raise PressrelayError(f"{target.name} is in {encoding}; create it with the encoding UTF8")
    if (closure := read_closure(session)) and closure.lineage == lineage:
        return
    for name in sorted(set(inspect(session.connection()).get_table_names()) - {"alembic_version"}):
        if session.scalar(select(exists().select_from(TableClause(name)))):
            raise PressrelayError(
                f"{target.name} holds data, in the table {name}. Nothing was moved. "
                "Name an empty database or a new file"
            )


def _keep_writers_out(session: Session, database: Database, tables: Sequence[Table]) -> None:
    """On SQLite, the transaction does so already."""
    if not database.is_sqlite:
        names = ", ".join(table.name for table in tables)
        session.execute(text(f"LOCK TABLE {names} IN EXCLUSIVE MODE"))
        # It is silent while the other database works.
        session.execute(text(limits("LOCAL", _SILENCE_SECONDS)))


def _prepare(session: Session, target: Database, tables: Sequence[Table], lineage: str) -> None:
    lock_name(session, "migrate")
    _require_room(session, target, lineage)
    was_closed = read_closure(session) is not None
    reopen(session, target)
    upgrade(session, target)
    _keep_writers_out(session, target, tables)
    if was_closed:
        for table in reversed(tables):
            session.execute(table.delete())
    else:
        # A relay may have written to it before the lock.
        _require_room(session, target, lineage)


def _carry_counter(
    old: Session, source: Database, new: Session, target: Database, table: Table
) -> None:
    with blaming(source):
        last, highest = last_id(old, source, table), highest_id(old, table)
    if last > (highest if target.is_sqlite else 0):
        count_on_from(new, target, table, last)


def _require_counts(session: Session, tables: Sequence[Table], counts: Sequence[int]) -> None:
    for table, count in zip(tables, counts, strict=True):
        if (copied := count_rows(session, table)) != count:
            raise PressrelayError(
                f"{table.name} has {count} rows, but its copy has {copied}. Nothing was moved"
            )

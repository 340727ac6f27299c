"""Copies a table's rows as they are stored, and names any that the other database cannot hold."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Column, MetaData, Table, TypeDecorator, exc, func, select

from shared.core.errors import BadInputError, DatabaseUnavailableError
from shared.store.database import Database, Session
from shared.store.errors import explained

_BATCH_ROWS = 500
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "0 or 1"}
_KEY_LENGTH = 60


def count_rows(session: Session, table: Table) -> int:
    return session.execute(select(func.count()).select_from(table)).scalar_one()


def read_rows(session: Session, database: Database, table: Table) -> Iterator[list[dict[str, Any]]]:
    kinds = {
        column.name: (
            column.type.impl_instance if isinstance(column.type, TypeDecorator) else column.type
        ).python_type
        for column in table.c
    }
    query = select(_untyped(table)).execution_options(yield_per=_BATCH_ROWS)
    with blaming(database), _reading_any_text(session, database):
        for rows in session.connection().execute(query).mappings().partitions():
            yield [_checked(table, kinds, dict(row)) for row in rows]


def write_rows(
    session: Session, database: Database, table: Table, rows: Sequence[Mapping[str, Any]]
) -> None:
    try:
        with session.begin_nested():
            session.connection().execute(_untyped(table).insert(), rows)
    except exc.DBAPIError as error:
        failure = explained(error, database.name)
        if isinstance(failure, DatabaseUnavailableError):
            raise failure from None
        if len(rows) == 1:
            raise _bad_row(table, rows[0], failure.detail) from None
        for row in rows:
            write_rows(session, database, table, [row])


@contextmanager
def blaming(database: Database) -> Iterator[None]:
    """Inside the other database's transaction, a failure would be given that one's name."""
    try:
        yield
    except exc.DBAPIError as error:
        raise explained(error, database.name) from None


def _untyped(table: Table) -> Table:
    """Our column types would rewrite the values."""
    return Table(table.name, MetaData(), *(Column(column.name) for column in table.c))


@contextmanager
def _reading_any_text(session: Session, database: Database) -> Iterator[None]:
    """SQLite's driver would refuse what is not UTF-8, with an error that quotes the text."""
    if not database.is_sqlite:
        yield
        return
    connection: Any = session.connection().connection.driver_connection
    connection.text_factory = lambda stored: stored.decode(errors="surrogateescape")
    try:
        yield
    finally:
        connection.text_factory = str


def _checked(table: Table, kinds: Mapping[str, type], row: dict[str, Any]) -> dict[str, Any]:
    for name, value in row.items():
        if kinds[name] is bool and value in (0, 1):
            row[name] = bool(value)
        elif value is not None and (fault := _fault(value, kinds[name])):
            raise _bad_row(table, row, f"its {name} {fault}")
    return row


def _fault(value: object, kind: type) -> str | None:
    """SQLite keeps any value in any column, and turns NaN into NULL."""
    if type(value) is not kind or (isinstance(value, float) and math.isnan(value)):
        return f"is not {_KINDS[kind]}"
    if isinstance(value, str):
        if "\0" in value:
            return "holds a NUL character"
        try:
            value.encode()
        except UnicodeEncodeError:
            return "is not valid UTF-8"
    return None


def _bad_row(table: Table, row: Mapping[str, Any], why: str) -> BadInputError:
    key = ", ".join(f"{c.name} {row[c.name]!r:.{_KEY_LENGTH}}" for c in table.primary_key)
    return BadInputError(
        f"cannot copy the row of {table.name} with {key}: {why}. "
        "Nothing was moved. Correct that row, and run this again"
    )

"""Tells an outage of the database from an error in one statement."""

import re
import sqlite3

from sqlalchemy import exc

from shared.core.errors import DatabaseDamagedError, DatabaseError, DatabaseUnavailableError
from shared.core.language import _, recalled

_SQLITE_AWAY = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_NOMEM),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_NOTADB),
    *(sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_SCHEMA),
}
_SQLITE_DAMAGED = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CORRUPT}
_SQLITE_NO_SCHEMA = re.compile(r"no such (table|column)|table \S+ has no column")
# Connection, read-only, idle too long, deadlock, resources, lock timeout, shutdown or cancel.
_POSTGRESQL_AWAY = ("08", "25006", "25P03", "25P04", "40", "53", "55P03", "57")
# Full disk, I/O, corruption, a missing table, column or right.
_POSTGRESQL_DAMAGED = ("53100", "58", "XX001", "XX002", "42P01", "42703", "42501")


def explained(error: exc.DBAPIError | exc.TimeoutError, database: str) -> DatabaseError:
    cause = getattr(error, "orig", error)
    kind = _kind(error)
    # PostgreSQL's further lines quote the row, which may hold private text.
    words = getattr(getattr(cause, "diag", None), "message_primary", None) or str(cause)
    words = recalled(" ".join(words.split()))
    if kind is DatabaseError:
        return kind(
            _(
                "a statement was refused by the database {database}: {words}",
                database=database,
                words=words,
            )
        )
    return kind(_("cannot use the database {database}: {words}", database=database, words=words))


def _kind(error: exc.DBAPIError | exc.TimeoutError) -> type[DatabaseError]:
    if isinstance(error, exc.TimeoutError) or error.connection_invalidated:
        return DatabaseUnavailableError
    if isinstance(cause := error.orig, sqlite3.Error):
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        is_damaged = code in _SQLITE_DAMAGED or bool(_SQLITE_NO_SCHEMA.match(str(cause)))
        # Our only triggers are those that close a database after a move.
        is_closed = getattr(cause, "sqlite_errorcode", 0) == sqlite3.SQLITE_CONSTRAINT_TRIGGER
        is_away = is_closed or code in _SQLITE_AWAY
    elif state := getattr(cause, "sqlstate", None):
        is_damaged = state.startswith(_POSTGRESQL_DAMAGED)
        is_away = state.startswith(_POSTGRESQL_AWAY)
    else:
        # The server said nothing: the driver could not connect, or refused a value itself.
        is_damaged, is_away = False, isinstance(error, exc.OperationalError | exc.InterfaceError)
    if is_damaged:
        return DatabaseDamagedError
    return DatabaseUnavailableError if is_away else DatabaseError

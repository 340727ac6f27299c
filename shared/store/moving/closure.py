"""Closes a database that a move has left or not yet finished, so only one copy is ever in use.

A process that starts is told why. One that has already started is stopped by triggers, and takes
their refusal for an outage, so it acknowledges and sends nothing.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import inspect, text

from shared.core.errors import UsageError
from shared.core.language import _
from shared.store.database import Database, Session

_REFUSAL = _("move-database has closed it; check database_url, and restart")
# 25006 is PostgreSQL's own code for a write to what is read-only.
_REFUSE = f"""
    CREATE FUNCTION refuse_if_moved() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF EXISTS (SELECT 1 FROM moved) THEN RAISE '{_REFUSAL}' USING ERRCODE = '25006'; END IF;
        RETURN NULL;
    END $$
"""
_SQLITE_TRIGGERS = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'moved_*'"


class Closure(NamedTuple):
    lineage: str
    """Shared by all the databases that one relay has moved through."""
    move: str
    """Shared by the two ends of one move."""
    moved_to: str | None
    """None in the database that the move leads to."""


def read_closure(session: Session) -> Closure | None:
    if not inspect(session.connection()).has_table("moved"):
        return None
    row = session.execute(text("SELECT lineage, move, moved_to FROM moved")).first()
    return Closure(*row) if row else None


def require_open(session: Session, database: Database) -> None:
    if (closure := read_closure(session)) is None:
        return
    if closure.moved_to is None:
        raise UsageError(
            _(
                "the move into {name} was interrupted; put the former database_url back, "
                "and run `pressrelay move-database` again",
                name=database.name,
            )
        )
    raise UsageError(
        _(
            "{name} has moved to {other}; set database_url to that. "
            "A relay on the old copy would repeat what the new one sends",
            name=database.name,
            other=closure.moved_to,
        )
    )


def close(session: Session, database: Database, tables: Iterable[str], closure: Closure) -> None:
    reopen(session, database)
    run = session.connection().exec_driver_sql
    run("CREATE TABLE moved (lineage TEXT NOT NULL, move TEXT NOT NULL, moved_to TEXT)")
    session.execute(
        text("INSERT INTO moved VALUES (:lineage, :move, :moved_to)"), closure._asdict()
    )
    if database.is_sqlite:
        for table in tables:
            for write in ("insert", "update", "delete"):
                run(
                    f"CREATE TRIGGER moved_{table}_{write} BEFORE {write} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}') FROM moved; END"
                )
    else:
        run(_REFUSE)
        for table in tables:
            run(
                f"CREATE TRIGGER moved BEFORE INSERT OR UPDATE OR DELETE ON {table} "
                "EXECUTE FUNCTION refuse_if_moved()"
            )


def reopen(session: Session, database: Database) -> None:
    run = session.connection().exec_driver_sql
    if database.is_sqlite:
        for name in run(_SQLITE_TRIGGERS).scalars().all():
            run(f"DROP TRIGGER {name}")
    else:
        run("DROP FUNCTION IF EXISTS refuse_if_moved CASCADE")
    run("DROP TABLE IF EXISTS moved")

"""The highest id that a table has given out, which may be that of a deleted row."""

from sqlalchemy import Table, func, inspect, select, text

from shared.store.database import Database, Session

_SEQUENCE = "CAST(pg_get_serial_sequence(:table, 'id') AS regclass)"
_DEFINITIONS = text(
    "SELECT sql FROM sqlite_master WHERE tbl_name = :table AND sql IS NOT NULL "
    "AND type IN ('table', 'index') ORDER BY type DESC"
)


def highest_id(session: Session, table: Table) -> int:
    return session.scalar(select(func.max(table.c.id))) or 0


def last_id(session: Session, database: Database, table: Table) -> int:
    if not database.is_sqlite:
        query = f"SELECT pg_sequence_last_value({_SEQUENCE})"
    elif inspect(session.connection()).has_table("sqlite_sequence"):
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        return highest_id(session, table)
    return max(session.scalar(text(query), {"table": table.name}) or 0, highest_id(session, table))


def count_on_from(session: Session, database: Database, table: Table, last: int) -> None:
    """For a table that is still empty."""
    values = {"table": table.name, "last": last}
    if not database.is_sqlite:
        session.execute(text(f"SELECT setval({_SEQUENCE}, :last)"), values)
        return
    # Without AUTOINCREMENT, SQLite counts on from the highest id that is left.
    definition, *indexes = session.scalars(_DEFINITIONS, values).all()
    run = session.connection().exec_driver_sql
    run(f"DROP TABLE {table.name}")
    run(definition.replace("PRIMARY KEY (id)", "PRIMARY KEY (id AUTOINCREMENT)"))
    for index in indexes:
        run(index)
    session.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)

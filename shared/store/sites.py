"""Every site has a row, to which all other tables refer. One UPDATE of it renames the site."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, ForeignKey, Insert, text
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.tables import RowId, Table

# Looks first, since a conflict uses up an id.
_ADD_SITE = text("""
    INSERT INTO sites (name) SELECT CAST(:name AS text)
    WHERE NOT EXISTS (SELECT 1 FROM sites WHERE name = :name) ON CONFLICT DO NOTHING
""")


class Site(Table):
    """Never lock it: on PostgreSQL, that stops every insert that refers to it."""

    __tablename__ = "sites"

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    """As in the settings. It is empty for the unread updates that belong to no site."""


def site_column(**options: Any) -> Mapped[str]:
    key = ForeignKey(Site.name, onupdate="CASCADE")
    return mapped_column(key, info={"names_site": True}, **options)


def add_new_sites(
    connection: Connection,
    statement: object,
    rows: Sequence[Mapping[str, Any]],
    row: Mapping[str, Any],
    _options: object,
) -> None:
    """Runs before each statement, so that a site gets its row with the first that names it."""
    if isinstance(statement, Insert):
        columns = [column.key for column in statement.table.c if "names_site" in column.info]
        for name in sorted({values[key] for values in rows or [row] for key in columns}):
            connection.execute(_ADD_SITE, {"name": name})

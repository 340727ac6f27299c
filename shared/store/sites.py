"""Every site has a row, to which all other tables refer. One UPDATE of it renames the site."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any
from zlib import crc32

from sqlalchemy import Connection, ForeignKey, Insert, text
from sqlalchemy.orm import Mapped, mapped_column, validates

from shared.store.tables import Json, RowId, Table, Words
from shared.wordpress.homes import Homes, address_key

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
    url: Mapped[str | None]
    """The settings' url, once that is known to lead to this site."""
    home: Mapped[str | None] = mapped_column(Words)
    """The address that the site gives as its own."""
    files_home: Mapped[str | None] = mapped_column(Words)
    former_homes: Mapped[list[str] | None] = mapped_column(Json)
    landmarks: Mapped[Any] = mapped_column(Json, nullable=True)
    """The traits of its oldest articles, by id. None until it has been asked for them."""
    known_since: Mapped[float | None]
    """When it was first asked."""
    checked_at: Mapped[float | None]
    url_digest: Mapped[int | None] = mapped_column(index=True)
    home_digest: Mapped[int | None] = mapped_column(index=True)
    """These find the rows that may share an address. An older row has none until it is checked."""

    @validates("url", "home")
    def _note_digests(self, column: str, address: str | None) -> str | None:
        addresses = {"url": self.url, "home": self.home} | {column: address}
        self.url_digest, self.home_digest = map(address_digest, addresses.values())
        return address

    @property
    def homes(self) -> Homes:
        return Homes(self.home, tuple(self.former_homes or ()), self.files_home)


def address_digest(address: str | None) -> int | None:
    return crc32(address_key(address).encode(errors="replace")) if address else None


def site_column(*, may_be_new: bool = True, **options: Any) -> Mapped[str]:
    """A row that always follows another of its site need not look for the site's row."""
    key = ForeignKey(Site.name, onupdate="CASCADE")
    return mapped_column(key, info={"adds_site": may_be_new}, **options)


def add_new_sites(
    connection: Connection,
    statement: object,
    rows: Sequence[Mapping[str, Any]],
    row: Mapping[str, Any],
    _options: object,
) -> None:
    """Runs before each statement, so that a site gets its row with the first that names it."""
    if isinstance(statement, Insert):
        columns = [column.key for column in statement.table.c if column.info.get("adds_site")]
        add_sites(connection, {values[key] for values in rows or [row] for key in columns})


def add_sites(connection: Connection, names: Collection[str]) -> None:
    """Those that have no row yet."""
    if names:
        connection.execute(_ADD_SITE, [{"name": name} for name in sorted(names)])

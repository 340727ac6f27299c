"""The tables that decide whether an arriving message may go on."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.tables import Table


class ChatName(Table):
    """The Telegram chat that first had a @name of the settings. A row never changes."""

    __tablename__ = "chat_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    """In lower case, with its @."""
    chat_id: Mapped[int]


class AlbumWait(Table):
    """A staged album that waits for ingest to catch up. Its due time is the longest it waits.

    Whoever changes a row locks its publication first.
    """

    __tablename__ = "album_waits"

    publication_id: Mapped[int] = mapped_column(ForeignKey("publications.id"), primary_key=True)
    quiet_until: Mapped[float]

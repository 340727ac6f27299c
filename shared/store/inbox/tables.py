"""The tables of the messages that have arrived, and of what may hold them back."""

from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.tables import Json, Table, Words, partial_index
from shared.telegram.export.files import objects_in

STUB_VERSION = [0, 0, 0, 0]


class Deletion(StrEnum):
    """What a post or a crosspost makes of a message that is gone from its chat."""

    HELD = "held"
    GONE = "gone"
    KEPT = "kept"


class Part(Table):
    """The newest known version of one message. Whoever changes it locks its chat first."""

    __tablename__ = "parts"
    __table_args__ = (
        partial_index(
            "parts_by_album", "chat_id", "media_group_id", where="media_group_id IS NOT NULL"
        ),
        partial_index("parts_missing", "chat_id", where="missing_at IS NOT NULL"),
        partial_index("parts_by_forward_key", "forward_key", where="forward_key IS NOT NULL"),
        partial_index(
            "parts_by_content_digest", "content_digest", where="content_digest IS NOT NULL"
        ),
    )

    chat_id: Mapped[int] = mapped_column(primary_key=True)
    message_id: Mapped[int] = mapped_column(primary_key=True)
    media_group_id: Mapped[str | None] = mapped_column(Words)
    bot_id: Mapped[int | None]
    """The bot that saw it, whose own its file ids are. None stands for the default account."""
    file_ids: Mapped[Any] = mapped_column(Json, nullable=True)
    """If several bots saw it: each one's file ids, by bot and `file_unique_id`."""
    version: Mapped[list[int]] = mapped_column(Json)
    """As `Arrival.version` gives it."""
    revision: Mapped[int] = mapped_column(default=0)
    """Rises with each change that readers could see."""
    forward_key: Mapped[str | None]
    content_digest: Mapped[str | None]
    """Both are as `shared.telegram.forwards` gives them. A stub's key is a `place_digest`."""
    missing_at: Mapped[float | None]
    """When the reader first found it empty, if it has not been found since."""
    has_words: Mapped[bool]
    weight: Mapped[int]
    payload: Mapped[dict[str, Any]] = mapped_column(Json)
    """The message, in the Bot API's shape."""

    def note_file_ids(self, bot_id: int | None, payload: dict[str, Any]) -> None:
        files = (found for found in objects_in(payload) if found.get("file_id"))
        if bot_id and (ids := {file.get("file_unique_id"): file["file_id"] for file in files}):
            self.file_ids = (self.file_ids or {}) | {str(bot_id): ids}

    def way_to_file(self, file_id: str, bot_id: int | None) -> tuple[int | None, str] | None:
        """A bot, this one if it saw the file too, and its id for it. None if it is not here."""
        for found in objects_in(self.payload):
            if found.get("file_id") == file_id:
                own = (self.file_ids or {}).get(str(bot_id), {}).get(found.get("file_unique_id"))
                return (bot_id, own) if own else (self.bot_id, file_id)
        return None

    @property
    def is_live(self) -> bool:
        return bool(self.version[0])

    @property
    def changed_at(self) -> int:
        return self.version[1]

    @property
    def is_stub(self) -> bool:
        """Only its id is known, from a post's mark."""
        return self.version == STUB_VERSION

    @property
    def is_edit(self) -> bool:
        return bool(self.version[2])


class ChatName(Table):
    """The Telegram chat that first had a @name of the settings. A row never changes."""

    __tablename__ = "chat_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    """In lower case, with its @."""
    chat_id: Mapped[int] = mapped_column(index=True)


class AlbumWait(Table):
    """A staged album that waits for ingest to catch up. Its due time is the longest it waits.

    Whoever changes a row locks its publication first.
    """

    __tablename__ = "album_waits"

    publication_id: Mapped[int] = mapped_column(ForeignKey("publications.id"), primary_key=True)
    quiet_until: Mapped[float]

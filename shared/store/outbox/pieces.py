"""A delivery's messages. A deleted one stays: an export may hold a copy, not to be mirrored."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from shared.destinations.messages import Receipt
from shared.destinations.whole import SentFile
from shared.store.tables import Json, RowId, Stateful, Table, Words

UNSURE = "?"
"""A piece's `url` or `cover`, when it may be another than its document's."""

_TRACES = (
    *("account", "chat_id", "link", "text_digest", "is_last"),
    *("version", "url", "cover", "has_cover", "files", "lost"),
)


class PieceState(StrEnum):
    UNANSWERED = "unanswered"
    """Its request is under way, or the answer was lost."""
    SENT = "sent"
    ASSUMED = "assumed"
    """A person says that it arrived, so it has no receipt."""
    DELETED = "deleted"


@dataclass(frozen=True)
class LostSend:
    """A request whose answer never came, as its message would be known."""

    at: float
    link: str | None
    digest: str | None
    files: list[list[str | None]]
    """For each of a crosspost's, its key and the service's name for it."""


class StoredReceipt(Table):
    __tablename__ = "receipts"

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    piece_id: Mapped[int] = mapped_column(BigInteger, ForeignKey("pieces.id"), index=True)
    message_id: Mapped[str] = mapped_column(Words, index=True)
    url: Mapped[str | None] = mapped_column(Words)

    piece: Mapped["Piece"] = relationship(viewonly=True)


class PastMessage(Table):
    """A message of ours that no delivery stands for. It must still never be mirrored."""

    __tablename__ = "past_messages"
    __table_args__ = (Index(None, "chat_id", "message_id"),)

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    messenger: Mapped[str]
    chat_id: Mapped[str]
    """Or the chat's @name, where format 1 kept no id."""
    message_id: Mapped[str | None] = mapped_column(Words)
    """None if the answer never came."""
    text_digest: Mapped[str | None]


class Piece(Stateful):
    """One send of a document. It has a row from just before its request."""

    __tablename__ = "pieces"
    __table_args__ = (
        UniqueConstraint("delivery_id", "generation", "position"),
        Index(None, "chat_id", "state"),
    )
    transitions: ClassVar = {
        PieceState.UNANSWERED: (PieceState.SENT, PieceState.ASSUMED),
        PieceState.ASSUMED: (PieceState.SENT,),
        PieceState.SENT: (PieceState.DELETED,),
        PieceState.DELETED: (),
    }

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    delivery_id: Mapped[int] = mapped_column(BigInteger, ForeignKey("announcements.id"))
    generation: Mapped[int]
    position: Mapped[int]
    key: Mapped[str]
    """By which a service may recognise a repeat."""
    account: Mapped[str | None]
    """The login that sent it."""
    messenger: Mapped[str]
    chat_id: Mapped[str]

    link: Mapped[str | None] = mapped_column(Words)
    """The address in the message, by which it is found in its channel."""
    text_digest: Mapped[str | None]
    """Of the message's text, by which the mirror knows it without its id."""
    version: Mapped[str | None]
    """Of the document that it shows. Empty while that is unknown."""
    url: Mapped[str | None] = mapped_column(Words)
    """The document's address, when this was last written. None if that was not recorded."""
    cover: Mapped[str | None] = mapped_column(Words)
    """The same for the key of the document's cover, even if it was left out. Empty: it had none."""
    has_cover: Mapped[bool]
    """It shows a file."""
    files: Mapped[Any] = mapped_column(Json, nullable=True)
    """A crosspost's `SentFile`s. Its `url` stands for its buttons, and its `cover` for these."""
    lost: Mapped[Any] = mapped_column(Json, nullable=True)
    """The `LostSend`s that it was sent again after, and whose messages have not been seen."""
    is_to_update: Mapped[bool] = mapped_column(default=False)
    """A person has asked for it to be written anew."""
    is_last: Mapped[bool]
    """When it was sent, the document needed no further one."""
    body: Mapped[Any] = mapped_column(Json, nullable=True)
    """Its request, kept for a repeat."""
    reason: Mapped[str | None] = mapped_column(Words)
    """Why it is uncertain."""

    receipts: Mapped[list[StoredReceipt]] = relationship(lazy="joined", order_by=StoredReceipt.id)

    @property
    def remote_messages(self) -> list[Receipt]:
        return [Receipt(self.chat_id, row.message_id, row.url) for row in self.receipts]

    @property
    def sent_files(self) -> list[SentFile]:
        return [SentFile(**file) for file in self.files or ()]

    @property
    def lost_sends(self) -> list[LostSend]:
        return [LostSend(**send) for send in self.lost or ()]

    def as_lost(self, at: float) -> LostSend:
        files = [[file.key, file.upload] for file in self.sent_files if file.kind]
        return LostSend(at, self.link, self.text_digest, files)

    def note_send(self, send: LostSend) -> None:
        self.lost = [*(self.lost or ()), asdict(send)]

    def forget_send(self, send: LostSend) -> None:
        self.lost = [other for other in self.lost or () if other != asdict(send)] or None

    def restore(self, earlier: "Piece") -> None:
        """Describe it as it was before a request that provably changed nothing."""
        for name in _TRACES:
            setattr(self, name, getattr(earlier, name))

"""The table of the media ledger."""

from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.tables import RowId, Stateful, Words, partial_index

FOUND_FILE = "found:"
"""Begins the key of an adopted post's file, until that is matched to a message's."""


class UploadState(StrEnum):
    SENDING = "sending"
    UPLOADED = "uploaded"
    ATTACHED = "attached"
    LOST = "lost"
    """Looked for and not found. It may still land, as the twin of the one that was sent next."""
    DOOMED = "doomed"
    """Its delete may be under way, so it is never used again."""
    REVIEW = "review"
    """Its post does not show it, but only a person may delete it."""


_FOUND = {UploadState.UPLOADED, UploadState.ATTACHED, UploadState.REVIEW}


class Upload(Stateful):
    """The media ledger: a row is written before its file is sent."""

    # A file that a post may have named is never deleted.
    transitions = {
        UploadState.SENDING: _FOUND | {UploadState.LOST, UploadState.DOOMED},
        UploadState.LOST: _FOUND | {UploadState.DOOMED},
        **dict.fromkeys(_FOUND, _FOUND),
        UploadState.DOOMED: set(),
    }
    __tablename__ = "uploads"
    __table_args__ = (
        Index(None, "state", "created_at"),
        partial_index("uploads_without_parent", "publication_id", where="parent_id IS NULL"),
    )

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    publication_id: Mapped[int] = mapped_column(ForeignKey("publications.id"), index=True)
    file_key: Mapped[str] = mapped_column(Words)
    slug: Mapped[str]
    """Unique to this upload, and the stem of its file name."""
    parent_id: Mapped[int | None]
    """The post that it was offered to as a child. A person may have moved it since."""
    created_at: Mapped[float]
    attachment_id: Mapped[int | None]
    url: Mapped[str | None] = mapped_column(Words)
    large_url: Mapped[str | None] = mapped_column(Words)

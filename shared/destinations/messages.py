"""What passes between the outbox and a destination."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from shared.document.files import File, FileRef


@dataclass(frozen=True, kw_only=True)
class Limits:
    text_length: int
    """In UTF-16 units, as is a caption's."""
    caption_length: int
    counts_markup: bool = False
    tags: tuple[str, ...]
    """The HTML tags that a template may use."""
    interval_seconds: float
    """Between two messages in one channel."""
    dedupe_seconds: float = 0
    """For how long the service takes a send with a key that it has seen for the same send."""


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    """One message of a document."""

    html: str
    plain: str
    link: str
    """The document's address, as the message shows it."""
    cover: FileRef | None = None


@dataclass(frozen=True)
class Prepared:
    """A message that lacks only its request."""

    body: Mapping[str, Any]
    """JSON. With `dedupe_seconds` it is stored for a repeat, which has no `files`."""
    files: Mapping[str, File] = field(default_factory=dict)
    saved: Any = None
    """JSON that `prepare` gets back if the service puts the message off: its uploads."""


@dataclass(frozen=True)
class Receipt:
    chat_id: str
    message_id: str
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class FoundMessage:
    """A message as it is read from a channel."""

    receipt: Receipt
    sent_at: float
    text: str
    link: str | None
    """None unless it has an announcement's form, which no person can give a message."""
    button: str | None
    has_cover: bool

"""What rendering and publishing hand to each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class FileRef:
    """A file that the post shows if it can be had."""

    key: str
    """Telegram's `file_unique_id`, which stays the same across edits."""
    name: str
    """A file name whose extension WordPress accepts for this content, where there is one."""
    mime_type: str
    file_id: str = ""
    """Empty for a file of an export."""
    export_path: str | None = None
    """Where an export keeps the file; None if it was left out."""
    size: int | None = None
    title: str = ""
    alt_text: str = ""
    stand_in: "FileRef | None" = None
    """Uploaded only when the file itself cannot be: a video's thumbnail."""
    smaller: "tuple[FileRef, ...]" = ()
    """A photo's other sizes, largest first. One that the site takes is kept under this key."""
    longest_side: int | None = None
    """Shrink the picture to this before it is sent."""


@dataclass(frozen=True)
class Attachment:
    """A file in the site's media library."""

    id: int
    url: str
    large_url: str | None = None
    """The `large` copy of an image, when WordPress made one."""


@dataclass(frozen=True)
class Assets:
    """What the site holds for one post. Anything absent could not be had."""

    attachments: Mapping[str, Attachment] = field(default_factory=dict)
    """By `FileRef.key`."""
    tag_urls: Mapping[str, str] = field(default_factory=dict)
    """By `hashtag_key`."""
    post_urls: Mapping[int, str] = field(default_factory=dict)
    """Public posts that mirror other messages of the same chat, by message id."""


@dataclass(frozen=True)
class PostFields:
    """A post's text fields, ready to be sent to WordPress."""

    title: str
    content: str
    excerpt: str
    featured_media: int
    """An attachment id, or 0."""

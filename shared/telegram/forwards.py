"""Tells whether two messages are one: an original and its forward, or two forwards.

A live forward from a channel names its original. An exported one, or one from a person or a group,
names only the author, so its content must tell.
"""

from dataclasses import dataclass
from hashlib import sha256

from shared.telegram.messages import Message
from shared.telegram.objects import Peer


@dataclass(frozen=True)
class Original:
    """What a message says of the message that it is, or that it forwards."""

    place: tuple[int, int] | None
    """The chat and the message id."""
    author_id: int | None
    author_name: str
    date: int | None
    latest_date: int
    file_size: int | None

    @classmethod
    def of(cls, message: Message) -> "Original":
        chat, origin, size = message.chat, message.forward_origin, _file_size(message)
        if origin is None:
            author = message.sender_chat or message.sender or Peer(id=chat.id, title=chat.title)
            place = chat.id, message.message_id
            return cls(place, author.id, author.name, message.date, message.date, size)
        author = origin.chat or origin.sender_chat or origin.sender_user or Peer()
        name = author.name or origin.sender_user_name or ""
        return cls(forwarded_place(message), author.id, name, origin.date, message.date, size)

    def may_be(self, other: "Original") -> bool:
        """Given that their messages have one place, or one `content_digest`."""
        if self.place and other.place:
            return self.place == other.place
        if self.author_id and other.author_id:
            is_one_author = self.author_id == other.author_id
        else:
            is_one_author = self.author_name == other.author_name
        return (
            is_one_author
            and len({self.date, other.date} - {None}) < 2
            and len({self.file_size, other.file_size} - {None}) < 2
            and (self.date or other.date or 0) <= min(self.latest_date, other.latest_date)
        )


def forwarded_place(message: Message) -> tuple[int, int] | None:
    origin = message.forward_origin
    if origin and origin.chat and origin.chat.id and origin.message_id:
        return origin.chat.id, origin.message_id
    return None


def place_key(place: tuple[int, int]) -> str:
    return f"{place[0]}:{place[1]}"


def place_digest(place: tuple[int, int]) -> str:
    """Stands for an original in a post's mark, which must not name a private channel."""
    return f"p{sha256(place_key(place).encode()).hexdigest()[:16]}"


def forward_key(message: Message) -> str | None:
    """By which a forward is found: its original's place, or failing that its own content."""
    if message.forward_origin is None:
        return None
    place = forwarded_place(message)
    return place_key(place) if place else content_digest(message)


def content_digest(message: Message) -> str | None:
    """Of what a live copy and an exported one share. It is stored, so it must not change."""
    words = message.text or message.caption or (message.poll.question if message.poll else "")
    content = "".join(words.split()) or str(_file_size(message) or "")
    return sha256(content.encode(errors="replace")).hexdigest()[:16] if content else None


def _file_size(message: Message) -> int | None:
    files = (
        *message.photo,
        *(message.video, message.animation, message.video_note),
        *(message.audio, message.voice, message.document),
    )
    return max((file.file_size for file in files if file and file.file_size), default=None)

"""Writes a channel for a chaos run, and remembers how each of its posts must end up."""

from dataclasses import dataclass
from typing import NamedTuple

from tests.stand.telegram_updates import message_of

_SHUFFLE_DISTANCE = 30


class Mix(NamedTuple):
    kinds: tuple = (7, 2, 1)
    """The weights of texts, photos and albums."""
    edits: tuple = (7, 2, 1)
    """Of no edit, one and two."""
    repeats: float = 0.15


_USUAL = Mix()


@dataclass
class Expected:
    title: str
    """Each edit changes it, but not what stands before the comma."""
    words: str
    """Any other version's, and any other story's, differ from these only in their numbers."""
    pictures: list[bytes]
    message_ids: tuple[int, ...] = ()
    is_deleted: bool = False
    tags: tuple[str, ...] = ()


def write_channel(channel, telegram, dice, count, *, first=0, mix=_USUAL):
    """The updates, a little out of order and some of them twice, and what they must lead to."""
    expected, placed = [], []
    for number in range(first, first + count):
        post, updates = _publication(channel, telegram, dice, f"Story {number}", mix)
        expected.append(post)
        updates += [update for update in updates if dice.random() < mix.repeats]
        placed += [(number + dice.uniform(0, _SHUFFLE_DISTANCE), update) for update in updates]
    return [update for _, update in sorted(placed, key=lambda pair: pair[0])], expected


def _publication(channel, telegram, dice, title, mix):
    post = Expected("", "", [])

    def text(version):
        post.title, post.tags = f"{title}, take {version}", (f"topic{dice.randrange(20)}",)
        post.words = f"This is version {version} of {title}."
        return f"<b>{post.title}</b>\n{post.words} #{post.tags[0]}"

    (kind,) = dice.choices(["text", "photo", "album"], mix.kinds)
    if kind == "album":
        size = dice.randint(2, 4)
        captioned = dice.randrange(size)
        parts = channel.album(text(0), items=size, caption_at=captioned, queue=False)
    else:
        captioned = 0
        parts = [(channel.post if kind == "text" else channel.photo)(text(0), queue=False)]
    updates = list(parts)
    (edits,) = dice.choices([0, 1, 2], mix.edits)
    for version in range(1, edits + 1):
        swap = channel.attachment("photo") if kind != "text" and dice.random() < 0.4 else {}
        parts[captioned] = channel.edit(parts[captioned], text(version), queue=False, **swap)
        updates.append(parts[captioned])
    post.pictures = [telegram.file_of(p).read_bytes() for p in parts if "photo" in message_of(p)]
    post.message_ids = tuple(message_of(part)["message_id"] for part in parts)
    return post, updates

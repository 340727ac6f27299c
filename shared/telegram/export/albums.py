"""Infers albums, which an export does not mark. In doubt, messages stay apart."""

from collections.abc import Sequence

from shared.telegram.export.messages import Converted
from shared.telegram.messages import Message

MOST_ALBUM_ITEMS = 10


def continues_album(album: Sequence[Converted], item: Converted) -> bool:
    first, last, message = album[0].arrival.message, album[-1].arrival.message, item.arrival.message
    kind = _album_kind(message)
    if kind is None or kind != _album_kind(first) or len(album) >= MOST_ALBUM_ITEMS:
        return False
    # Telegram puts the caption of a group of files under the last.
    is_complete = kind != "visual" and len(album) > 1 and last.has_words
    has_caption = any(earlier.arrival.message.has_words for earlier in album)
    return (
        message.message_id == last.message_id + 1
        and 0 <= message.date - last.date <= 1
        and item.sender == album[0].sender
        and message.reply_to_message in (None, first.reply_to_message)
        and not (is_complete or (has_caption and message.has_words))
        and not (message.reply_markup or last.reply_markup)
    )


def _album_kind(message: Message) -> str | None:
    """Telegram groups photos with videos, and tracks and documents only with their like."""
    if message.photo or message.video:
        return "visual"
    return "audio" if message.audio else "document" if message.document else None

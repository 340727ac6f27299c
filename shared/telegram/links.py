"""The addresses of Telegram's chats and messages."""

import re
from collections.abc import Iterable

from shared.telegram.objects import Chat

_CHANNEL_ID_BASE = 10**12
_POST = re.compile(
    r"(?i)https?://(?:www\.)?(?:t\.me|telegram\.me|telegram\.dog)/(?:s/)?(c/\d+|\w+)/"
    r"([0-9]{1,18})/?(?:\?(?!.*comment=).*)?"
)
_PASTED = re.compile(
    r"(?i)(?:https?://)?(?:www\.)?(?:t\.me|telegram\.me|telegram\.dog)/(?:s/)?"
    r"(?:c/(?P<id>[0-9]{1,15})|(?P<name>\w+))/(?:[0-9]+/)?(?P<message>[0-9]{1,18})/?(?:[?#].*)?"
)
_PAST_ALL = 999_999_999


def bot_api_id(channel_id: int) -> int:
    return -(_CHANNEL_ID_BASE + channel_id)


def channel_id_of(chat_id: int) -> int | None:
    """MTProto's id of a channel or a supergroup. Other chats have none."""
    return -chat_id - _CHANNEL_ID_BASE if chat_id < -_CHANNEL_ID_BASE else None


def profile_url(username: str | None) -> str | None:
    name = (username or "").removeprefix("@")
    return f"https://t.me/{name}" if re.fullmatch(r"\w{1,64}", name, re.ASCII) else None


def message_url(chat_id: int, username: str | None, message_id: int) -> str:
    """A message's address. Without a username it opens only for the chat's members."""
    chat = username or f"c/{abs(chat_id) % _CHANNEL_ID_BASE}"
    return f"https://t.me/{chat}/{message_id}"


def chat_url(chat_id: int, username: str | None) -> str | None:
    """A private channel has no address but its messages', and one past them opens its end."""
    is_channel = chat_id < -_CHANNEL_ID_BASE
    return profile_url(username) or (message_url(chat_id, None, _PAST_ALL) if is_channel else None)


def linked_message(text: str) -> tuple[int | str, int] | None:
    """The chat, as an id or a name in lower case, and the message that a pasted link leads to."""
    if not (link := _PASTED.fullmatch(text)):
        return None
    return bot_api_id(int(link["id"])) if link["id"] else link["name"].lower(), int(link["message"])


def post_url(chat: Chat, message_id: int) -> str:
    return message_url(chat.id, chat.username if profile_url(chat.username) else None, message_id)


def own_posts(urls: Iterable[str], chat: Chat) -> dict[str, int]:
    """Those of the addresses that name a message of this chat, with that message's id."""
    homes = {message_url(chat.id, name, 0).lower() for name in (chat.username, None)}
    return {
        url: int(post[2])
        for url in urls
        if (post := _POST.fullmatch(url)) and f"https://t.me/{post[1].lower()}/0" in homes
    }

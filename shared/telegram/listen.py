"""The chats that a bot has heard from, read without taking an update away."""

from collections.abc import Iterator, Mapping
from typing import Any

from shared.core.checks import CHECK_SECONDS, LISTEN_SECONDS, CheckFailedError, FoundChat
from shared.core.errors import RemoteError
from shared.core.language import _
from shared.telegram.checks import Bot, chat_named

BY_LINK = _("Give the link to any post of the channel instead (Copy Link in the post's menu).")
_MOST_UPDATES = 100


def heard_chats(bot: Bot) -> Iterator[FoundChat]:
    # An offset would confirm updates, and allowed_updates would outlast this call.
    params = {"timeout": LISTEN_SECONDS, "limit": _MOST_UPDATES}
    try:
        updates = bot.client.call("getUpdates", params, timeout=LISTEN_SECONDS + CHECK_SECONDS)
    except RemoteError as error:
        if error.status != 409:
            raise
        text = _("another program is using this bot, so listening has stopped")
        raise CheckFailedError(text, BY_LINK) from None
    for update in reversed(updates):
        if chat := _chat_in(update):
            yield chat_named(chat)
    if len(updates) >= _MOST_UPDATES:
        raise CheckFailedError(_("too many older updates are waiting to see past them"), BY_LINK)


def _chat_in(update: Mapping[str, Any]) -> Any:
    if change := update.get("my_chat_member"):
        is_in = change["new_chat_member"]["status"] not in ("left", "kicked")
        return change["chat"] if is_in and change["chat"]["type"] != "private" else None
    message = update.get("channel_post") or update.get("message")
    if message and message["chat"]["type"] == "private":
        return message.get("forward_origin", {}).get("chat")
    return message and message["chat"]

"""Finds a chat's id in what the bot hears."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from shared.core.checks import CHECK_SECONDS, CheckFailedError, FoundChat
from shared.core.errors import RemoteError
from shared.destinations.max.checks import MaxBot
from shared.telegram.checks import Bot, chat_named, webhook_host
from worker.setup.terminal import confirm, tell

FIND = "find"
"""The answer that asks for this."""

_LISTEN_SECONDS = 300
_POLL_SECONDS = 5
_PAUSE_SECONDS = 1
_MOST_UPDATES = 100
_BY_LINK = "Give the link to any post of the channel instead (Copy Link in the post's menu)."


def find_telegram_chat(bot: Bot) -> int:
    webhook = bot.client.call("getWebhookInfo")
    if webhook.get("url"):
        text = f"the bot's updates go to a webhook at {webhook_host(webhook)}, which is left alone"
        raise CheckFailedError(text, _BY_LINK)
    # Whoever polled last chose the kinds of update, and a relay asks for messages alone.
    kinds = webhook.get("allowed_updates")
    tell(
        ("A program has used this bot before. " if kinds else "")
        + "Listening takes no update away, but it interrupts any relay or program that is "
        "polling with this bot now."
    )
    if not confirm("Listen?", default=not kinds):
        raise CheckFailedError("the channel is not known yet", _BY_LINK)
    first_way = (
        f"Add {bot.name} to the channel as an administrator. If it is there already, post something"
        if not kinds or "my_chat_member" in kinds
        else f"With {bot.name} an administrator of the channel, post something there"
    )
    tell(f"{first_way}, or forward one of the channel's posts to the bot.")
    return _choose_from_heard(lambda: _telegram_chats(bot), _BY_LINK)


def find_max_chat(bot: MaxBot) -> int:
    tell(
        f"Add {bot.name} to the channel as an administrator. If it is there already, post "
        "something. Listening takes no update away from another program that uses this bot."
    )
    return _choose_from_heard(lambda: _max_chats(bot), "Remove the bot and add it again.")


def _choose_from_heard(hear: Callable[[], Iterator[FoundChat]], otherwise: str) -> int:
    """Offers each chat once. Anyone can add a bot to a chat, so none is taken unasked."""
    tell("Waiting; Ctrl-C goes back to the question.")
    offered = set()
    deadline = time.monotonic() + _LISTEN_SECONDS
    with suppress(KeyboardInterrupt):
        while time.monotonic() < deadline:
            for chat in hear():
                if chat.id not in offered and confirm(f"Use {chat}?", default=True):
                    return chat.id
                offered.add(chat.id)
            time.sleep(_PAUSE_SECONDS)
    raise CheckFailedError("the channel was not heard from", otherwise)


def _telegram_chats(bot: Bot) -> Iterator[FoundChat]:
    # An offset would confirm updates, and allowed_updates would outlast this call.
    params = {"timeout": _POLL_SECONDS, "limit": _MOST_UPDATES}
    try:
        updates = bot.client.call("getUpdates", params, timeout=_POLL_SECONDS + CHECK_SECONDS)
    except RemoteError as error:
        if error.status != 409:
            raise
        text = "another program is using this bot, so listening has stopped"
        raise CheckFailedError(text, _BY_LINK) from None
    for update in reversed(updates):
        if chat := _chat_in(update):
            yield chat_named(chat)
    if len(updates) >= _MOST_UPDATES:
        raise CheckFailedError("too many older updates are waiting to see past them", _BY_LINK)


def _chat_in(update: Mapping[str, Any]) -> Any:
    if change := update.get("my_chat_member"):
        is_in = change["new_chat_member"]["status"] not in ("left", "kicked")
        return change["chat"] if is_in and change["chat"]["type"] != "private" else None
    message = update.get("channel_post") or update.get("message")
    if message and message["chat"]["type"] == "private":
        return message.get("forward_origin", {}).get("chat")
    return message and message["chat"]


def _max_chats(bot: MaxBot) -> Iterator[FoundChat]:
    # Without a marker MAX gives its latest update, and counts none as taken.
    try:
        updates = bot.client.call("GET", "/updates", {"timeout": _POLL_SECONDS})["updates"]
    except RemoteError as error:
        hint = "A bot with a webhook cannot listen. The program behind the webhook sees the id."
        raise CheckFailedError(str(error), hint) from None
    for update in updates:
        chat = update.get("chat_id") or update.get("message", {}).get("recipient", {}).get(
            "chat_id"
        )
        # The bot may have left that chat since.
        with suppress(RemoteError):
            if chat and (info := bot.client.call("GET", f"/chats/{chat}")).get("type") != "dialog":
                yield FoundChat(chat, info.get("title") or "")

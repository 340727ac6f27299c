"""Finds a chat's id in what the bot hears."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from shared.core.checks import CheckFailedError, FoundChat
from shared.destinations.max.checks import MaxBot, heard_chats
from shared.telegram import listen
from shared.telegram.checks import Bot, webhook_host
from worker.setup.terminal import confirm, tell

FIND = "find"
"""The answer that asks for this."""

_LISTEN_SECONDS = 300
_PAUSE_SECONDS = 1


def find_telegram_chat(bot: Bot) -> int:
    webhook = bot.client.call("getWebhookInfo")
    if webhook.get("url"):
        text = f"the bot's updates go to a webhook at {webhook_host(webhook)}, which is left alone"
        raise CheckFailedError(text, listen.BY_LINK)
    # Whoever polled last chose the kinds of update, and a relay asks for messages alone.
    kinds = webhook.get("allowed_updates")
    tell(
        ("A program has used this bot before. " if kinds else "")
        + "Listening takes no update away, but it interrupts any relay or program that is "
        "polling with this bot now."
    )
    if not confirm("Listen?", default=not kinds):
        raise CheckFailedError("the channel is not known yet", listen.BY_LINK)
    first_way = (
        f"Add {bot.name} to the channel as an administrator. If it is there already, post something"
        if not kinds or "my_chat_member" in kinds
        else f"With {bot.name} an administrator of the channel, post something there"
    )
    tell(f"{first_way}, or forward one of the channel's posts to the bot.")
    return _choose_from_heard(lambda: listen.heard_chats(bot), listen.BY_LINK)


def find_max_chat(bot: MaxBot) -> int:
    tell(
        f"Add {bot.name} to the channel as an administrator. If it is there already, post "
        "something. Listening takes no update away from another program that uses this bot."
    )
    return _choose_from_heard(lambda: heard_chats(bot), "Remove the bot and add it again.")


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

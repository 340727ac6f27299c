"""Whether the Telegram bot works, may do its job in each chat, and gets its updates."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from shared.core.checks import CheckFailedError, CheckResult, FoundChat, UnreachableError, note, ok
from shared.core.errors import RemoteError
from shared.core.reasons import ReasonCode
from shared.telegram.client import TELEGRAM, TelegramClient


class Purpose(StrEnum):
    MIRROR = "mirror"
    ANNOUNCE = "announce in"
    ALERT = "send alerts to"


@dataclass(frozen=True)
class Bot:
    client: TelegramClient
    id: int
    name: str
    reads_groups: bool

    @property
    def check_result(self) -> CheckResult:
        return ok(f"the token is that of {self.name}")

    def check(self, purpose: Purpose, chat: int | str) -> CheckResult:
        return chat_result(check_chat(self, chat, purpose), purpose)


def chat_named(chat: Mapping[str, Any]) -> FoundChat:
    return FoundChat(chat["id"], chat.get("title") or chat.get("first_name") or "")


def look_up(client: TelegramClient, name: str) -> FoundChat:
    found = client.call("getChat", {"chat_id": name})
    if not (isinstance(found, dict) and isinstance(found.get("id"), int)):
        message = f"Telegram answered with something other than the chat {name}"
        raise RemoteError(message, ReasonCode.SERVER_ERROR, service=TELEGRAM)
    return chat_named(found)


def identify_bot(client: TelegramClient) -> Bot:
    try:
        me = client.call("getMe")
    except RemoteError as error:
        if error.status == 401:
            raise CheckFailedError(
                "Telegram does not know this token",
                "It is mistyped or revoked: copy it again from @BotFather, /mybots > API Token.",
            ) from None
        raise UnreachableError(
            str(error),
            "Telegram may be blocked on this network: set telegram.proxy_url (init: --proxy-url).",
            "If a proxy or telegram.api_url is set, see that it is right and running.",
        ) from None
    return Bot(client, me["id"], f"@{me['username']}", bool(me.get("can_read_all_group_messages")))


def check_chat(bot: Bot, chat: int | str, purpose: Purpose) -> FoundChat:
    info = _describe(bot, chat, purpose)
    found = chat_named(info)
    if info["type"] == "private":
        return found
    member = _membership(bot, found.id)
    is_admin = member["status"] in ("administrator", "creator")
    if info["type"] == "channel":
        _check_channel(bot, found, purpose, is_admin, bool(member.get("can_post_messages")))
    elif member["status"] in ("left", "kicked") or member.get("is_member") is False:
        raise CheckFailedError(f"{bot.name} is not in {found}", "Add it to the group.")
    elif purpose is Purpose.MIRROR and not (is_admin or bot.reads_groups):
        raise CheckFailedError(
            f"{bot.name} does not see the messages of {found}",
            "In a group a bot sees only commands: make it an administrator.",
        )
    elif purpose is not Purpose.MIRROR and not is_admin:
        rights = member if member["status"] == "restricted" else info.get("permissions", {})
        if rights.get("can_send_messages") is False:
            raise CheckFailedError(
                f"{bot.name} may not post in {found}", "Make it an administrator of the group."
            )
    return found


def chat_result(found: FoundChat, purpose: Purpose) -> CheckResult:
    return ok(f"the bot can {purpose} {found}")


def check_polling(webhook: Mapping[str, Any]) -> CheckResult:
    """`webhook` is the result of getWebhookInfo."""
    if webhook.get("url"):
        raise CheckFailedError(
            f"the bot has a webhook at {webhook_host(webhook)}, so pressrelay cannot poll",
            "If another program uses this bot, make a new bot for pressrelay with @BotFather.",
            "If the webhook is a leftover, delete it: "
            "open https://api.telegram.org/bot<token>/deleteWebhook with your token in it.",
            "If it is meant for pressrelay, set telegram.webhook_secret and http.public_url.",
        )
    return ok("no webhook stands in the way of polling")


def check_webhook(
    webhook: Mapping[str, Any], wanted: str | None, *, is_running: bool
) -> CheckResult:
    """`wanted` is the address that the relay registers, or None if that is left to the user."""
    url = webhook.get("url")
    if wanted and url != wanted:
        text = f"Telegram does not deliver to {wanted}"
        text += f", but to {webhook_host(webhook)}" if url else ""
        if not is_running:
            return note(text, "The relay registers its webhook when it starts.")
        raise CheckFailedError(
            text,
            "The webhook is registered at the start: restart `run` or `ingest`, and read its log.",
            "Telegram takes only https:// on port 443, 80, 88 or 8443: check http.public_url.",
            "Another program may use this bot: give each its own.",
        )
    if not url:
        return note(
            "telegram.webhook_secret is set, so pressrelay does not poll, yet there is no webhook",
            "Unless another program forwards updates, set http.public_url or remove the secret.",
        )
    # Telegram keeps the last error long after it is over.
    if (waiting := webhook.get("pending_update_count")) and "last_error_message" in webhook:
        raise CheckFailedError(
            f"Telegram cannot deliver to the webhook ({waiting} waiting): "
            f"{webhook['last_error_message']}",
            "The relay may be stopped, or the reverse proxy may not lead to http.listen.",
            "A 403 means that the webhook has another secret: restart the relay to register it.",
        )
    if "channel_post" not in (webhook.get("allowed_updates") or ["channel_post"]):
        raise CheckFailedError(
            "the webhook is registered without channel posts",
            "Register it again with channel_post and edited_channel_post in allowed_updates.",
        )
    return ok(f"Telegram delivers to the webhook at {webhook_host(webhook)}")


def webhook_host(webhook: Mapping[str, Any]) -> str:
    """Programs keep their secrets in a webhook's path, so that is not shown."""
    return str(urlsplit(webhook["url"]).hostname)


def _describe(bot: Bot, chat: int | str, purpose: Purpose) -> Any:
    try:
        return bot.client.call("getChat", {"chat_id": chat})
    except RemoteError as error:
        if error.status not in (400, 403):
            raise
        hints = [
            f"The bot may not be there: add {bot.name} to the channel as an administrator.",
            "The name or id may be wrong. A channel's id starts with -100.",
        ]
        if isinstance(chat, int) and chat > 0 and purpose is Purpose.ALERT:
            hints = [f"A bot cannot write first: open {bot.name} in Telegram and press Start."]
        elif error.status == 403:
            del hints[1]
        elif isinstance(chat, str) and purpose is Purpose.ALERT:
            hints.insert(0, "A bot cannot find a person by @name: give the id, which is a number.")
        if isinstance(error.data, dict) and (moved := error.data.get("migrate_to_chat_id")):
            hints = [f"The group has a new id: use {moved}."]
        raise CheckFailedError(
            f"the bot cannot {purpose} {chat}: {error.service_code}", *hints
        ) from None


def _membership(bot: Bot, chat_id: int) -> Any:
    try:
        return bot.client.call("getChatMember", {"chat_id": chat_id, "user_id": bot.id})
    except RemoteError as error:
        # Anyone may look a public channel up, but only its administrators see its members.
        if error.status not in (400, 403):
            raise
        return {"status": "left"}


def _check_channel(
    bot: Bot, channel: FoundChat, purpose: Purpose, is_admin: bool, may_post: bool
) -> None:
    if not is_admin:
        right = "It needs no rights." if purpose is Purpose.MIRROR else 'Allow "Post messages".'
        raise CheckFailedError(
            f"{bot.name} is not an administrator of {channel}",
            f"Open the channel's Administrators and add {bot.name}. {right}",
        )
    if purpose is not Purpose.MIRROR and not may_post:
        raise CheckFailedError(
            f"{bot.name} may not post in {channel}",
            f'Open the channel\'s Administrators, choose {bot.name}, and allow "Post messages".',
        )

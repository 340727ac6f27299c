"""Asks Telegram now and then about trouble that would only look like a quiet channel."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from shared.core.errors import PressrelayError, RemoteError
from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.inbox.contact import note_contact
from shared.store.key_values import account_key, get_value, set_value
from shared.telegram.settings import SERVICE, TelegramSettings
from worker.engine.chat_names import chat_id_of
from worker.engine.relay import Relay
from worker.health.problem import check_interval

WEBHOOK_PROBLEM = "telegram.webhook_failure"
"""Why Telegram does not deliver to the webhook, as a reason code and in words, or None."""
REMOVED_FROM = "telegram.removed_from"
"""The mirrored chats that the bot is no longer in."""

_CHECKS_PER_WEBHOOK_PROBE = 4
_CHECKS_PER_MEMBERSHIP_PROBE = 20
_RECENT_ERROR_SECONDS = 3600


def receiving_bots(settings: Settings) -> dict[str | None, TelegramSettings]:
    """By account. For one without a token another program does the receiving."""
    bots = settings.accounts(SERVICE)
    return {name: bots[name] for name in settings.mirror_accounts if bots[name].token}


def probe_telegram(relay: Relay) -> None:
    for account, bot in receiving_bots(relay.settings).items():
        _probe_membership(relay, account, bot.bot_id)
        if bot.webhook_secret:
            _probe_webhook(relay, account)


def _probe_webhook(relay: Relay, account: str | None) -> None:
    """Whether Telegram has delivered all that it had."""
    key = account_key(WEBHOOK_PROBLEM, account)
    last, settings = get_value(relay.database, key), relay.settings
    pause = _CHECKS_PER_WEBHOOK_PROBE * check_interval(settings)
    if last and not last.value and abs(time.time() - last.set_at) < pause:
        return
    try:
        info = relay.client(SERVICE, account).call("getWebhookInfo")
        _require_delivery(info, settings.http.public_url)
    except PressrelayError as error:
        set_value(relay.database, key, (error.code, str(error)))
    else:
        note_contact(relay.database, account)
        set_value(relay.database, key, None)


def _probe_membership(relay: Relay, account: str | None, bot_id: int | None) -> None:
    key = account_key(REMOVED_FROM, account)
    last, settings = get_value(relay.database, key), relay.settings
    pause = _CHECKS_PER_MEMBERSHIP_PROBE * check_interval(settings)
    if last and abs(time.time() - last.set_at) < pause:
        return
    removed_from = last.value if last else []
    if last:
        chats = dict.fromkeys(route.chat for route in settings.mirror_accounts[account])
        # Trouble with Telegram as a whole is told elsewhere.
        with suppress(RemoteError):
            removed_from = [chat for chat in chats if _is_removed(relay, chat, account, bot_id)]
    set_value(relay.database, key, removed_from)


def _require_delivery(info: Mapping[str, Any], public_url: str | None) -> None:
    if public_url and not info.get("url", "").startswith(f"{public_url}/"):
        detail = "the bot's webhook does not lead to http.public_url; a restart registers it"
        raise PressrelayError(detail, ReasonCode.BAD_SETTINGS)
    # Telegram keeps the last error long after it is over.
    is_recent = time.time() - info.get("last_error_date", 0) < _RECENT_ERROR_SECONDS
    if info.get("pending_update_count") and is_recent:
        detail = f"it cannot deliver to the webhook: {info.get('last_error_message')}"
        raise PressrelayError(detail, ReasonCode.NO_CONNECTION)


def _is_removed(relay: Relay, chat: int | str, account: str | None, bot_id: int | None) -> bool:
    try:
        asked = {"chat_id": chat_id_of(relay, chat, SERVICE, account), "user_id": bot_id}
        member = relay.client(SERVICE, account).call("getChatMember", asked)
        return member.get("status") in ("left", "kicked")
    except RemoteError as error:
        # Only an administrator may ask about a channel's members, and only one gets its posts.
        if error.code is ReasonCode.SHUT_OUT:
            return True
        if error.status != 400:
            raise
    return False

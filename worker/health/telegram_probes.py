"""Asks Telegram now and then about trouble that would only look like a quiet channel."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from shared.core.errors import PressrelayError, RemoteError
from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.inbox.contact import note_contact
from shared.store.key_values import get_value, set_value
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


def receives_updates(settings: Settings) -> bool:
    """Without a token another program does the receiving."""
    return bool(settings.mirror and settings.telegram.token)


def probe_telegram(relay: Relay) -> None:
    if receives_updates(relay.settings):
        _probe_membership(relay)
        if relay.settings.telegram.webhook_secret:
            _probe_webhook(relay)


def _probe_webhook(relay: Relay) -> None:
    """Whether Telegram has delivered all that it had."""
    last, settings = get_value(relay.database, WEBHOOK_PROBLEM), relay.settings
    pause = _CHECKS_PER_WEBHOOK_PROBE * check_interval(settings)
    if last and not last.value and abs(time.time() - last.set_at) < pause:
        return
    try:
        _require_delivery(relay.telegram.call("getWebhookInfo"), settings.http.public_url)
    except PressrelayError as error:
        set_value(relay.database, WEBHOOK_PROBLEM, (error.code, str(error)))
    else:
        note_contact(relay.database)
        set_value(relay.database, WEBHOOK_PROBLEM, None)


def _probe_membership(relay: Relay) -> None:
    last, settings = get_value(relay.database, REMOVED_FROM), relay.settings
    pause = _CHECKS_PER_MEMBERSHIP_PROBE * check_interval(settings)
    if last and abs(time.time() - last.set_at) < pause:
        return
    removed_from = last.value if last else []
    if last and (token := settings.telegram.token):
        bot_id = int(token.get_secret_value().partition(":")[0])
        chats = dict.fromkeys(route.chat for route in settings.mirror)
        # Trouble with Telegram as a whole is told elsewhere.
        with suppress(RemoteError):
            removed_from = [chat for chat in chats if _is_removed(relay, chat, bot_id)]
    set_value(relay.database, REMOVED_FROM, removed_from)


def _require_delivery(info: Mapping[str, Any], public_url: str | None) -> None:
    if public_url and not info.get("url", "").startswith(f"{public_url}/"):
        detail = "the bot's webhook does not lead to http.public_url; a restart registers it"
        raise PressrelayError(detail, ReasonCode.BAD_SETTINGS)
    # Telegram keeps the last error long after it is over.
    is_recent = time.time() - info.get("last_error_date", 0) < _RECENT_ERROR_SECONDS
    if info.get("pending_update_count") and is_recent:
        detail = f"it cannot deliver to the webhook: {info.get('last_error_message')}"
        raise PressrelayError(detail, ReasonCode.NO_CONNECTION)


def _is_removed(relay: Relay, chat: int | str, bot_id: int) -> bool:
    try:
        asked = {"chat_id": chat_id_of(relay, chat), "user_id": bot_id}
        return relay.telegram.call("getChatMember", asked).get("status") in ("left", "kicked")
    except RemoteError as error:
        # Only an administrator may ask about a channel's members, and only one gets its posts.
        if error.code is ReasonCode.SHUT_OUT:
            return True
        if error.status != 400:
            raise
    return False

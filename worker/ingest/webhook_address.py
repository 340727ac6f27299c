"""Where an account's webhook is."""

from shared.core.hosts import with_ascii_host
from shared.settings.root import Settings
from shared.store.key_values import account_key, get_value
from worker.engine.relay import Relay

REGISTERED_WEBHOOK = "telegram.registered_webhook"
"""The address that this relay last gave Telegram."""
WEBHOOK_PATH = "/webhooks/telegram"


def webhook_path(account: str | None) -> str:
    return f"{WEBHOOK_PATH}/{account}" if account else WEBHOOK_PATH


def webhook_url(settings: Settings, account: str | None) -> str:
    return with_ascii_host(f"{settings.http.public_url}{webhook_path(account)}")


def registered_webhook(relay: Relay, account: str | None) -> str | None:
    stored = get_value(relay.database, account_key(REGISTERED_WEBHOOK, account))
    return stored.value if stored else None

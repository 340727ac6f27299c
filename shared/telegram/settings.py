"""The `[telegram]` table."""

from typing import Annotated, Self

from pydantic import SecretStr, model_validator

from shared.core.settings import (
    Account,
    Chat,
    Secret,
    WebAddress,
    account_table,
    service_url,
    shaped,
)

SERVICE = "telegram"
"""Its name in the settings and the database."""

BotToken = Annotated[
    Secret, shaped(r"\d+:[\w-]+", "must look like 123456:ABC, as @BotFather gives")
]
TelegramSecret = Annotated[
    Secret, shaped(r"[\w-]{1,256}", "must be 1 to 256 of A-Z, a-z, 0-9, _ and -")
]
ProxyUrl = Annotated[SecretStr, service_url("http", "https", "socks5", "socks5h")]


class TelegramSettings(Account):
    token: BotToken | None = None
    webhook_secret: TelegramSecret | None = None
    api_url: WebAddress = "https://api.telegram.org"
    proxy_url: ProxyUrl | None = None
    alert_chat: Chat | None = None
    _table: str = SERVICE

    @model_validator(mode="after")
    def _check_further_accounts(self) -> Self:
        for name, account in self.accounts.items():
            if account.alert_chat is not None:
                raise ValueError(f"accounts.{name}.alert_chat belongs in [telegram]")
            account._table = account_table(SERVICE, name)
        return self

    @property
    def table(self) -> str:
        """Where it stands in the settings."""
        return self._table

    @property
    def login(self) -> str:
        """The bot's id, which a new token keeps."""
        return self.token.get_secret_value().partition(":")[0] if self.token else ""

    @property
    def bot_id(self) -> int | None:
        return int(self.login) if self.token else None

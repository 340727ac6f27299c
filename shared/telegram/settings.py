"""The `[telegram]` table."""

from typing import Annotated

from pydantic import SecretStr

from shared.core.language import _
from shared.core.settings import Account, Chat, Secret, WebAddress, service_url, shaped

SERVICE = "telegram"
"""Its name in the settings and the database."""

BotToken = Annotated[
    Secret, shaped(r"\d+:[\w-]+", _("must look like 123456:ABC, as @BotFather gives"))
]
TelegramSecret = Annotated[
    Secret, shaped(r"[\w-]{1,256}", _("must be 1 to 256 of A-Z, a-z, 0-9, _ and -"))
]
ProxyUrl = Annotated[SecretStr, service_url("http", "https", "socks5", "socks5h")]


class TelegramSettings(Account):
    service = SERVICE

    token: BotToken | None = None
    webhook_secret: TelegramSecret | None = None
    api_url: WebAddress = "https://api.telegram.org"
    proxy_url: ProxyUrl | None = None
    alert_chat: Chat | None = None

    @property
    def login(self) -> str:
        """The bot's id, which a new token keeps."""
        return self.token.get_secret_value().partition(":")[0] if self.token else ""

    @property
    def bot_id(self) -> int | None:
        return int(self.login) if self.token else None

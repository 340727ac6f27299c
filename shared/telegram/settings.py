"""The `[telegram]` table."""

from typing import Annotated

from pydantic import SecretStr

from shared.core.settings import Chat, Secret, Section, WebAddress, service_url, shaped

BotToken = Annotated[
    Secret, shaped(r"\d+:[\w-]+", "must look like 123456:ABC, as @BotFather gives")
]
TelegramSecret = Annotated[
    Secret, shaped(r"[\w-]{1,256}", "must be 1 to 256 of A-Z, a-z, 0-9, _ and -")
]
ProxyUrl = Annotated[SecretStr, service_url("http", "https", "socks5", "socks5h")]


class TelegramSettings(Section):
    token: BotToken | None = None
    webhook_secret: TelegramSecret | None = None
    api_url: WebAddress = "https://api.telegram.org"
    proxy_url: ProxyUrl | None = None
    alert_chat: Chat | None = None

"""The `[telegram]` table."""

import re
from hashlib import sha256
from ipaddress import IPv4Address
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from shared.core.language import _
from shared.core.settings import (
    Account,
    Chat,
    Count,
    NearbyPath,
    Secret,
    Section,
    WebAddress,
    service_url,
    shaped,
)

SERVICE = "telegram"
"""Its name in the settings and the database."""

BotToken = Annotated[
    Secret, shaped(r"\d+:[\w-]+", _("must look like 123456:ABC, as @BotFather gives"))
]
TelegramSecret = Annotated[
    Secret, shaped(r"[\w-]{1,256}", _("must be 1 to 256 of A-Z, a-z, 0-9, _ and -"))
]
ProxyUrl = Annotated[SecretStr, service_url("http", "https", "socks5", "socks5h")]


ApiHash = Annotated[
    Secret, shaped(r"[0-9a-fA-F]{32}", _("must be 32 hex digits, as my.telegram.org gives"))
]
_PUBLIC_KEY = r"\s*-----BEGIN RSA PUBLIC KEY-----[\w\s+/=]+-----END RSA PUBLIC KEY-----\s*"


class ReaderSettings(Section):
    """A second bot, which reads over MTProto."""

    token: BotToken
    api_id: Annotated[Count, Field(lt=2**31)]
    api_hash: ApiHash
    server: str | None = None
    public_key_file: NearbyPath | None = None
    _public_key: str | None = None

    @field_validator("server")
    @classmethod
    def _is_address(cls, value: str) -> str:
        host, _colon, port = value.partition(":")
        try:
            if IPv4Address(host) and 0 < int(port) < 2**16:
                return value
        except ValueError:
            pass
        raise ValueError(_('must be an IPv4 address and a port, such as "192.0.2.7:443"'))

    @model_validator(mode="after")
    def _read_public_key(self) -> Self:
        if path := self.public_key_file:
            try:
                self._public_key = path.read_text("ascii", errors="replace")
            except OSError as error:
                problem = _("cannot read {path}: {cause}", path=path, cause=error.strerror)
                raise ValueError(problem) from None
            if not re.fullmatch(_PUBLIC_KEY, self._public_key, re.ASCII):
                raise ValueError(_("{path} must hold an RSA public key, as PKCS#1", path=path))
        return self

    @property
    def public_key(self) -> str | None:
        return self._public_key

    @property
    def address(self) -> tuple[str, int]:
        host, _colon, port = str(self.server).partition(":")
        return host, int(port)

    @property
    def bot_id(self) -> int:
        return int(self.token.get_secret_value().partition(":")[0])

    @property
    def login(self) -> str:
        """Changes with all that a session is made from, and is safe to store."""
        given = self.token.get_secret_value(), self.api_hash.get_secret_value()
        return sha256(repr((*given, self.api_id, self.server)).encode()).hexdigest()[:16]


class TelegramSettings(Account):
    service = SERVICE

    token: BotToken | None = None
    webhook_secret: TelegramSecret | None = None
    api_url: WebAddress = "https://api.telegram.org"
    proxy_url: ProxyUrl | None = None
    alert_chat: Chat | None = None
    reader: ReaderSettings | None = None

    @property
    def login(self) -> str:
        """The bot's id, which a new token keeps."""
        return self.token.get_secret_value().partition(":")[0] if self.token else ""

    @property
    def bot_id(self) -> int | None:
        return int(self.login) if self.token else None

"""The tables of the settings file, other than the routes."""

import re
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from shared.core.redaction import hide
from shared.core.settings import (
    Chat,
    Count,
    NearbyPath,
    Seconds,
    SecondsOrZero,
    Secret,
    Section,
    WebAddress,
)


def service_url(*schemes: str) -> AfterValidator:
    """Checks an address that may hold a password."""

    def check(value: SecretStr) -> SecretStr:
        url = value.get_secret_value().strip()
        if not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ValueError(f"must start with {' or '.join(f'{s}://' for s in schemes)}")
        try:
            address = urlsplit(url)
            _ = address.port
        except ValueError:
            # The library's text would quote the address, password included.
            raise ValueError("is not a valid address; percent-encode the password") from None
        if address.password:
            hide(f":{address.password}@")
        return SecretStr(url)

    return AfterValidator(check)


def _shaped(pattern: str, complaint: str) -> Callable[[SecretStr], SecretStr]:
    def check(value: SecretStr) -> SecretStr:
        if not re.fullmatch(pattern, value.get_secret_value(), re.ASCII):
            raise ValueError(complaint)
        return value

    return check


def trust_roots_in(path: Path, context: ssl.SSLContext) -> None:
    """Certificates are handed out as PEM or as DER, under the same file extensions."""
    data = path.read_bytes()
    is_pem = b"-----BEGIN" in data
    context.load_verify_locations(cadata=data.decode("ascii", "ignore") if is_pem else data)


def _certificates(path: Path) -> Path:
    try:
        trust_roots_in(path, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    except ValueError:
        raise ValueError(f"{path} is empty") from None
    except ssl.SSLError:
        raise ValueError(f"{path} holds no certificate") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    return path


BotToken = Annotated[
    Secret, AfterValidator(_shaped(r"\d+:[\w-]+", "must look like 123456:ABC, as @BotFather gives"))
]
TelegramSecret = Annotated[
    Secret, AfterValidator(_shaped(r"[\w-]{1,256}", "must be 1 to 256 of A-Z, a-z, 0-9, _ and -"))
]
HeaderToken = Annotated[
    Secret, AfterValidator(_shaped(r"[!-~]+", "must be the token alone, without spaces"))
]
ProxyUrl = Annotated[SecretStr, service_url("http", "https", "socks5", "socks5h")]


class HttpSettings(Section):
    listen: str = "127.0.0.1:8080"
    public_url: WebAddress | None = None
    console_password: Secret | None = None

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, value: str) -> str:
        address = re.fullmatch(r"\S+:([0-9]{1,5})", value)
        if not address or int(address[1]) > 65535:
            raise ValueError('must be a host and a port, such as "127.0.0.1:8080"')
        return value

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)


class TelegramSettings(Section):
    token: BotToken | None = None
    webhook_secret: TelegramSecret | None = None
    api_url: WebAddress = "https://api.telegram.org"
    proxy_url: ProxyUrl | None = None
    alert_chat: Chat | None = None


class MaxSettings(Section):
    token: HeaderToken | None = None
    api_url: WebAddress = "https://platform-api2.max.ru"
    ca_file: Annotated[NearbyPath, AfterValidator(_certificates)] | None = None


class SiteSettings(Section):
    url: WebAddress
    username: str | None = None
    application_password: Secret | None = None
    webhook_secret: Secret | None = None
    max_requests: Count = 4

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        if (self.username is None) != (self.application_password is None):
            raise ValueError("a login needs both username and application_password")
        return self


class WorkerSettings(Section):
    concurrency: Annotated[Count, Field(le=512)] = 8
    publication_lease_seconds: Seconds = 30
    publication_heartbeat_seconds: Seconds | None = None
    publication_wait_seconds: SecondsOrZero = 2
    media_group_wait_seconds: SecondsOrZero = 3
    article_wait_seconds: SecondsOrZero = 5
    orphan_media_cleanup_after_seconds: SecondsOrZero = 86400
    orphan_media_cleanup_limit: Count = 50
    request_timeout_seconds: Seconds = 60
    retry_base_seconds: Seconds = 5
    sweep_seconds: Seconds = 5
    poll_site_seconds: Seconds = 60
    announce_max_attempts: Count = 10

    def heartbeat_for(self, lease_seconds: float) -> float:
        """A third of the lease at most, so that it outlives two missed beats."""
        return min(self.publication_heartbeat_seconds or lease_seconds, lease_seconds / 3)

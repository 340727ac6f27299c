"""What the sections of the settings share."""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeGuard
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from shared.core.redaction import hide, keep

# Thirty years. A far longer time would overflow the system's timers.
_MOST_SECONDS = 10**9

Name = Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")]


def beside_settings(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    # Path.expanduser raises for a slip such as ~Data, where this gives a missing file.
    return folder / os.path.expanduser(path)  # noqa: PTH111


class Section(BaseModel):
    """A table of settings. Any secret `x` in it can be given as `x_file` instead."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def secret_names(cls) -> list[str]:
        return [
            name
            for name, field in cls.model_fields.items()
            if SecretStr.__name__ in str(field.annotation)
        ]

    @model_validator(mode="before")
    @classmethod
    def _read_secret_files(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict):
            return values
        values = dict(values)
        for name in cls.secret_names():
            if (given := values.pop(f"{name}_file", None)) is None:
                continue
            if name in values:
                raise ValueError(f"set {name} or {name}_file, not both")
            path = beside_settings(Path(str(given)), info)
            try:
                values[name] = path.read_text(encoding="utf-8-sig")
            except OSError as error:
                raise ValueError(f"{name}_file: cannot read {path}: {error.strerror}") from error
            except UnicodeDecodeError as error:
                raise ValueError(f"{name}_file: save {path} as UTF-8") from error
        return values


class Account(Section):
    """A service's table, which is its default account. Further accounts take the same keys."""

    credential: ClassVar[str] = "token"
    """The secret that it cannot work without."""

    accounts: dict[Name, Self] = {}

    @model_validator(mode="after")
    def _is_one_level_deep(self) -> Self:
        for name, account in self.accounts.items():
            if account.accounts:
                raise ValueError(f"accounts.{name} cannot have accounts of its own")
        return self

    @property
    def is_set(self) -> bool:
        return getattr(self, self.credential) is not None

    @property
    def login(self) -> str:
        """Who the service takes it for, in a form that is safe to store."""
        secret: SecretStr | None = getattr(self, self.credential)
        return sha256(secret.get_secret_value().encode()).hexdigest()[:16] if secret else ""


def account_table(service: str, name: str | None) -> str:
    return f"{service}.accounts.{name}" if name else service


def _secret(value: SecretStr) -> SecretStr:
    text = value.get_secret_value().strip()
    if not text:
        raise ValueError("is empty; fill it in or remove it")
    hide(text)
    return SecretStr(text)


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


def shaped(pattern: str, complaint: str) -> AfterValidator:
    """Checks the form of a secret."""

    def check(value: SecretStr) -> SecretStr:
        if not re.fullmatch(pattern, value.get_secret_value(), re.ASCII):
            raise ValueError(complaint)
        return value

    return AfterValidator(check)


def _web_address(value: str) -> str:
    try:
        address = urlsplit(value.strip())
        port = address.port
        (address.hostname or "").encode("idna")
    except ValueError:
        # The library's text would quote a piece of the address, which may be a password.
        raise ValueError("is not a valid address; check its host and port") from None
    if address.scheme not in ("http", "https") or not address.hostname or port == 0:
        raise ValueError("must be an address that starts with https:// or http://")
    if "@" in address.netloc or re.search(r"[\s?#]", address.geturl()):
        raise ValueError("must be a plain address, without a login, a space, ? or #")
    keep(address.hostname)
    return address.geturl().rstrip("/")


def parse_chat(value: object) -> int | str:
    text = str(value).strip()
    if re.fullmatch(r"-?[0-9]{1,18}", text):
        return int(text)
    if name := re.fullmatch(r"(?:@|(?:https?://)?t\.me/)([A-Za-z]\w{2,63})/?", text, re.ASCII):
        keep(chat := f"@{name[1].lower()}")
        return chat
    raise ValueError('must be a chat id such as -1001234567890, or a public name such as "@name"')


def is_chat_name(chat: object) -> TypeGuard[str]:
    """A name can change hands, which an id cannot."""
    return isinstance(chat, str) and chat.startswith("@")


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


Secret = Annotated[SecretStr, AfterValidator(_secret)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Chat = Annotated[int | str, PlainValidator(parse_chat)]
NearbyPath = Annotated[Path, AfterValidator(beside_settings)]
Seconds = Annotated[float, Field(gt=0, le=_MOST_SECONDS), BeforeValidator(_not_boolean)]
SecondsOrZero = Annotated[float, Field(ge=0, le=_MOST_SECONDS), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(gt=0, lt=2**63), BeforeValidator(_not_boolean)]

"""The answers that `init` has before it asks: from flags, files and the environment."""

import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from shared.core.errors import UsageError
from shared.core.language import _, joined
from shared.settings.files import reading_text

SITE_NAME = "blog"

_MOST_SECRET_CHARACTERS = 4096
# The variables that override the same settings when the relay runs.
_VARIABLES = {
    "--application-password": f"PRESSRELAY_SITES__{SITE_NAME.upper()}__APPLICATION_PASSWORD",
    "--telegram-token": "PRESSRELAY_TELEGRAM__TOKEN",
    "--proxy-url": "PRESSRELAY_TELEGRAM__PROXY_URL",
    "--max-token": "PRESSRELAY_MAX__TOKEN",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Given:
    site_url: str | None
    site_ca_file: str | None
    username: str | None
    application_password: str | None
    telegram_token: str | None
    telegram_api_url: str | None
    proxy_url: str | None
    max_token: str | None
    max_api_url: str | None
    max_ca_file: str | None
    mirror: str | None
    announce_telegram: str | None
    announce_max: str | None
    crosspost_from: str | None
    crosspost_telegram: str | None
    crosspost_max: str | None

    @property
    def names_a_site_route(self) -> bool:
        return bool(self.mirror or self.announce_telegram or self.announce_max)

    @property
    def names_a_crosspost(self) -> bool:
        return bool(self.crosspost_from or self.crosspost_telegram or self.crosspost_max)

    @property
    def names_a_route(self) -> bool:
        return self.names_a_site_route or self.names_a_crosspost

    def require_complete(self, *, from_environment: bool = True) -> None:
        """Without a terminal nothing can be asked, so every missing flag is named at once."""
        needed = {}
        if self.names_a_site_route or not self.names_a_crosspost:
            needed["--site-url"] = self.site_url
            if self.mirror or self.username or self.application_password:
                needed["--username"] = self.username
                needed["--application-password"] = self.application_password
        if self.names_a_crosspost:
            needed["--crosspost-from"] = self.crosspost_from
        if self.mirror or self.announce_telegram or self.names_a_crosspost:
            needed["--telegram-token"] = self.telegram_token
        if self.announce_max or self.crosspost_max:
            needed["--max-token"] = self.max_token
        missing = [
            _("{flag}, {flag}-file or {variable}", flag=flag, variable=_VARIABLES[flag])
            if from_environment and flag in _VARIABLES
            else flag
            for flag, value in needed.items()
            if not value
        ]
        if not self.names_a_route:
            missing.append(_("--mirror, --announce-telegram or --announce-max"))
            missing.append(_("or, with no site, --crosspost-from"))
        if self.names_a_crosspost and not (self.crosspost_telegram or self.crosspost_max):
            missing.append(_("--crosspost-max or --crosspost-telegram"))
        if missing:
            raise UsageError(
                joined("\n  ", (_("there is no terminal to ask in, so give:"), *missing))
            )


def secret(
    flag: str, value: str | None, file: Path | None = None, *, from_environment: bool = True
) -> str | None:
    """From the flag, its file, the variable, or the variable's file: the first that is given."""
    if value and file:
        raise UsageError(_("give {flag} or {flag}-file, not both", flag=flag))
    if from_environment and not (value or file):
        value = os.environ.get(_VARIABLES[flag])
        named = os.environ.get(f"{_VARIABLES[flag]}_FILE")
        file = Path(named) if named and not value else None
    return _read_secret(file) if file else (value or "").strip() or None


def text_of(value: object) -> str | None:
    """A setting's value, as a flag would give it."""
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return None if value is None else str(value)


def typed_path(path: Path | str) -> Path:
    # Path.expanduser raises for a slip such as ~Downloads, where this gives a missing file.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def _read_secret(path: Path) -> str:
    with reading_text(path), typed_path(path).open(encoding="utf-8-sig") as file:
        text = file.read(_MOST_SECRET_CHARACTERS + 1)
    if len(text) > _MOST_SECRET_CHARACTERS or len(text.strip().splitlines()) != 1:
        raise UsageError(_("{path} must hold the secret alone, on one line", path=path))
    return text.strip()

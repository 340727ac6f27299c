"""The answers that `init` has before it asks: from flags, files and the environment."""

import os
from dataclasses import dataclass
from pathlib import Path

from shared.core.errors import UsageError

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

    @property
    def names_a_route(self) -> bool:
        return bool(self.mirror or self.announce_telegram or self.announce_max)

    def require_complete(self) -> None:
        """Without a terminal nothing can be asked, so every missing flag is named at once."""
        needed = {"--site-url": self.site_url}
        if self.mirror or self.username or self.application_password:
            needed["--username"] = self.username
            needed["--application-password"] = self.application_password
        if self.mirror or self.announce_telegram:
            needed["--telegram-token"] = self.telegram_token
        if self.announce_max:
            needed["--max-token"] = self.max_token
        missing = [
            f"{flag}, {flag}-file or {_VARIABLES[flag]}" if flag in _VARIABLES else flag
            for flag, value in needed.items()
            if not value
        ]
        if not self.names_a_route:
            missing.append("--mirror, --announce-telegram or --announce-max")
        if missing:
            listing = "".join(f"\n  {flags}" for flags in missing)
            raise UsageError(f"there is no terminal to ask in, so give:{listing}")


def secret(flag: str, value: str | None, file: Path | None = None) -> str | None:
    """From the flag, its file, the variable, or the variable's file: the first that is given."""
    if value and file:
        raise UsageError(f"give {flag} or {flag}-file, not both")
    if not (value or file):
        value = os.environ.get(_VARIABLES[flag])
        named = os.environ.get(f"{_VARIABLES[flag]}_FILE")
        file = Path(named) if named and not value else None
    return _read_secret(file) if file else (value or "").strip() or None


def typed_path(path: Path | str) -> Path:
    # Path.expanduser raises for a slip such as ~Downloads, where this gives a missing file.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def _read_secret(path: Path) -> str:
    try:
        with typed_path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_SECRET_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > _MOST_SECRET_CHARACTERS or len(text.strip().splitlines()) != 1:
        raise UsageError(f"{path} must hold the secret alone, on one line")
    return text.strip()

"""Writes the settings file that `init` leaves."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w
from pydantic import SecretStr

from shared.core.checks import FoundChat
from shared.core.errors import PressrelayError, UsageError
from shared.core.settings import Section
from shared.destinations.max.settings import MaxSettings
from shared.telegram.settings import TelegramSettings
from shared.wordpress.settings import SiteSettings
from worker.setup.given import SITE_NAME

_HEAD = """\
# pressrelay's settings. They hold secrets, so keep this file private.
# Remove the "#" before a setting to use it. Then run `pressrelay doctor`, and restart the relay."""
_TELEGRAM_OPTIONS = """\
# alert_chat = 123456789          # your own Telegram id: the bot writes when it needs you"""
_MIRROR_OPTIONS = """\
# status = "draft"                # review each post before it is public
# category_ids = [1]
# exclude_hashtags = ["ad"]       # posts with these stay off the site
# sync_tags_from_hashtags = true
# language = "ru"                 # of the words that pressrelay adds to a post"""
_ANNOUNCE_OPTIONS = """\
# button_text = "Read on the site"
# sync_edits = true               # edit the announcement when the article changes"""

_CONSOLE_OPTIONS = """\
# These two lines open the console at http://127.0.0.1:8080 to the user "admin".
# [http]
# console_password = "{password}"
""".strip()


@dataclass
class Answers:
    site: SiteSettings
    telegram: TelegramSettings | None = None
    max: MaxSettings | None = None
    mirror: FoundChat | None = None
    announce: dict[str, FoundChat] = field(default_factory=dict)
    """By messenger."""


def settings_text(answers: Answers) -> str:
    site = _pair("site", SITE_NAME)
    tables = [[_HEAD], [f"[sites.{SITE_NAME}]", *_pairs(answers.site)]]
    if answers.telegram:
        tables.append(["[telegram]", *_pairs(answers.telegram), _TELEGRAM_OPTIONS])
    if answers.max:
        tables.append(["[max]", *_pairs(answers.max)])
    if answers.mirror:
        comment = "# The channel's posts are published on the site."
        tables.append([comment, "[[mirror]]", _chat(answers.mirror), site, _MIRROR_OPTIONS])
    for messenger, chat in answers.announce.items():
        comment = "# The site's new articles are announced in the channel."
        route = [site, _pair("messenger", messenger), _chat(chat)]
        tables.append([comment, "[[announce]]", *route, _ANNOUNCE_OPTIONS])
    tables.append([_CONSOLE_OPTIONS.format(password=secrets.token_urlsafe(12))])
    return "\n\n".join("\n".join(lines) for lines in tables) + "\n"


def require_writable(path: Path) -> None:
    """Before the first question, so that no answer is given in vain."""
    try:
        folder = path.resolve().parent
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a plain file; name one with --config")
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UsageError(f"cannot write {path}: the folder {folder} is missing or read-only")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def write_privately(path: Path, text: str, *, replace: bool) -> None:
    """The file appears whole or not at all, and is never readable by others."""
    target = path.resolve()
    try:
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=".pressrelay-")
        try:
            with os.fdopen(handle, "w", encoding="utf-8") as draft:
                draft.write(text)
                draft.flush()
                os.fsync(draft.fileno())
            if target.exists() and not replace:
                raise UsageError(f"{path} has appeared meanwhile, and is left as it is")
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise PressrelayError(f"cannot write {path}: {error.strerror}") from None


def _pairs(table: Section) -> Iterator[str]:
    for name, value in table:
        if name in table.model_fields_set:
            text = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            yield _pair(name, text)


def _pair(name: str, text: str) -> str:
    return tomli_w.dumps({name: text}).removesuffix("\n")


def _chat(chat: FoundChat) -> str:
    title = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", " ", chat.title).strip()
    return f"chat = {chat.id}" + (f"  # {title}" if title else "")

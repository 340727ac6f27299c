"""Small pieces of the text that an operator reads."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo

from shared.core.language import _, joined, ngettext, pgettext, phrase, translate

AND, OR = _(" and "), _(" or ")

_zone: ContextVar[tzinfo | None] = ContextVar("zone", default=UTC)


def counted(count: int, noun: str) -> str:
    """For the commands that speak English only."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    """In its largest unit, rounded down."""
    whole = int(max(seconds, 0))
    if days := whole // 86400:
        return ngettext("{count} day", "{count} days", days)
    if hours := whole // 3600:
        return ngettext("{count} hour", "{count} hours", hours)
    if minutes := whole // 60:
        return ngettext("{count} minute", "{count} minutes", minutes)
    return ngettext("{count} second", "{count} seconds", whole)


def sentences(first: str, second: str) -> str:
    """With one full stop between them. The second may be empty."""
    if not second:
        return first
    return phrase(lambda to: f"{translate(first, to).removesuffix('.')}. {translate(second, to)}")


def either(deeds: Iterable[str]) -> str:
    """After "may not"."""
    return joined(pgettext("may not", ", or "), deeds)


@contextmanager
def in_zone(zone: tzinfo | None) -> Iterator[None]:
    """Write times for a reader in this zone, or with None in this machine's."""
    token = _zone.set(zone)
    try:
        yield
    finally:
        _zone.reset(token)


def local(seconds: float) -> datetime:
    """In the reader's zone, or in UTC if that is not known."""
    return datetime.fromtimestamp(seconds, UTC).astimezone(_zone.get())


def moment(seconds: float, form: str = "%Y-%m-%d %H:%M") -> str:
    time = local(seconds)
    # Many zones have no name but their offset, such as +05.
    return f"{time:{form}} {re.sub('^(?=[+-])', 'UTC', time.tzname() or '')}"


def printable(text: str) -> str:
    """Users' text must not steer the terminal, nor fail on one that lacks its letters."""
    plain = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, errors="replace").decode(encoding)


def name_bug(error: Exception) -> str:
    """Without the error's own text, which may quote its input."""
    return _("a bug in pressrelay, with details in its log: {name}", name=type(error).__name__)

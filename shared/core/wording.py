"""Small pieces of the text that an operator reads."""

import re
import sys
from datetime import UTC, datetime


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    """In its largest unit, rounded down."""
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return counted(int(seconds // length), unit)
    return counted(int(max(seconds, 0)), "second")


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def printable(text: str) -> str:
    """Users' text must not steer the terminal, nor fail on one that lacks its letters."""
    plain = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, errors="replace").decode(encoding)


def name_bug(error: Exception) -> str:
    """Without the error's own text, which may quote its input."""
    return f"a bug in pressrelay, with details in its log: {type(error).__name__}"

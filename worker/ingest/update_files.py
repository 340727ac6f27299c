"""Reads the updates in a file: one JSON value, a JSON array, or JSON Lines."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shared.core.errors import BadInputError, UsageError

MOST_FILE_BYTES = 64 * 2**20
MOST_BAD_LINES = 1000

_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()

Entry = tuple[str, dict[str, Any] | BadInputError]
"""Where in the file it stands, and the update or what is wrong with it."""


def read_text(path: Path) -> str:
    """The file's text; `-` is standard input."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MOST_FILE_BYTES:
        raise BadInputError(f"{path} is over {MOST_FILE_BYTES >> 20} MiB; split it")
    # Bad bytes are kept apart, so that they cost only the line that holds them.
    return data.decode("utf-8-sig", errors="surrogateescape")


def entries(text: str) -> Iterator[Entry]:
    """A bad value costs its own lines only: reading resumes at a line that is no deeper."""
    position, line, faults = 0, 1, 0
    while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = _DECODER.raw_decode(text, start)
            text[start:position].encode()
            yield from _updates_in(value, f"line {line}")
        except (ValueError, RecursionError) as error:
            if (faults := faults + 1) > MOST_BAD_LINES:
                stop = f"over {MOST_BAD_LINES} lines are not JSON; reading stopped here"
                yield f"line {line}", BadInputError(stop)
                return
            position = _next_record(text, start)
            yield _fault(error, text, start, position, line)
        line += text.count("\n", start, position)


def _next_record(text: str, start: int) -> int:
    before = text[text.rfind("\n", 0, start) + 1 : start]
    depth = len(before) - len(before.lstrip())
    following = re.compile(rf"\n(?=[ \t]{{0,{depth}}}[^\s\]}}])").search(text, start)
    return following.end() if following else len(text)


def _updates_in(value: Any, place: str) -> Iterator[Entry]:
    # What getUpdates answers, saved as it came.
    if isinstance(value, dict) and "ok" in value and isinstance(value.get("result"), list):
        value = value["result"]
    items = enumerate(value, 1) if isinstance(value, list) else [(0, value)]
    for number, item in items:
        where = f"{place}, item {number}" if number else place
        yield where, item if isinstance(item, dict) else BadInputError("not a JSON object")


def _fault(error: Exception, text: str, start: int, end: int, line: int) -> Entry:
    if isinstance(error, UnicodeError) or "\0" in text[start:end]:
        cause = "not UTF-8 text; save the file as UTF-8"
    elif isinstance(error, json.JSONDecodeError):
        cause = f"not valid JSON: {error.msg}"
        line += text[start:end].rstrip().count("\n", 0, error.pos - start)
    else:
        cause = "nested too deeply" if isinstance(error, RecursionError) else str(error)
    return f"line {line}", BadInputError(cause)

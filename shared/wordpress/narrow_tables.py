"""Text for old tables in MySQL's three-byte `utf8`, which hold no emoji. Pure."""

import re
from collections.abc import Mapping
from typing import Any

from shared.core.errors import RemoteError

_WIDE = re.compile("[\U00010000-\U0010ffff]")
_HTML_FIELDS = ("title", "content", "excerpt", "name")
_NOT_STORED = ("db_insert_error", "db_update_error")


def narrow(markup: str) -> str:
    """The same HTML, with a reference for each character of four bytes."""
    return _WIDE.sub(lambda found: f"&#x{ord(found[0]):x};", markup)


def narrow_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: narrow(v) if name in _HTML_FIELDS else v for name, v in fields.items()}


def is_too_wide(fields: Mapping[str, Any], answer: object) -> bool:
    """Whether such characters may be why the database refused these fields."""
    is_refused = isinstance(answer, RemoteError) and answer.service_code in _NOT_STORED
    return is_refused and narrow_fields(fields) != fields

"""Keeps secrets out of free text: errors, reasons and logs.

Never redact a name, a key, an address or a user's text. A weak password may be a word in it.
"""

import re
from functools import lru_cache
from urllib.parse import quote

# Hiding a shorter value would garble ordinary words, and show where they match it.
_SHORTEST_SECRET = 6
_MASK = "[hidden]"

# Both only grow, so their sizes tell whether what was made from them is out of date.
_secrets: set[str] = set()
_names = {_MASK}


def hide(secret: str) -> None:
    """Make `redact` remove this value from now on."""
    if len(secret) >= _SHORTEST_SECRET:
        _secrets.update((secret, quote(secret, safe="")))


def keep(name: str) -> None:
    """Make `redact` leave this public name whole. A gap in it would spell out the secret."""
    _names.add(name)


def redact(text: str) -> str:
    for secret in _longest_first(len(_secrets)):
        if secret in text:
            text = _pattern(secret, len(_names)).sub(lambda found: found[1] or _MASK, text)
    return text


@lru_cache(maxsize=1)
def _longest_first(_size: int) -> list[str]:
    return sorted(_secrets.copy(), key=len, reverse=True)


@lru_cache(maxsize=100)
def _pattern(secret: str, _size: int) -> re.Pattern[str]:
    """The secret, or as group 1 a longer name that holds it."""
    names = _names.copy()
    holders = sorted((n for n in names if secret in n and secret != n), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, holders)) or '(?!)'})|{re.escape(secret)}")

"""Keeps secrets out of free text: errors, reasons and logs.

Never redact a name, a key, an address or a user's text. A weak password may be a word in it.
"""

import re
from functools import lru_cache
from urllib.parse import quote

# Hiding a shorter value would garble ordinary words, and show where they match it.
_SHORTEST_SECRET = 6
_MASK = "[hidden]"

_secrets: tuple[str, ...] = ()
_names = frozenset([_MASK])


def hide(secret: str) -> None:
    """Make `redact` remove this value from now on."""
    global _secrets
    if len(secret) >= _SHORTEST_SECRET:
        spellings = {*_secrets, secret, quote(secret, safe="")}
        _secrets = tuple(sorted(spellings, key=len, reverse=True))


def keep(name: str) -> None:
    """Make `redact` leave this public name whole. A gap in it would spell out the secret."""
    global _names
    _names |= {name}


def redact(text: str) -> str:
    for secret in _secrets:
        if secret in text:
            text = _pattern(secret, _names).sub(lambda found: found[1] or _MASK, text)
    return text


@lru_cache(maxsize=100)
def _pattern(secret: str, names: frozenset[str]) -> re.Pattern[str]:
    """The secret, or as group 1 a longer name that holds it."""
    holders = sorted((n for n in names if secret in n and secret != n), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, holders)) or '(?!)'})|{re.escape(secret)}")

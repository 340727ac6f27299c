"""Keeps secrets out of free text: errors, reasons and logs.

Never redact a name, a key, an address or a user's text. A weak password may be a word in it.
"""

import re
from functools import lru_cache
from urllib.parse import quote

# Hiding a shorter value would garble ordinary words, and show where they match it.
_SHORTEST_SECRET = 6
_MASK = "[hidden]"

_secrets: dict[str, set[str]] = {}
"""By their beginnings, so that a text costs no more among thousands."""
# It only grows, so its size tells whether what was made from it is out of date.
_names = {_MASK}


def hide(secret: str) -> None:
    """Make `redact` remove this value from now on."""
    if len(secret) >= _SHORTEST_SECRET:
        for form in (secret, quote(secret, safe="")):
            _secrets.setdefault(form[:_SHORTEST_SECRET], set()).add(form)


def keep(name: str) -> None:
    """Make `redact` leave this public name whole. A gap in it would spell out the secret."""
    _names.add(name)


def redact(text: str) -> str:
    starts = filter(
        _secrets.__contains__, (text[n : n + _SHORTEST_SECRET] for n in range(len(text)))
    )
    likely = [secret for start in set(starts) for secret in _secrets[start].copy()]
    for secret in sorted(likely, key=len, reverse=True):
        if secret in text:
            text = _pattern(secret, len(_names)).sub(lambda found: found[1] or _MASK, text)
    return text


@lru_cache(maxsize=100)
def _pattern(secret: str, _size: int) -> re.Pattern[str]:
    """The secret, or as group 1 a longer name that holds it."""
    names = _names.copy()
    holders = sorted((n for n in names if secret in n and secret != n), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, holders)) or '(?!)'})|{re.escape(secret)}")

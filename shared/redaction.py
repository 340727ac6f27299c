"""Keeps secrets out of logs, errors and the database."""

from urllib.parse import quote

# Hiding a shorter value would garble ordinary words, and show where they match it.
_SHORTEST_SECRET = 6

_secrets: tuple[str, ...] = ()


def hide(secret: str) -> None:
    """Make `redact` remove this value from now on."""
    global _secrets
    if len(secret) >= _SHORTEST_SECRET:
        spellings = {*_secrets, secret, quote(secret, safe="")}
        _secrets = tuple(sorted(spellings, key=len, reverse=True))


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "[hidden]")
    return text

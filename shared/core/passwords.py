"""Hashes of the console's passwords."""

import hashlib
import hmac
import re
import secrets
import unicodedata

SHORTEST_PASSWORD = 8

# One of OWASP's choices, which takes 16 MiB. A hash cannot ask for more, as no other is accepted.
_COST, _BLOCK_SIZE, _ROUNDS = 2**14, 8, 5
_PREFIX = f"scrypt${_COST}.{_BLOCK_SIZE}.{_ROUNDS}$"
HASH_PATTERN = re.escape(_PREFIX) + r"([0-9a-f]{32})\$[0-9a-f]{64}"
NOBODYS_HASH = f"{_PREFIX}{'0' * 32}${'0' * 64}"
"""Checked for an unknown name, so that it takes as long as a known one."""


def hash_password(password: str) -> str:
    return _hashed(password, secrets.token_hex(16))


def matches_hash(password: str, password_hash: str) -> bool:
    parts = re.fullmatch(HASH_PATTERN, password_hash)
    return parts is not None and hmac.compare_digest(_hashed(password, parts[1]), password_hash)


def _hashed(password: str, salt: str) -> str:
    # Keyboards differ in whether "й" is one character or two.
    given = unicodedata.normalize("NFKC", password).encode()
    key = hashlib.scrypt(
        given, salt=bytes.fromhex(salt), n=_COST, r=_BLOCK_SIZE, p=_ROUNDS, dklen=32
    )
    return f"{_PREFIX}{salt}${key.hex()}"

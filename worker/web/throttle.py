"""Slows the guessing of passwords, without letting a stranger keep their owners out."""

import ipaddress
import time
from base64 import b64decode
from collections import OrderedDict
from collections.abc import Hashable
from math import ceil
from typing import NamedTuple

import structlog

log = structlog.get_logger()

CHALLENGE = {"WWW-Authenticate": 'Basic realm="pressrelay", charset="UTF-8"'}

_MOST_REMEMBERED = 20_000
_LONGEST_NAME = 100


class _Pace(NamedTuple):
    at_once: int
    then_every_seconds: float


_BY_ADDRESS = _Pace(10, 6)
# Quicker than an address, so that one stranger cannot use it up.
_BY_NAME = _Pace(30, 2)


class Throttle:
    """Counts wrong passwords in one process. Use it from one thread.

    Where a name has signed in from an address, no other name or address counts against the two.
    """

    def __init__(self) -> None:
        self._clear_at: OrderedDict[Hashable, float] = OrderedDict()
        self._familiar: OrderedDict[Hashable, float] = OrderedDict()
        self._logged_at: OrderedDict[Hashable, float] = OrderedDict()

    def seconds_to_wait(self, name: str, address: str) -> int:
        """Until then even the right password must be refused, or the guessing would go on."""
        now = time.monotonic()
        wait, key = max(
            (self._clear_at.get(key, now) - now - (pace.at_once - 1) * pace.then_every_seconds, key)
            for key, pace in self._counters(name, address).items()
        )
        if wait <= 0:
            return 0
        if now >= self._logged_at.get(key, now - 60) + 60:
            _remember(self._logged_at, key, now)
            log.warning("login.throttled", address=address, by=key[0])
        return ceil(wait)

    def count(self, name: str, address: str, attempts: int = 1) -> None:
        now = time.monotonic()
        for key, pace in self._counters(name, address).items():
            clear_at = max(now, self._clear_at.get(key, now)) + attempts * pace.then_every_seconds
            _remember(self._clear_at, key, clear_at)

    def note_success(self, name: str, address: str) -> None:
        _remember(self._familiar, (name, _network(address)), time.monotonic())

    def _counters(self, name: str, address: str) -> dict[tuple[str, ...], _Pace]:
        name, network = name[:_LONGEST_NAME], _network(address)
        if (name, network) in self._familiar:
            return {("name and address", name, network): _BY_ADDRESS}
        return {("address", network): _BY_ADDRESS, ("name", name): _BY_NAME}


def basic_login(header: str) -> tuple[str, str] | None:
    """The name and password in an Authorization header."""
    scheme, _, encoded = header.partition(" ")
    try:
        name, colon, password = b64decode(encoded).decode(errors="replace").partition(":")
    except ValueError:
        return None
    return (name, password) if colon and scheme.lower() == "basic" else None


def log_refusal(known_name: str | None, address: str) -> None:
    """An unknown name is left out: it is often a password in the wrong field."""
    log.warning("login.refused", user=known_name or "(unknown)", address=address)


def _network(address: str) -> str:
    """One IPv6 subscriber has a whole /64."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return ""
    if isinstance(parsed, ipaddress.IPv6Address):
        return str(parsed.ipv4_mapped or int(parsed) >> 64)
    return str(parsed)


def _remember(recent: OrderedDict[Hashable, float], key: Hashable, value: float) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _MOST_REMEMBERED:
        recent.popitem(last=False)

"""Follows whether this process has all that Telegram has for one bot, and then lets albums go."""

import threading
import time
from contextlib import suppress
from functools import cache

from shared.core.errors import DatabaseUnavailableError
from shared.core.language import _
from shared.settings.root import Settings
from shared.store.inbox.album_waits import (
    TELEGRAM_BEHIND,
    release_albums,
    restart_quiet_times,
    wait_after_start,
    waiting_albums,
)
from shared.store.key_values import account_key, get_value, set_value
from worker.engine.relay import Relay
from worker.engine.routes import wake_for

_LATE_SECONDS = 15
_RETRIES_PER_REDELIVERY = 24
_REDELIVERIES = 5


def redelivery_seconds(settings: Settings) -> float:
    """By default two minutes: Telegram's longest pause before it offers an update again."""
    return _RETRIES_PER_REDELIVERY * settings.worker.retry_base_seconds


def longest_doubt_seconds(settings: Settings) -> float:
    """By default ten minutes: how long an update that may never come holds albums."""
    return _REDELIVERIES * redelivery_seconds(settings)


def is_late(sent_at: float) -> bool:
    return time.time() - sent_at > _LATE_SECONDS


def hold_staged_albums(relay: Relay) -> None:
    """As receiving starts, before the process's own workers do."""
    with suppress(DatabaseUnavailableError):
        wait_after_start(relay.database, redelivery_seconds(relay.settings))


class CatchUp:
    def __init__(self, relay: Relay, account: str | None) -> None:
        self._relay, self._account = relay, account
        self._behind_key = account_key(TELEGRAM_BEHIND, account)
        self.is_behind = True
        self._lock = threading.Lock()
        self._signs: dict[object, tuple[float, str]] = {}
        """What the webhook has seen of a delay: until when each counts, and the reason."""

    def start(self) -> None:
        self._note_sign("start", _("the relay has just started"))

    def stop(self) -> None:
        """What this process knew is no longer known."""
        if self.is_behind:
            with suppress(DatabaseUnavailableError):
                self._tell(None)

    def fell_behind(self, reason: str) -> None:
        self.is_behind = True
        with suppress(DatabaseUnavailableError):
            self._tell(reason)

    def caught_up(self, at: float) -> None:
        """At this monotonic time Telegram had nothing that is not stored by now."""
        relay = self._relay
        # Another ingest may have known of a delay.
        if self.is_behind or self._told():
            quiet_seconds = relay.settings.worker.media_group_wait_seconds
            restart_quiet_times(relay.database, quiet_seconds, self._is_ours)
            self._tell(None)
            self.is_behind = False
        if (quiet_in := self.first_quiet_in()) is not None and quiet_in <= 0:
            ago = time.monotonic() - at
            wake_for(relay, release_albums(relay.database, self._is_ours, seconds_ago=ago))

    def first_quiet_in(self) -> float | None:
        """Of the account's waiting albums, if there are any."""
        albums = waiting_albums(self._relay.database)
        return min((album.quiet_in for album in albums if self._is_ours(album.route)), default=None)

    def note_late_part(self) -> None:
        self._note_sign("late", _("a part of an album came late"))

    def note_refusal(self, update_key: str) -> None:
        self._note_sign(update_key, _("an update could not be stored"), times=_REDELIVERIES)

    def note_stored(self, update_key: str) -> None:
        with self._lock:
            self._signs.pop(update_key, None)

    def sign_of_delay(self) -> str | None:
        if not self._signs:
            return None
        now = time.monotonic()
        with self._lock:
            self._signs = {key: sign for key, sign in self._signs.items() if sign[0] > now}
            return max(self._signs.values())[1] if self._signs else None

    def _is_ours(self, route: str) -> bool:
        return self._relay.settings.receives_for(self._account, route)

    def _note_sign(self, key: str, reason: str, *, times: int = 1) -> None:
        until = time.monotonic() + times * redelivery_seconds(self._relay.settings)
        with self._lock:
            self._signs[key] = until, reason

    def _tell(self, reason: str | None) -> None:
        if reason != self._told():
            set_value(self._relay.database, self._behind_key, reason)

    def _told(self) -> object:
        mark = get_value(self._relay.database, self._behind_key)
        return mark.value if mark else None


@cache
def catch_up_of(relay: Relay, account: str | None, /) -> CatchUp:
    """An account's webhook and its receiver share it."""
    return CatchUp(relay, account)

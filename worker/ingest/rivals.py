"""Notices a second relay on the same bot, and stops the work that both would do."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from shared.core.errors import DatabaseError, PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.alarms import end_alarms, raise_alarm, stop_route
from shared.telegram.checks import webhook_host
from shared.telegram.settings import SERVICE
from worker.engine.relay import Relay
from worker.ingest.webhook_address import WEBHOOK_PATH, registered_webhook, webhook_url

RIVAL_PAUSE_SECONDS = 1

# Two relays interrupt each other well within this, though Telegram may delay a 409 by 3 seconds.
_AFTER_ONE_CONFLICT_SECONDS = 10
_RETRIES_AFTER_MORE_CONFLICTS = 12
_SHARING_SECONDS = 5
_AFTER_CUT_PAGE_SECONDS = 0.6
# Telegram offers an update to a failing webhook again within two minutes.
_FAILING_WEBHOOK_SECONDS = 180


class RivalPoller:
    """Telegram ends a poll with a 409 when another begins, and shows a rival in no other way."""

    def __init__(self, relay: Relay, account: str | None) -> None:
        self._relay, self._account = relay, account
        self._error: PressrelayError | None = None
        self._until = 0.0
        self._most_delay = 0.0
        self._seen_at: dict[int, float] = {}

    @property
    def seconds_left(self) -> float | None:
        """Until the rival counts as gone. None if there is none."""
        return None if self._error is None else max(self._until - time.monotonic(), 0)

    def note_conflict(self, error: PressrelayError) -> None:
        """The first may be all there is, as when `init` listens."""
        is_first, seconds = not self.seconds_left, float(_AFTER_ONE_CONFLICT_SECONDS)
        if not is_first:
            base = self._relay.settings.worker.retry_base_seconds
            seconds = max(seconds, _RETRIES_AFTER_MORE_CONFLICTS * base)
        self._error, self._until, self._most_delay = error, time.monotonic() + seconds, seconds
        self.prolong(0)

    def prolong(self, seconds: float) -> None:
        """For time in which no poll waits, so that no 409 could come. A busy chat has no other."""
        if self._error and self.seconds_left:
            seconds = min(seconds, self._most_delay)
            self._until, self._most_delay = self._until + seconds, self._most_delay - seconds
            _stop_routes(self._relay, self._account, self._error, self._until - time.monotonic())

    def end_if_gone(self) -> bool:
        if self.seconds_left != 0:
            return False
        end_alarms(self._relay.database)
        self._error, self._seen_at = None, {}
        return True

    def first_to_keep(self, updates: Sequence[Mapping[str, Any]]) -> int | None:
        """The id from which on updates are to stay unconfirmed, so that the rival gets them too.

        Else each relay would have a share of an album, and whichever is stopped would keep its own.
        """
        if not self.seconds_left:
            return None
        now = time.monotonic()
        ids = [update["update_id"] for update in updates]
        # Those after the page are remembered too, since Telegram may have cut it.
        seen = {n: at for n, at in self._seen_at.items() if ids and n >= ids[0]}
        self._seen_at = dict.fromkeys(ids, now) | seen
        return next((n for n in ids if now - self._seen_at[n] < _SHARING_SECONDS), None)

    def pause_after(self, updates: Sequence[Mapping[str, Any]]) -> float:
        """Telegram gives one update to a poll that repeats the last offset within half a second.

        At an even pace, the same relay would get no more than that each time.
        """
        seconds = _AFTER_CUT_PAGE_SECONDS if len(updates) == 1 else RIVAL_PAUSE_SECONDS
        self.prolong(seconds)
        return seconds


def check_webhook(
    relay: Relay, account: str | None, info: Mapping[str, Any], seconds: float, *, had_bot: bool
) -> None:
    """Stop work for so long if the bot's updates go to another relay, which is taking them.

    `had_bot` says that they came here before, so that any other address is a sign.
    """
    url = str(info.get("url") or "")
    is_own = url in (webhook_url(relay.settings, account), registered_webhook(relay, account))
    if url and not (is_own or _is_failing(info)) and (had_bot or WEBHOOK_PATH in url):
        detail = _(
            "Telegram sends the bot's updates to a webhook at {host}", host=webhook_host(info)
        )
        _stop_routes(relay, account, PressrelayError(detail, ReasonCode.RIVAL), seconds)


def is_own_leftover(relay: Relay, account: str | None, info: Mapping[str, Any]) -> bool:
    """This relay registered the webhook, and the relay at that address now refuses it.

    The address alone would not do: a copy of the database has it too, while the original uses it.
    """
    is_refused = _is_failing(info) and " 403 " in str(info.get("last_error_message"))
    return is_refused and info.get("url") == registered_webhook(relay, account)


def _is_failing(info: Mapping[str, Any]) -> bool:
    is_recent = time.time() - info.get("last_error_date", 0) < _FAILING_WEBHOOK_SECONDS
    return bool(is_recent and info.get("pending_update_count"))


def _stop_routes(relay: Relay, account: str | None, error: PressrelayError, seconds: float) -> None:
    settings = relay.settings
    routes = [
        *settings.receiving_accounts.get(account, ()),
        *(r for r in settings.outgoing if (r.messenger, r.account) == (SERVICE, account)),
    ]
    # Without the database no work is done anyway.
    with suppress(DatabaseError):
        for site in sorted({site for route in routes for site in route.sites}):
            raise_alarm(relay.database, site, error, seconds=seconds)
        for key in sorted({route.key for route in routes if not route.sites}):
            stop_route(relay.database, key, error, seconds)

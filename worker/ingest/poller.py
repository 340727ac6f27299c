"""Receives the updates of one account by long polling."""

import math
import threading
import time
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, suppress
from itertools import groupby
from typing import Any

from shared.core.errors import PressrelayError, RemoteError, as_failure
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.key_values import account_key
from shared.store.leases import Lease, named_lease
from shared.store.tables import NamedLease
from shared.telegram.settings import TelegramSettings
from shared.telegram.updates import MESSAGE_KINDS
from worker.engine.relay import Relay
from worker.ingest.catch_up import hold_staged_albums
from worker.ingest.receiver import Receiver
from worker.ingest.rivals import RIVAL_PAUSE_SECONDS, RivalPoller, check_webhook, is_own_leftover
from worker.ingest.updates import ReceivedBy, receive, receive_new, receive_together

_POLL_SECONDS = 25
# Telegram makes a poll that repeats an offset at once wait this long.
_REPEATED_POLL_SECONDS = 3
_FULL_PAGE = 100
_PLAIN = "plain"
_STOP_CHECK_SECONDS = 0.25
# Longer than the longest pause between two polls that fail.
_WEBHOOK_ALARM_SECONDS = 30


class Poller(Receiver):
    def __init__(
        self, relay: Relay, account: str | None, bot: TelegramSettings, stopped: threading.Event
    ) -> None:
        super().__init__(relay, account, bot)
        self._stopped = stopped
        self._rival = RivalPoller(relay, account)

    def run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._learn_names()
                self._poll_under_lease()
            except Exception as error:  # Nothing may end the only way that updates come in.
                self._back_off(error)
        self._catch_up.stop()

    def fetch(self) -> None:
        """Poll until Telegram has nothing more and no album waits, unless another process polls."""
        try:
            self._learn_names()
            with self._poller_lease() as lease:
                if lease:
                    hold_staged_albums(self._relay)
                    try:
                        self._poll(lease, until_caught_up=True)
                    finally:
                        self._catch_up.stop()
        except RemoteError as error:
            self._note_failure(error)
            self._catch_up.stop()
            raise

    def _poller_lease(self) -> AbstractContextManager[Lease[NamedLease] | None]:
        """Telegram allows one poller for a bot, so the others stand by."""
        name = account_key("telegram-poller", self._account)
        return named_lease(self._relay.database, name, self._relay.settings.worker)

    def _poll_under_lease(self) -> None:
        worker = self._relay.settings.worker
        with self._poller_lease() as lease:
            if lease is None:
                self._stopped.wait(worker.heartbeat_for(worker.publication_lease_seconds) / 2)
                return
            if self._problem is None and self._rival.seconds_left is None:
                self._log.info("telegram.polling")
            self._poll(lease)

    def _poll(self, lease: Lease[NamedLease], *, until_caught_up: bool = False) -> None:
        self._catch_up.fell_behind(_("polling has just begun"))
        offset = None
        # The first poll does not wait, so that a problem is known to be over at once.
        wait_seconds = 0
        while True:
            if self._account not in self._relay.settings.receiving_accounts:
                # No route took the last updates. Unconfirmed, they stay for the bot's new name.
                self._stopped.wait(_STOP_CHECK_SECONDS)
                return
            asked_at = time.monotonic()
            if (updates := self._get_updates(lease, offset, wait_seconds)) is None:
                return
            if len(updates) >= _FULL_PAGE:
                self._catch_up.fell_behind(_("Telegram has more updates than fit in one poll"))
            self._store(lease, updates)
            if (kept := self._rival.first_to_keep(updates)) is not None:
                offset, wait_seconds = kept, 0
                self._stopped.wait(self._rival.pause_after(updates))
                continue
            if not updates:
                self._catch_up.caught_up(min(asked_at + wait_seconds, time.monotonic()))
            elif offset is not None and len(updates) < _FULL_PAGE:
                # Without a new offset, Telegram may have cut the page to one update.
                self._catch_up.caught_up(asked_at)
            # Never a running maximum: after a quiet week the ids may start lower.
            offset = updates[-1]["update_id"] + 1 if updates else None
            self._all_is_well(has_recovered=self._rival.end_if_gone())
            self._learn_names()
            if until_caught_up and not updates and self._catch_up.first_quiet_in() is None:
                return
            wait_seconds = self._poll_seconds(0 if until_caught_up else _POLL_SECONDS)

    def _store(self, lease: Lease[NamedLease], updates: list[dict[str, Any]]) -> None:
        """In their order. New posts that follow each other share a commit, as do an album's."""
        origin = ReceivedBy(self._account)
        for kind, following in groupby(updates, _kind_of):
            group, stored = list(following), set()
            if kind and len(group) > 1:
                lease.check()
                # Each then goes alone, so one cannot fail the others.
                with suppress(Exception):
                    together = receive_new if kind == _PLAIN else receive_together
                    stored = together(self._relay, group, origin)
            for update in (u for position, u in enumerate(group) if position not in stored):
                lease.check()
                receive(self._relay, update, origin)

    def _poll_seconds(self, when_idle: int) -> int:
        """Only an answer shows that nothing is held up, so a poll ends with an album's wait."""
        if self._catch_up.is_behind:
            return 0
        ends = (self._catch_up.first_quiet_in(), self._rival.seconds_left)
        soonest = min((end for end in ends if end is not None), default=when_idle)
        return max(math.ceil(min(soonest, _POLL_SECONDS)), 0)

    def _get_updates(
        self, lease: Lease[NamedLease], offset: int | None, wait_seconds: int
    ) -> list[dict[str, Any]] | None:
        """Confirms the updates below `offset`. Gives None as soon as the process is stopping."""
        lease.check(wait_seconds)
        params = {"offset": offset, "timeout": wait_seconds, "allowed_updates": MESSAGE_KINDS}
        timeout = self._relay.settings.worker.request_timeout_seconds
        timeout += max(wait_seconds, _REPEATED_POLL_SECONDS)
        answer: Future[list[dict[str, Any]]] = Future()

        def ask() -> None:
            try:
                answer.set_result(self._client.call("getUpdates", params, timeout=timeout))
            except Exception as error:
                answer.set_exception(error)

        # A thread that can be left behind, because a long poll cannot be interrupted.
        threading.Thread(target=ask, name="long-poll", daemon=True).start()
        while not self._stopped.is_set():
            if wait([answer], _STOP_CHECK_SECONDS).done:
                return answer.result()
        return None

    def _back_off(self, error: Exception) -> None:
        had_rival = bool(self._rival.seconds_left)
        self._note_failure(error)
        if _is_conflict(error):
            # The first is answered at once, since our next poll is what warns the other relay.
            self._stopped.wait(RIVAL_PAUSE_SECONDS if had_rival else 0)
        else:
            self._rival.prolong(pause := self._next_pause(error))
            self._stopped.wait(pause)

    def _note_failure(self, error: Exception) -> None:
        if _is_conflict(error):
            self._rival.note_conflict(as_failure(error))
            self._catch_up.fell_behind(str(error))
            return
        if as_failure(error).code is ReasonCode.WEBHOOK_IS_SET:
            self._look_at_webhook()
        super()._note_failure(error)

    def _look_at_webhook(self) -> None:
        has_polled = self._contact_marked_at is not None
        with suppress(PressrelayError):
            info = self._client.call("getWebhookInfo")
            if is_own_leftover(self._relay, self._account, info):
                self._client.call("deleteWebhook")
                self._log.info("telegram.webhook_deleted", url=info["url"])
                return
            check_webhook(
                self._relay, self._account, info, _WEBHOOK_ALARM_SECONDS, had_bot=has_polled
            )


def _kind_of(update: dict[str, Any]) -> object:
    """The same for updates that can share a commit, and None for one that cannot."""
    post = update.get("channel_post") or update.get("message")
    if not isinstance(post, dict):
        return None
    if album := post.get("media_group_id"):
        return post.get("chat"), album
    return None if "forward_origin" in post else _PLAIN


def _is_conflict(error: Exception) -> bool:
    return isinstance(error, RemoteError) and error.code is ReasonCode.RIVAL

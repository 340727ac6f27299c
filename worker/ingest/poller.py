"""Receives the updates of one account: by long polling, or by registering its webhook."""

import math
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import structlog

from shared.core.errors import DatabaseError, PressrelayError, RemoteError, as_failure
from shared.core.reasons import ReasonCode
from shared.core.retry import rest_seconds
from shared.store.inbox.contact import note_contact
from shared.store.key_values import TELEGRAM_PROBLEM, account_key, set_value
from shared.store.leases import Lease, named_lease
from shared.store.tables import NamedLease
from shared.telegram.client import TelegramClient
from shared.telegram.settings import SERVICE, TelegramSettings
from shared.telegram.updates import MESSAGE_KINDS
from worker.engine.chat_names import learn_names
from worker.engine.relay import Relay
from worker.ingest.catch_up import catch_up_of, longest_doubt_seconds
from worker.ingest.updates import ReceivedBy, receive

log = structlog.get_logger()

_POLL_SECONDS = 25
# Telegram makes a poll that repeats an offset at once wait this long.
_REPEATED_POLL_SECONDS = 3
_FULL_PAGE = 100
_ALBUM_CHECK_SECONDS = 0.5
_CONTACT_MARK_SECONDS = 60
_STOP_CHECK_SECONDS = 0.25
_RIVAL_RETRIES = 24


def webhook_path(account: str | None) -> str:
    return f"/webhooks/telegram/{account}" if account else "/webhooks/telegram"


class Receiver:
    def __init__(self, relay: Relay, account: str | None, stopped: threading.Event) -> None:
        self._relay = relay
        self._account = account
        self._bot: TelegramSettings = relay.settings.accounts(SERVICE)[account]
        self._client: TelegramClient = relay.client(SERVICE, account)
        self._log = log.bind(account=account) if account else log
        self._stopped = stopped
        self._failures = 0
        self._problem: str | None = None
        self._contact_marked_at: float | None = None
        self._rival_until = 0.0
        self._pending_since: float | None = None
        self._catch_up = catch_up_of(relay, account)
        self._knows_names = False

    def run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._learn_names()
                if self._bot.webhook_secret:
                    self._follow_webhook()
                else:
                    self._poll_under_lease()
            except Exception as error:  # Nothing may end the only way that updates come in.
                self._back_off(error)
        self._catch_up.stop()

    def _learn_names(self) -> None:
        chats = [route.chat for route in self._relay.settings.mirror_accounts[self._account]]
        self._knows_names = self._knows_names or learn_names(self._relay, chats)

    def _follow_webhook(self) -> None:
        is_registered = bool(self._bot.token and self._relay.settings.http.public_url)
        if is_registered:
            self._register_webhook()
        else:
            self._note_problem(None)
        while not self._stopped.wait(_ALBUM_CHECK_SECONDS):
            try:
                self._check_for_albums(is_registered=is_registered)
            except PressrelayError as error:
                self._catch_up.fell_behind(str(error))
                self._pause(error)
            else:
                self._failures = 0

    def _check_for_albums(self, *, is_registered: bool) -> None:
        """Telegram is asked only while an album waits."""
        catch_up, asked_at = self._catch_up, time.monotonic()
        # Of a webhook that we did not register, Telegram knows only the way to whoever forwards.
        if (sign := catch_up.sign_of_delay()) and not is_registered:
            catch_up.fell_behind(sign)
            return
        if (quiet_in := catch_up.first_quiet_in()) is None:
            self._pending_since = None
        elif catch_up.is_behind or quiet_in <= 0:
            if reason := self._pending_at_telegram(is_registered=is_registered):
                catch_up.fell_behind(reason)
            else:
                catch_up.caught_up(asked_at)

    def _pending_at_telegram(self, *, is_registered: bool) -> str | None:
        if not self._bot.token:
            return None
        try:
            info = self._client.call("getWebhookInfo")
        except RemoteError:
            if is_registered:
                raise
            return None
        if not ((is_registered or info.get("url")) and info.get("pending_update_count")):
            self._pending_since = None
            return None
        self._pending_since = self._pending_since or time.monotonic()
        waited = time.monotonic() - self._pending_since
        # What is stuck at another program's webhook may have nothing to do with us.
        if not is_registered and waited > longest_doubt_seconds(self._relay.settings):
            return None
        return "Telegram has updates that it has not delivered yet"

    def _register_webhook(self) -> None:
        secret = self._bot.webhook_secret
        url = f"{self._relay.settings.http.public_url}{webhook_path(self._account)}"
        self._client.call(
            "setWebhook",
            {
                "url": url,
                "secret_token": secret and secret.get_secret_value(),
                "allowed_updates": MESSAGE_KINDS,
            },
        )
        self._log.info("telegram.webhook_registered", url=url)
        self._all_is_well()

    def _poll_under_lease(self) -> None:
        """Telegram allows one poller for a bot, so the others stand by."""
        worker = self._relay.settings.worker
        name = account_key("telegram-poller", self._account)
        with named_lease(self._relay.database, name, worker) as lease:
            if lease is None:
                self._stopped.wait(worker.heartbeat_for(worker.publication_lease_seconds) / 2)
                return
            if self._problem is None:
                self._log.info("telegram.polling")
            self._catch_up.fell_behind("polling has just begun")
            offset = None
            # The first poll does not wait, so that a problem is known to be over at once.
            wait_seconds = 0
            while True:
                asked_at = time.monotonic()
                if (updates := self._get_updates(lease, offset, wait_seconds)) is None:
                    return
                if len(updates) >= _FULL_PAGE:
                    self._catch_up.fell_behind("Telegram has more updates than fit in one poll")
                for update in updates:
                    lease.check()
                    receive(self._relay, update, ReceivedBy(self._account))
                if not updates:
                    self._catch_up.caught_up(min(asked_at + wait_seconds, time.monotonic()))
                elif offset is not None and len(updates) < _FULL_PAGE:
                    # Without a new offset, Telegram may have cut the page to one update.
                    self._catch_up.caught_up(asked_at)
                # Never a running maximum: after a quiet week the ids may start lower.
                offset = updates[-1]["update_id"] + 1 if updates else None
                self._all_is_well()
                self._learn_names()
                wait_seconds = self._poll_seconds()

    def _poll_seconds(self) -> int:
        """Only an answer shows that nothing is held up, so a poll ends with an album's wait."""
        if self._catch_up.is_behind:
            return 0
        quiet_in = self._catch_up.first_quiet_in()
        return (
            _POLL_SECONDS if quiet_in is None else min(max(math.ceil(quiet_in), 0), _POLL_SECONDS)
        )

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

    def _all_is_well(self) -> None:
        last = self._contact_marked_at
        self._failures = 0
        if time.monotonic() >= self._rival_until:
            if self._problem is not None:
                self._log.info("telegram.recovered")
            if self._problem is not None or last is None:
                self._note_problem(None)
            self._problem = None
        if last is None or time.monotonic() - last > _CONTACT_MARK_SECONDS:
            with suppress(DatabaseError):
                note_contact(self._relay.database, self._account)
            self._contact_marked_at = time.monotonic()

    def _back_off(self, error: Exception) -> None:
        if not isinstance(error, PressrelayError):
            self._log.exception("unexpected error")
        problem = str(error)
        self._catch_up.fell_behind(problem)
        if problem != self._problem:
            self._log.warning("telegram.not_receiving", reason=problem)
            self._note_problem((as_failure(error).code, problem))
        self._problem = problem
        retry_base = self._relay.settings.worker.retry_base_seconds
        if isinstance(error, RemoteError) and error.code is ReasonCode.RIVAL:
            # Two pollers take turns, so one answered poll does not show that the other has gone.
            self._rival_until = time.monotonic() + retry_base * _RIVAL_RETRIES
        self._pause(error)

    def _pause(self, error: Exception | None = None) -> None:
        self._failures += 1
        base = min(1, self._relay.settings.worker.retry_base_seconds)
        pause = rest_seconds(self._failures, base)
        asked = error.retry_after if isinstance(error, RemoteError) else None
        self._stopped.wait(max(pause, asked or 0))

    def _note_problem(self, problem: tuple[str, str] | None) -> None:
        with suppress(DatabaseError):
            set_value(self._relay.database, account_key(TELEGRAM_PROBLEM, self._account), problem)

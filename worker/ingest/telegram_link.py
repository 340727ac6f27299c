"""Keeps Telegram delivering: by long polling, or by registering the webhook."""

import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import structlog

from shared.backoff import backoff_seconds
from shared.errors import DatabaseUnavailableError, PressrelayError, RemoteError
from shared.store.contact import note_contact
from shared.store.leases import Lease, named_lease
from shared.store.marks import TELEGRAM_PROBLEM, set_mark
from shared.store.tables import NamedLease
from shared.telegram.updates import MESSAGE_KINDS
from worker.ingest.receiving import receive
from worker.relay import Relay

log = structlog.get_logger()

WEBHOOK_PATH = "/webhooks/telegram"
_POLL_SECONDS = 25
_CONTACT_MARK_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 30
_STOP_CHECK_SECONDS = 0.25
_RIVAL = "other getUpdates"
_RIVAL_RETRIES = 24
_CONFLICT_HINTS = {
    "webhook is active": (
        "Set telegram.webhook_secret to use the webhook. Or, if nothing else needs it, "
        "open https://api.telegram.org/bot<token>/deleteWebhook"
    ),
    _RIVAL: "Another program polls with this token; give each its own bot",
}


class TelegramLink:
    def __init__(self, relay: Relay, stopped: threading.Event) -> None:
        self._relay = relay
        self._stopped = stopped
        self._failures = 0
        self._problem: str | None = None
        self._contact_marked_at: float | None = None
        self._rival_until = 0.0

    def run(self) -> None:
        settings = self._relay.settings
        if not (settings.mirror and settings.telegram.token):
            return
        if settings.telegram.webhook_secret and not settings.http.public_url:
            self._mark(TELEGRAM_PROBLEM, None)
            return
        while not self._stopped.is_set():
            try:
                if settings.telegram.webhook_secret:
                    self._register_webhook()
                    return
                self._poll_under_lease()
            except Exception as error:  # Nothing may end the only way that updates come in.
                self._back_off(error)

    def _register_webhook(self) -> None:
        settings = self._relay.settings
        secret = settings.telegram.webhook_secret
        url = f"{settings.http.public_url}{WEBHOOK_PATH}"
        self._relay.telegram.call(
            "setWebhook",
            {
                "url": url,
                "secret_token": secret and secret.get_secret_value(),
                "allowed_updates": MESSAGE_KINDS,
            },
        )
        log.info("telegram.webhook_registered", url=url)
        self._all_is_well()

    def _poll_under_lease(self) -> None:
        """Telegram allows one poller for a bot, so the others stand by."""
        worker = self._relay.settings.worker
        with named_lease(self._relay.database, "telegram-poller", worker) as lease:
            if lease is None:
                self._stopped.wait(worker.heartbeat_for(worker.publication_lease_seconds) / 2)
                return
            if self._problem is None:
                log.info("telegram.polling")
            offset = None
            # The first look does not wait, so that a problem is known to be over at once.
            wait_seconds = 0
            while (updates := self._get_updates(lease, offset, wait_seconds)) is not None:
                for update in updates:
                    lease.check()
                    receive(self._relay, update)
                    # Never a running maximum: after a quiet week the ids may start lower.
                    offset = update["update_id"] + 1
                if not updates:
                    offset = None
                wait_seconds = _POLL_SECONDS
                self._all_is_well()

    def _get_updates(
        self, lease: Lease[NamedLease], offset: int | None, wait_seconds: int
    ) -> list[dict[str, Any]] | None:
        """Confirms the updates below `offset`. Gives None as soon as the process is stopping."""
        lease.check(wait_seconds)
        params = {"offset": offset, "timeout": wait_seconds, "allowed_updates": MESSAGE_KINDS}
        timeout = wait_seconds + self._relay.settings.worker.request_timeout_seconds
        answer: Future[list[dict[str, Any]]] = Future()

        def ask() -> None:
            try:
                answer.set_result(self._relay.telegram.call("getUpdates", params, timeout=timeout))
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
                log.info("telegram.recovered")
            if self._problem is not None or last is None:
                self._mark(TELEGRAM_PROBLEM, None)
            self._problem = None
        if last is None or time.monotonic() - last > _CONTACT_MARK_SECONDS:
            with suppress(DatabaseUnavailableError):
                note_contact(self._relay.database)
            self._contact_marked_at = time.monotonic()

    def _back_off(self, error: Exception) -> None:
        if not isinstance(error, PressrelayError):
            log.exception("unexpected error")
        hints = (hint for words, hint in _CONFLICT_HINTS.items() if words in str(error))
        problem = ". ".join([str(error), *hints])
        if problem != self._problem:
            log.warning("telegram.not_receiving", reason=problem)
            self._mark(TELEGRAM_PROBLEM, problem)
        self._failures, self._problem = self._failures + 1, problem
        retry_base = self._relay.settings.worker.retry_base_seconds
        if _RIVAL in problem:
            # Two pollers take turns, so one answered poll does not show that the other has gone.
            self._rival_until = time.monotonic() + retry_base * _RIVAL_RETRIES
        base = min(1, retry_base)
        pause = backoff_seconds(self._failures, base, base * _LONGEST_PAUSE_SECONDS)
        asked = error.retry_after if isinstance(error, RemoteError) else None
        self._stopped.wait(max(pause, asked or 0))

    def _mark(self, name: str, value: str | None) -> None:
        with suppress(DatabaseUnavailableError):
            set_mark(self._relay.database, name, value)

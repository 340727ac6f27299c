"""Tells of a database that is down or full. The other alerts need the database; this one cannot."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace

import structlog

from shared.core.errors import DatabaseError, RemoteError
from shared.core.language import _
from shared.store.health.probe import check_health
from shared.store.inbox.chat_names import read_owners
from worker.engine.relay import Relay
from worker.health.alerts import (
    CALM_CHECKS,
    alert_text,
    all_clear_text,
    has_arrived,
    log_raised,
    send_alert,
)
from worker.health.problem import Level, Problem, check_interval

log = structlog.get_logger()

_FAILED_CHECKS = 3
"""In a row, so that a restart of the database makes no message."""
_ANSWER_SECONDS = 10
_OUTAGE = Problem(
    cause="database",
    level=Level.URGENT,
    headline=_("The database cannot be used"),
    advice=_(
        "Check that it runs, and that its disk has room. Work goes on by itself afterwards. "
        "Telegram keeps updates for 24 hours."
    ),
    all_clear=_("The database works again."),
)


class OutageMonitor:
    """Every role has one. `may_tell` picks the one process that writes to `alert_chat`."""

    def __init__(self, relay: Relay, may_tell: Callable[[], bool]) -> None:
        self._relay, self._may_tell = relay, may_tell
        self._probe: Future[str | None] | None = None
        self._failed_checks = self._calm_checks = 0
        self._is_logged = self._is_sent = False
        self._not_before = 0.0
        self._send_problem: str | None = None

    def run(self) -> None:
        while True:
            time.sleep(check_interval(self._relay.settings))
            self.check()

    def check(self) -> None:
        problem = self._problem()
        self._failed_checks = self._failed_checks + 1 if problem else 0
        self._calm_checks = 0 if problem else self._calm_checks + 1
        if self._is_sent:
            # Keeps the right to tell for as long as this process owes the all-clear.
            self._may_tell()
        if self._failed_checks >= _FAILED_CHECKS:
            self._raise(replace(_OUTAGE, reason=problem))
        elif self._is_logged and self._calm_checks >= CALM_CHECKS:
            self._clear()

    def _raise(self, problem: Problem) -> None:
        if not self._is_logged:
            log_raised(problem)
            self._is_logged = True
        has_chat = self._relay.settings.telegram.alert_chat is not None
        if has_chat and not self._is_sent and self._may_tell():
            self._is_sent = self._tell(alert_text(self._relay, problem))

    def _clear(self) -> None:
        if not self._is_sent or self._tell(all_clear_text(_OUTAGE.all_clear)):
            log.info("alert.over", message=_OUTAGE.all_clear)
            self._is_logged = self._is_sent = False

    def _tell(self, text: str) -> bool:
        if time.monotonic() < self._not_before:
            return False
        try:
            send_alert(self._relay, text)
        except DatabaseError:
            # It is not known whose the alert chat's @name is.
            return False
        except RemoteError as error:
            if str(error) != self._send_problem:
                log.warning("alert.not_sent", reason=str(error))
            self._send_problem = str(error)
            self._not_before = time.monotonic() + (error.retry_after or 0)
            return has_arrived(error)
        self._send_problem = None
        return True

    def _problem(self) -> str | None:
        """Asks in a thread, because a frozen server never answers. One at a time."""
        if self._probe is None or self._probe.done():
            self._probe = Future()
            threading.Thread(target=self._ask, args=[self._probe], daemon=True).start()
        if wait([self._probe], _ANSWER_SECONDS).done:
            return self._probe.result()
        return _("{name} does not answer", name=self._relay.database.name)

    def _ask(self, answer: Future[str | None]) -> None:
        try:
            check_health(self._relay.database, self._relay.settings.worker)
            self._relay.chat_ids |= read_owners(self._relay.database)
        except Exception as error:  # Whatever it is, the database took no write.
            answer.set_result(str(error) or type(error).__name__)
        else:
            answer.set_result(None)

"""Gives a running process new settings: on SIGHUP, or when `pressrelay reload` asks."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue

import structlog

from shared.core.errors import DatabaseError, PressrelayError
from shared.core.redaction import redact
from shared.core.wording import name_bug
from shared.settings.changes import reread
from shared.settings.root import Settings
from shared.store.database import Database
from shared.store.reloads import (
    ProcessReport,
    drop_reports,
    fresh_seconds,
    last_request,
    read_reports,
    request_reload,
    save_report,
)
from worker.engine.relay import Relay

log = structlog.get_logger()

_LOOK_SECONDS = 1
_ANSWER_LOOK_SECONDS = 0.1
_START_SECONDS = 10
"""The longest between reading the settings and making the relay."""
_KEEP_REPORTS_SECONDS = 3600
_GOODBYE_SECONDS = 1


class Reloader:
    """One for a process. All else reads `relay.settings` afresh, or is told through `on_reload`."""

    def __init__(self, relay: Relay, role: str) -> None:
        self._relay = relay
        self._report = ProcessReport(f"{role} {os.getpid()}@{socket.gethostname()}")
        self._saved: ProcessReport | None = None
        self._saved_at = 0.0
        self._reloading = threading.Lock()
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="reload", daemon=True)
        self.on_reload: list[Callable[[Settings], None]] = []
        """Each is given the settings that were in force before."""

    def take_hangups(self) -> None:
        """On a thread of its own, which a database that hangs does not hold up."""
        # Unlike an event, it may be used inside a signal's handler.
        hangups: SimpleQueue[None] = SimpleQueue()

        def serve() -> None:
            while True:
                hangups.get()
                self.reload()

        signal.signal(signal.SIGHUP, lambda *_: hangups.put(None))
        # A role's command has held it back until now.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        threading.Thread(target=serve, name="hangups", daemon=True).start()

    def start(self) -> None:
        """From its return on, `pressrelay reload` knows of this process."""
        with suppress(DatabaseError):
            drop_reports(self._relay.database, self._report.name, older_than=_KEEP_REPORTS_SECONDS)
            self._look()
        self._watcher.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._watcher.is_alive():
            self._watcher.join(_GOODBYE_SECONDS)

    def reload(self) -> None:
        with self._reloading:
            old = self._relay.settings
            try:
                settings, kept = reread(old)
            except Exception as error:  # Whatever it is, the old settings stay in force.
                is_ours = isinstance(error, PressrelayError)
                reason = redact(str(error) if is_ours else name_bug(error))
                log.error("settings.refused", reason=reason)
                self._report = replace(self._report, refusal=reason)
                return
            self._relay.use(settings)
            self._report = replace(self._report, refusal=None, needs_restart=kept)
            log.info("settings.reloaded", clients=len(settings.clients))
            if kept:
                log.warning("settings.need_restart", settings=", ".join(kept))
        # They may wait for the database, which must not keep the next settings out.
        threading.Thread(target=self._follow, args=[old], name="reloaded", daemon=True).start()

    def _follow(self, old: Settings) -> None:
        for follow in self.on_reload:
            # What they do there only saves time: the sweeps come to it too.
            with suppress(DatabaseError):
                follow(old)

    def _watch(self) -> None:
        while not self._stopped.wait(_LOOK_SECONDS):
            with suppress(DatabaseError):
                self._look()
        with suppress(DatabaseError):
            drop_reports(self._relay.database, self._report.name, older_than=_KEEP_REPORTS_SECONDS)

    def _look(self) -> None:
        relay = self._relay
        request, age = last_request(relay.database)
        if request != self._report.answers:
            is_from_before = age > time.time() - relay.started_at + _START_SECONDS
            if self._saved or not is_from_before:
                self.reload()
            with self._reloading:
                self._report = replace(self._report, answers=request)
        report, renewal = self._report, relay.settings.worker.publication_lease_seconds / 3
        if report != self._saved or time.monotonic() - self._saved_at >= renewal:
            save_report(relay.database, report)
            self._saved, self._saved_at = report, time.monotonic()


def reload_all(database: Database, settings: Settings) -> tuple[list[ProcessReport], list[str]]:
    """Ask every process. Returns the answers, and the names of those that gave none."""
    request = request_reload(database)
    deadline = time.monotonic() + 2 * fresh_seconds(settings)
    asked: set[str] = set()
    answers: dict[str, ProcessReport] = {}
    while True:
        running = {report.name: report for report in read_reports(database, settings)}
        asked |= running.keys()
        answers |= {name: report for name, report in running.items() if report.answers >= request}
        if running.keys() <= answers.keys() or time.monotonic() > deadline:
            return list(answers.values()), sorted(asked - answers.keys())
        time.sleep(_ANSWER_LOOK_SECONDS)

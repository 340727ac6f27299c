"""The long-running commands. Each ends on SIGTERM, after the work that is under way."""

import os
import signal
import socket
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog
from celery.beat import Service
from celery.exceptions import SecurityWarning
from celery.worker import state as worker_state

from worker.app import app
from worker.relay import Relay
from worker.runtime.process import install

log = structlog.get_logger()


def run_all(relay: Relay) -> None:
    from worker.ingest.serving import ingesting

    _on_stop_signal(_stop_worker)
    install(relay, app)
    with ingesting(relay), _beating():
        _work()


def run_ingest(relay: Relay) -> None:
    from worker.ingest.serving import ingesting

    stopped = threading.Event()
    _on_stop_signal(stopped.set)
    install(relay, app)
    with ingesting(relay):
        stopped.wait()


def run_worker(relay: Relay) -> None:
    _on_stop_signal(_stop_worker)
    install(relay, app)
    _work()


def run_beat(relay: Relay) -> None:
    stopped = threading.Event()
    _on_stop_signal(stopped.set)
    install(relay, app)
    with _beating():
        stopped.wait()


def _work() -> None:
    # It is about pickled tasks, which are not accepted, and names an option that we lack.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    worker = app.Worker(
        hostname=f"pressrelay-{os.getpid()}@{socket.gethostname()}",
        quiet=True,
        without_mingle=True,
        without_gossip=True,
    )
    worker.start()
    if worker.exitcode:
        raise SystemExit(worker.exitcode)


@contextmanager
def _beating() -> Iterator[None]:
    """Beat in a thread, since `worker -B` would fork. It starts afresh after any error."""
    stopped = threading.Event()
    beat = Service(app, scheduler_cls=app.conf.beat_scheduler)

    def tick() -> None:
        nonlocal beat
        app.set_current()
        while not stopped.is_set():
            try:
                beat.start()
            except Exception as error:
                log.warning("beat.restarting", reason=str(error))
                stopped.wait(1)
                beat = Service(app, scheduler_cls=app.conf.beat_scheduler)

    threading.Thread(target=tick, name="beat", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        beat.stop()


def _stop_worker() -> None:
    """For a signal that comes before Celery has put in its own handlers."""
    worker_state.should_stop = 0


def _on_stop_signal(action: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: action())

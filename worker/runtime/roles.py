"""The long-running commands. Each ends on SIGTERM, after the work that is under way."""

import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import structlog
from celery.beat import Service
from celery.exceptions import SecurityWarning
from celery.worker import state as worker_state

from shared.core.errors import UsageError
from shared.settings.root import Settings
from worker.engine.relay import Relay
from worker.runtime.beat import MonotonicScheduler
from worker.runtime.celery_app import app
from worker.runtime.memory import start_collector, use_one_heap
from worker.runtime.process import (
    install,
    monitor_database,
    open_database,
    require_broker,
    take_hangups,
)
from worker.runtime.reload import Reloader
from worker.runtime.startup import wait_for_database

log = structlog.get_logger()

_GOODBYE_SECONDS = 4


def run_all(relay: Relay) -> None:
    from worker.web.server import ingesting

    with _running(relay, "run", _stop_worker, serves_http=True), ingesting(relay), _beating():
        _work()


def run_ingest(relay: Relay) -> None:
    from worker.web.server import ingesting

    stopped = threading.Event()
    with _running(relay, "ingest", stopped.set, serves_http=True):
        monitor_database(relay, "ingest")
        with ingesting(relay):
            start_collector()
            stopped.wait()


def run_worker(relay: Relay) -> None:
    with _running(relay, "worker", _stop_worker):
        _work()


def run_beat(relay: Relay) -> None:
    stopped = threading.Event()
    with _running(relay, "beat", stopped.set), _beating():
        log.info("beat.ready")
        stopped.wait()


def run_flower(settings: Settings, host: str, port: int) -> None:
    """It needs no database, so it still shows the workers while that is down."""
    from worker.runtime.flower import serve_flower

    require_broker(settings)
    if settings.http.console_password is None:
        raise UsageError("http.console_password is not set, and Flower does not run without it")
    reloader = _prepare(relay := Relay(settings), "flower")
    threading.Thread(target=reloader.start, daemon=True).start()
    serve_flower(app, host, port, lambda: relay.settings.http.console_password)
    reloader.stop()
    # It has nothing to save, and a usual exit would wait for its threads that wait for Redis.
    os._exit(0)


@contextmanager
def _running(
    relay: Relay, role: str, stop: Callable[[], None], *, serves_http: bool = False
) -> Iterator[None]:
    reloader = _prepare(relay, role)
    check = partial(open_database, relay)
    wait_for_database(relay.settings, check, serves_http=serves_http)
    reloader.start()
    _on_stop_signal(stop)
    try:
        yield
    finally:
        reloader.stop()


def _on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop())


def _prepare(relay: Relay, role: str) -> Reloader:
    use_one_heap()
    reloader = take_hangups(relay, role)
    _on_stop_signal(sys.exit)
    # Meant for some other Celery program, they would outrank our settings.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    install(relay, app)
    return reloader


def _work() -> None:
    # It is about pickled tasks, which are not accepted, and names an option that we lack.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    worker = app.Worker(
        hostname=f"pressrelay-{os.getpid()}@{socket.gethostname()}",
        quiet=True,
        without_mingle=True,
        without_gossip=True,
    )
    with _not_waiting_for_redis():
        worker.start()
    # Celery counts Ctrl-C as a failure.
    if worker.exitcode and worker_state.should_stop is None:
        raise SystemExit(worker.exitcode)


@contextmanager
def _not_waiting_for_redis() -> Iterator[None]:
    """On a frozen Redis, Celery's goodbyes take a minute. Leave soon after the last task ends."""
    ended = threading.Event()

    def exit_when_idle() -> None:
        idle_seconds = 0
        while not ended.wait(1):
            waiting = worker_state.should_stop is not None and not worker_state.active_requests
            idle_seconds = idle_seconds + 1 if waiting else 0
            if idle_seconds > _GOODBYE_SECONDS:
                log.warning("worker.stopped", reason="the broker does not answer")
                os._exit(0)

    if not app.conf.broker_url.startswith("memory:"):
        threading.Thread(target=exit_when_idle, name="goodbye", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def _beating() -> Iterator[None]:
    """Beat in a thread, since `worker -B` would fork."""
    beat = Service(app, scheduler_cls=MonotonicScheduler)
    threading.Thread(target=beat.start, name="beat", daemon=True).start()
    try:
        yield
    finally:
        beat.stop()


def _stop_worker() -> None:
    """For a signal that comes before Celery has put in its own handlers."""
    worker_state.should_stop = 0

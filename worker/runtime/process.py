"""The one relay of a process that runs Celery, however it was started."""

import atexit
import logging
import secrets
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from celery import Celery, current_app, signals
from celery.concurrency import get_implementation

from shared.core.errors import DatabaseError, UsageError
from shared.core.logs import configure_logging
from shared.settings.changes import changed_outgoing_routes, changed_sites
from shared.settings.load import load_settings
from shared.settings.root import Settings
from shared.store.key_values import presence_key, set_value
from shared.store.mirror.publications import stop_resting
from shared.store.outbox.feeds import start_afresh
from shared.store.schema import require_current
from worker.engine.lanes import count_lanes
from worker.engine.relay import Relay
from worker.engine.respelling import follow_crossposts
from worker.engine.site_names import follow_names
from worker.engine.task_names import ANNOUNCE_SWEEP_TASK, MIRROR_SWEEP_TASK, PLUGIN_SWEEP_TASK
from worker.health.outage import OutageMonitor
from worker.health.problem import LAST_CHECK, check_interval
from worker.mirror.site_identity import follow_settings
from worker.runtime.broker import check_broker_url, hold_lease, log_outages_briefly
from worker.runtime.reload import Reloader
from worker.runtime.task_queue import TaskQueue

log = structlog.get_logger()

_settings: Settings | None = None
_relay: Relay | None = None
_reloader: Reloader | None = None
_inherited: list[Relay] = []
"""Kept, because collecting a relay would close connections that another process uses."""
_roles: set[str] = set()
_starting = threading.Lock()

_CHECKS_PER_LEASE = 4
_SHORTEST_LEASE_SECONDS = 30


def current_settings() -> Settings:
    global _settings
    if _relay is not None:
        return _relay.settings
    _settings = _settings or load_settings()
    return _settings


def current_relay(app: Celery) -> Relay:
    """The relay that a command has installed, or for `celery -A` one from the usual settings."""
    if _relay is not None:
        return _relay
    relay = Relay(current_settings())
    require_broker(relay.settings)
    open_database(relay)
    return install(relay, app)


def open_database(relay: Relay) -> None:
    require_current(relay.database)
    follow_settings(relay)
    follow_crossposts(relay)


def install(relay: Relay, app: Celery) -> Relay:
    global _settings, _relay
    _settings, _relay = None, relay
    check_broker_url(app)
    # Else other threads would get a blank app from Celery.
    app.set_default()
    relay.enqueue = TaskQueue(app).enqueue
    return relay


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _after_fork(**_: object) -> None:
    """A child of `celery worker --pool prefork` must not use its parent's connections."""
    if _relay is not None:
        _inherited.append(_relay)
        # Its parent's signal does not reach it, so there SIGHUP stays Celery's restart.
        Reloader(install(Relay(_relay.settings), current_app), "worker").start()


def take_hangups(relay: Relay, role: str) -> Reloader:
    """Call this on the main thread. Under `celery -A`, until then SIGHUP ends the process."""
    global _reloader
    _reloader = Reloader(relay, role)
    _reloader.take_hangups()
    return _reloader


def join_reloads(app: Celery, role: str, *, on_hangup: bool = True) -> None:
    """For `celery -A`. A role of ours has done it already."""
    global _reloader
    if _reloader is None:
        relay = current_relay(app)
        _reloader = take_hangups(relay, role) if on_hangup else Reloader(relay, role)
        _reloader.start()
        atexit.register(_reloader.stop)


def follow_reloads(relay: Relay, consumer: Any) -> None:
    """For a worker."""
    if _reloader is not None:
        if has_threads(consumer.controller):
            _reloader.on_reload.append(_PoolGrowth(relay, consumer))
        _reloader.on_reload.append(partial(take_up_changes, relay))


def has_threads(worker: Any) -> bool:
    return get_implementation(worker.pool_cls) is get_implementation("threads")


class _PoolGrowth:
    """New sites need new lanes. Celery's `pool_grow` does this for processes only."""

    def __init__(self, relay: Relay, consumer: Any) -> None:
        self._relay, self._consumer, self._lock = relay, consumer, threading.Lock()
        # The settings may have changed since the pool was made.
        self(relay.settings)

    def __call__(self, _old: Settings) -> None:
        with self._lock:
            worker, pool = self._consumer.controller, self._consumer.pool
            if (more := count_lanes(self._relay.settings) - worker.room_for_lanes) > 0:
                worker.room_for_lanes += more
                pool.executor._max_workers = pool.limit = pool.limit + more
                self._consumer._update_prefetch_count(more)


def take_up_changes(relay: Relay, old: Settings) -> None:
    """What `begin_work` does for all, for what a reload has changed: it may be a fix."""
    follow_names(relay := relay.snapshot())
    follow_crossposts(relay)
    stop_resting(relay.database, changed_sites(old, relay.settings))
    start_afresh(relay.database, changed_outgoing_routes(old, relay.settings))
    _sweep(relay)


def _sweep(relay: Relay) -> None:
    relay.enqueue(MIRROR_SWEEP_TASK)
    if relay.settings.outgoing:
        relay.enqueue(ANNOUNCE_SWEEP_TASK)
    if relay.settings.plugin_sites:
        relay.enqueue(PLUGIN_SWEEP_TASK)


@signals.worker_init.connect  # type: ignore[untyped-decorator]
def _make_room_for_lanes(sender: Any, **_: object) -> None:
    """A pool of threads starts one only when all are busy, so the room costs nothing."""
    if has_threads(sender):
        sender.room_for_lanes = count_lanes(current_settings())
        sender.concurrency += sender.room_for_lanes


def require_broker(settings: Settings) -> None:
    if settings.broker_url is None:
        raise UsageError(
            "broker_url is not set. The separate roles need Redis; `pressrelay run` does not"
        )


def start_logging() -> None:
    if not logging.getLogger().handlers:
        configure_logging(as_json=current_settings().log_format == "json")


def begin_work(relay: Relay, app: Celery) -> None:
    log_outages_briefly()
    show_presence(relay, "worker")
    if relay.settings.broker_url:
        from worker.runtime.default_queue import DefaultQueue

        collect = DefaultQueue(relay, app).run
        threading.Thread(target=collect, name="default-queue", daemon=True).start()
    with suppress(DatabaseError):
        # Else the time that the relay was stopped would count as checks that never came.
        set_value(relay.database, LAST_CHECK)
        # A restart usually follows a fix, such as a new password.
        stop_resting(relay.database, relay.settings.sites)
        start_afresh(relay.database, relay.settings.outgoing)
    _sweep(relay)
    log.info("worker.ready", concurrency=relay.settings.worker.concurrency)


def show_presence(relay: Relay, role: str) -> None:
    """Renew the role's sign of life for as long as the process lives."""
    worker = relay.settings.worker
    monitor_database(relay, role)

    def renew() -> None:
        while True:
            with suppress(DatabaseError):
                set_value(relay.database, presence_key(role))
            time.sleep(worker.publication_lease_seconds / 3)

    threading.Thread(target=renew, name=f"{role}-presence", daemon=True).start()


def monitor_database(relay: Relay, role: str) -> None:
    """Starts one outage monitor for the process, however many roles it has."""
    token = secrets.token_hex(8)
    seconds = max(_SHORTEST_LEASE_SECONDS, _CHECKS_PER_LEASE * check_interval(relay.settings))

    def may_tell() -> bool:
        if relay.settings.broker_url is None:
            return True
        try:
            return hold_lease(current_app, "outage_alert", token, seconds)
        except Exception:  # Each layer below kombu has errors of its own.
            return "beat" in _roles

    with _starting:
        if not _roles:
            monitor = OutageMonitor(relay, may_tell)
            threading.Thread(target=monitor.run, name="outage-monitor", daemon=True).start()
        _roles.add(role)

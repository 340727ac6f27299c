"""The one relay of a process that runs Celery, however it was started."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from typing import Any

import structlog
from celery import Celery, current_app, signals
from celery.concurrency import get_implementation

from shared.core.errors import DatabaseError, UsageError
from shared.core.logs import configure_logging
from shared.settings.load import load_settings
from shared.settings.root import Settings
from shared.store.key_values import presence_key, set_value
from shared.store.mirror.publications import stop_resting
from shared.store.outbox.feeds import start_afresh
from shared.store.schema import require_current
from worker.engine.lanes import count_lanes
from worker.engine.relay import Relay
from worker.engine.task_names import ANNOUNCE_SWEEP_TASK, MIRROR_SWEEP_TASK
from worker.health.outage import OutageMonitor
from worker.health.problem import LAST_CHECK, check_interval
from worker.runtime.broker import check_broker_url, hold_lease, log_outages_briefly
from worker.runtime.task_queue import TaskQueue

log = structlog.get_logger()

_settings: Settings | None = None
_relay: Relay | None = None
_inherited: list[Relay] = []
"""Kept, because collecting a relay would close connections that another process uses."""
_roles: set[str] = set()
_starting = threading.Lock()

_CHECKS_PER_LEASE = 4
_SHORTEST_LEASE_SECONDS = 30


def current_settings() -> Settings:
    global _settings
    _settings = _settings or load_settings()
    return _settings


def current_relay(app: Celery) -> Relay:
    """The relay that a command has installed, or for `celery -A` one from the usual settings."""
    if _relay is not None:
        return _relay
    relay = Relay(current_settings())
    require_broker(relay.settings)
    require_current(relay.database)
    return install(relay, app)


def install(relay: Relay, app: Celery) -> Relay:
    global _settings, _relay
    _settings, _relay = relay.settings, relay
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
        install(Relay(_relay.settings), current_app)


@signals.worker_init.connect  # type: ignore[untyped-decorator]
def _make_room_for_lanes(sender: Any, **_: object) -> None:
    """A pool of threads starts one only when all are busy, so the room costs nothing."""
    if get_implementation(sender.pool_cls) is get_implementation("threads"):
        sender.concurrency += count_lanes(current_settings())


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
        start_afresh(relay.database)
    relay.enqueue(MIRROR_SWEEP_TASK)
    if relay.settings.announce:
        relay.enqueue(ANNOUNCE_SWEEP_TASK)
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

"""The Celery app and the beat schedule."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import Celery, signals

from shared.core.errors import PressrelayError
from shared.settings.root import Settings
from worker.engine.task_names import (
    ANNOUNCE_SWEEP_TASK,
    CHECK_DELETIONS_TASK,
    CLEANUP_TASK,
    FLUSH_TASK,
    MIRROR_SWEEP_TASK,
    MONITOR_TASK,
    PLUGIN_SWEEP_TASK,
)
from worker.health.problem import check_interval
from worker.runtime import process
from worker.runtime.broker import DEFAULT_QUEUE, QUEUE, broker_settings, check_broker_url
from worker.runtime.memory import start_collector, use_one_heap
from worker.runtime.startup import wait_for_database

_LONGEST_CLEANUP_PAUSE = 300

# The tasks are an entry point, which Celery loads by name as a worker starts.
app = Celery("pressrelay", include=["worker.tasks"])


def beat_schedule(settings: Settings) -> dict[str, Any]:
    worker = settings.worker
    sweep = worker.sweep_seconds
    periods = {
        MIRROR_SWEEP_TASK: sweep,
        FLUSH_TASK: min(sweep, worker.media_group_wait_seconds or sweep),
        CLEANUP_TASK: min(
            _LONGEST_CLEANUP_PAUSE, max(sweep, worker.orphan_media_cleanup_after_seconds)
        ),
        MONITOR_TASK: check_interval(settings),
    }
    if settings.following_deletions:
        periods[CHECK_DELETIONS_TASK] = min(check_interval(settings), worker.deletion_check_seconds)
    if settings.outgoing:
        periods[ANNOUNCE_SWEEP_TASK] = min(sweep, worker.poll_site_seconds)
    if settings.plugin_sites:
        periods[PLUGIN_SWEEP_TASK] = min(sweep, worker.poll_site_seconds)
    return {task: {"task": task, "schedule": seconds} for task, seconds in periods.items()}


@contextmanager
def _exiting_on_error() -> Iterator[None]:
    """Celery would print a traceback, or in a signal's handler log the error and go on."""
    try:
        yield
    except PressrelayError as error:
        print(f"pressrelay: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None


def _configuration() -> dict[str, Any]:
    with _exiting_on_error():
        settings = process.current_settings()
    return {
        **broker_settings(settings),
        "beat_schedule": beat_schedule(settings),
        "beat_scheduler": "worker.runtime.beat:MonotonicScheduler",
        "beat_max_loop_interval": 1,
        "task_ignore_result": True,
        "worker_pool": "threads",
        "worker_concurrency": settings.worker.concurrency,
        "worker_redirect_stdouts": False,
    }


app.add_defaults(_configuration)


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _keep_our_logging(**_: Any) -> None:
    process.start_logging()


@signals.worker_init.connect  # type: ignore[untyped-decorator]
@signals.beat_init.connect  # type: ignore[untyped-decorator]
def _check_before_start(**_: Any) -> None:
    use_one_heap()
    with _exiting_on_error():
        check_broker_url(app)
        process.start_logging()
        wait_for_database(process.current_settings(), lambda: process.current_relay(app))


@signals.celeryd_after_setup.connect  # type: ignore[untyped-decorator]
def _keep_to_our_queue(**_: Any) -> None:
    """Even under `-Q celery`, with which a worker would discard another program's tasks."""
    if DEFAULT_QUEUE in (queues := app.amqp.queues).consume_from and QUEUE in queues:
        queues.select([QUEUE])


@signals.celeryd_after_setup.connect  # type: ignore[untyped-decorator]
def _reload_on_hangup(instance: Any, **_: Any) -> None:
    if has_threads := process.has_threads(instance):
        # Else Celery takes the signal next, and restarts the worker on it.
        instance._isatty = True
    process.join_reloads(app, "worker", on_hangup=has_threads)


@signals.worker_ready.connect  # type: ignore[untyped-decorator]
def _worker_is_ready(sender: Any, **_: Any) -> None:
    start_collector()
    process.follow_reloads(process.current_relay(app), sender)
    process.begin_work(process.current_relay(app), app)


@signals.beat_init.connect  # type: ignore[untyped-decorator]
def _beat_is_ready(**_: Any) -> None:
    start_collector()
    process.join_reloads(app, "beat")
    process.show_presence(process.current_relay(app), "beat")

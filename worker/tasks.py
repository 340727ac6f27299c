"""The Celery tasks. Each decodes its arguments and calls one flow."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import structlog
from celery.exceptions import Reject

from shared.core.errors import DatabaseError, PressrelayError
from shared.store.mirror.tables import Publication
from worker.actions.outbox import outbox_of
from worker.announce import discovery
from worker.announce.polling import poll_sites
from worker.engine.relay import Relay
from worker.engine.task_names import (
    ANNOUNCE_SWEEP_TASK,
    CHECK_DELETIONS_TASK,
    CHECK_SITES_TASK,
    CLEANUP_TASK,
    DELIVER_TASK,
    DISCOVER_TASK,
    EXCHANGE_TASK,
    FETCH_MISSED_TASK,
    FLUSH_TASK,
    LEARN_TITLES_TASK,
    MIRROR_MESSAGE_TASK,
    MIRROR_SWEEP_TASK,
    MONITOR_TASK,
    PLUGIN_SWEEP_TASK,
    POLL_SITES_TASK,
    PUBLISH_TASK,
)
from worker.health.monitor import check_sites, run_monitor
from worker.health.titles import learn_titles
from worker.ingest.deletions import check_deletions
from worker.ingest.updates import receive
from worker.mirror import dispatch
from worker.mirror.cleanup import clean_up_and_log
from worker.outbox import dispatch as outbox
from worker.plugin.exchange import exchange, exchange_with_sites
from worker.runtime.celery_app import app
from worker.runtime.process import current_relay

log = structlog.get_logger()

_DATABASE_DOWN_SECONDS = 1
_flows: dict[str, Callable[..., None]] = {}


def task(name: str) -> Callable[[Callable[..., None]], Any]:
    """Registers a function that takes the relay and the task's arguments."""

    def register(flow: Callable[..., None]) -> Any:
        @wraps(flow, assigned=("__name__", "__doc__"))
        def run(*arguments: Any, **keywords: Any) -> None:
            run_task(current_relay(app), name, *arguments, **keywords)

        _flows[name] = flow
        return app.task(name=name, typing=False)(run)

    return register


def run_task(
    relay: Relay, name: str, /, *arguments: Any, tick_seconds: float = 0, **keywords: Any
) -> None:
    """Beat gives `tick_seconds`, the task's period."""
    try:
        with _tick(relay, name, tick_seconds) if tick_seconds else nullcontext(True) as is_wanted:
            if is_wanted:
                with relay.database.keeping_time():
                    _flows[name](relay.snapshot(), *arguments, **keywords)
    except PressrelayError as error:
        # Its rows are still due, so the sweep brings them back.
        log.warning("task.interrupted", task=name, reason=str(error))


@contextmanager
def _tick(relay: Relay, name: str, seconds: float) -> Iterator[bool]:
    """Drops ticks that have piled up. Celery's `expires` would rely on two hosts' clocks."""
    with relay.lanes.thread_for(name, most=1) as granted:
        now = time.monotonic()
        if is_wanted := granted and now - relay.ticked_at.get(name, -seconds) >= seconds / 2:
            relay.ticked_at[name] = now
        yield is_wanted


task(PUBLISH_TASK)(dispatch.publish_next)
task(MIRROR_SWEEP_TASK)(dispatch.sweep)
task(POLL_SITES_TASK)(poll_sites)
task(PLUGIN_SWEEP_TASK)(exchange_with_sites)
task(MONITOR_TASK)(run_monitor)
task(CHECK_SITES_TASK)(check_sites)
task(LEARN_TITLES_TASK)(learn_titles)
task(CHECK_DELETIONS_TASK)(check_deletions)


@task(FETCH_MISSED_TASK)
def fetch_missed(relay: Relay) -> None:
    # It brings all of the import's code, and runs only with a reader.
    from worker.history import missed

    missed.fetch_missed(relay)


@task(MIRROR_MESSAGE_TASK)
def mirror_telegram_message(relay: Relay, update: Any) -> None:
    try:
        stored = receive(relay, update if isinstance(update, dict) else {"message": update})
    except DatabaseError as error:
        # Until it is stored, the broker has the only copy.
        log.warning("task.requeued", reason=str(error))
        time.sleep(_DATABASE_DOWN_SECONDS)
        raise Reject(requeue=True) from None
    dispatch.await_other_workers(relay, [s.row for s in stored if isinstance(s.row, Publication)])


@task(FLUSH_TASK)
def flush_due_media_groups(relay: Relay, dry_run: bool = False) -> None:
    dispatch.flush_albums(relay, dry_run=dry_run)


@task(CLEANUP_TASK)
def cleanup_orphan_media(
    relay: Relay,
    older_than: float | None = None,
    limit: int | None = None,
    lease: float | None = None,
    dry_run: bool = False,
) -> None:
    with relay.rehearsing(dry_run) as chosen:
        clean_up_and_log(chosen, older_than, limit, lease)


@task(ANNOUNCE_SWEEP_TASK)
def sweep_announcements(relay: Relay) -> None:
    # A task of its own, since it stays until its slowest site has answered.
    if relay.settings.announce:
        relay.enqueue(POLL_SITES_TASK)
    outbox.sweep(relay)


@task(DISCOVER_TASK)
def discover(relay: Relay, site: str) -> None:
    with relay.lanes.thread_for(DISCOVER_TASK, site) as granted:
        if granted:
            discovery.discover(relay, site)


@task(EXCHANGE_TASK)
def exchange_with_plugin(relay: Relay, site: str) -> None:
    with relay.lanes.thread_for(EXCHANGE_TASK, site, most=1) as granted:
        if granted:
            exchange(relay, site)


@task(DELIVER_TASK)
def deliver(relay: Relay, channel: str) -> None:
    outbox_of(relay).deliver_next(channel)

"""The periodic check. As it is a task, a heartbeat proves beat, broker, worker and database."""

from functools import cache

import structlog

from shared.core.errors import RemoteError
from shared.core.http import HttpService
from shared.store.health.attempts import prune_attempts
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from shared.store.key_values import set_value
from shared.store.leases import named_lease
from worker.engine.chat_names import learn_names
from worker.engine.relay import Relay
from worker.health.alerts import raise_alerts
from worker.health.diagnosis import diagnose
from worker.health.problem import LAST_CHECK, Level, check_interval
from worker.health.telegram_probes import probe_telegram

log = structlog.get_logger()

_HEARTBEAT = "watch.heartbeat"
# Every second check, though checks are not evenly spaced.
_CHECKS_PER_PING = 1.5
_PING_SECONDS = 10


def run_monitor(relay: Relay) -> None:
    database, settings = relay.database, relay.settings
    with named_lease(database, "watch", settings.worker) as lease:
        if lease is None:
            return
        set_value(database, LAST_CHECK)
        learn_names(relay)
        probe_telegram(relay)
        snapshot = take_snapshot(database)
        alerted = [problem for problem in diagnose(settings, snapshot) if problem.cause]
        raised = raise_alerts(relay, lease, snapshot, alerted)
        if all(problem.level is Level.NOTICE for problem in raised):
            _ping(relay, snapshot)
        prune_attempts(database, settings.watch.history_days * 24 * 3600)


def _ping(relay: Relay, snapshot: HealthSnapshot) -> None:
    url = relay.settings.watch.heartbeat_url
    if url is None or snapshot.is_fresh(
        _HEARTBEAT, _CHECKS_PER_PING * check_interval(relay.settings)
    ):
        return
    try:
        status = _heartbeat_service().send("GET", url.get_secret_value()).status
        problem = None if status < 300 else f"heartbeat_url answered {status}"
    except RemoteError as error:
        problem = str(error)
    if problem and problem != snapshot.value(_HEARTBEAT):
        log.warning("heartbeat.failed", reason=problem)
    set_value(relay.database, _HEARTBEAT, problem)


@cache
def _heartbeat_service() -> HttpService:
    return HttpService("heartbeat_url", timeout=_PING_SECONDS)

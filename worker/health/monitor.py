"""The periodic look. It runs as a task, so a heartbeat proves beat, broker, worker and database."""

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
from worker.health.diagnosis import find_concerns
from worker.health.membership import check_membership
from worker.health.problem import LAST_LOOK, Level, look_seconds
from worker.health.reception import check_webhook

log = structlog.get_logger()

_HEARTBEAT = "watch.heartbeat"
# Every second look, though looks are not evenly spaced.
_LOOKS_PER_PING = 1.5
_PING_SECONDS = 10


def look(relay: Relay) -> None:
    database, settings = relay.database, relay.settings
    with named_lease(database, "watch", settings.worker) as lease:
        if lease is None:
            return
        set_value(database, LAST_LOOK)
        learn_names(relay)
        check_webhook(relay)
        survey = take_snapshot(database)
        check_membership(relay, survey)
        ripe = raise_alerts(relay, lease, survey, find_concerns(settings, survey))
        if all(concern.level is Level.NOTICE for concern in ripe):
            _ping(relay, survey)
        prune_attempts(database, settings.watch.history_days * 24 * 3600)


def _ping(relay: Relay, survey: HealthSnapshot) -> None:
    url, age = relay.settings.watch.heartbeat_url, survey.age(_HEARTBEAT)
    if url is None or (age is not None and age < _LOOKS_PER_PING * look_seconds(relay.settings)):
        return
    try:
        status = _monitor().send("GET", url.get_secret_value()).status
        problem = None if status < 300 else f"heartbeat_url answered {status}"
    except RemoteError as error:
        problem = str(error)
    if problem and problem != survey.value(_HEARTBEAT):
        log.warning("heartbeat.failed", reason=problem)
    set_value(relay.database, _HEARTBEAT, problem)


@cache
def _monitor() -> HttpService:
    return HttpService("heartbeat_url", timeout=_PING_SECONDS)

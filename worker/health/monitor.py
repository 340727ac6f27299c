"""The periodic check. As it is a task, a heartbeat proves beat, broker, worker and database."""

import time
from contextlib import suppress
from functools import cache, partial

import structlog

from shared.core.errors import RemoteError
from shared.core.http import HttpService
from shared.store.alarms import end_alarms
from shared.store.health.attempts import prune_attempts
from shared.store.health.causes import end_idle_failures, end_site_outage
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from shared.store.key_values import set_value
from shared.store.leases import named_lease
from shared.store.mirror.claims import check_lease_name, has_room_for_check, has_work
from shared.store.site_records import changing_site, unchecked_sites
from worker.engine.relay import Relay
from worker.engine.rounds import Round, share_of
from worker.engine.site_names import follow_names
from worker.engine.task_names import (
    CHECK_SITES_TASK,
    FETCH_MISSED_TASK,
    LEARN_TITLES_TASK,
    PUBLISH_TASK,
)
from worker.health.alerts import raise_alerts
from worker.health.diagnosis import diagnose
from worker.health.problem import LAST_CHECK, Level, check_interval
from worker.health.telegram_probes import probe_telegram
from worker.health.titles import chats_to_ask_about
from worker.mirror.site_identity import confirm_site
from worker.mirror.tag_addresses import refresh_tags
from worker.mirror.unknown_posts import check_for_unknown_posts

log = structlog.get_logger()

_HEARTBEAT = "watch.heartbeat"
# Every second check, though checks are not evenly spaced.
_CHECKS_PER_PING = 1.5
_PING_SECONDS = 10
_CHECKS_PER_SITE_CHECK = 20


def run_monitor(relay: Relay) -> None:
    database, settings = relay.database, relay.settings
    with named_lease(database, "watch", settings.worker) as lease:
        if lease is None:
            return
        set_value(database, LAST_CHECK)
        end_alarms(database)
        if sites_to_check(relay):
            # A site that hangs must not hold up the alerts.
            relay.enqueue(CHECK_SITES_TASK)
        if chats_to_ask_about(relay):
            relay.enqueue(LEARN_TITLES_TASK)
        end_idle_failures(database, settings)
        probe_telegram(relay)
        snapshot = take_snapshot(database)
        if settings.telegram.reader and any(gap.until for gap in snapshot.gaps.values()):
            relay.enqueue(FETCH_MISSED_TASK)
        alerted = [problem for problem in diagnose(settings, snapshot) if problem.cause]
        raised = raise_alerts(relay, lease, snapshot, alerted)
        if all(problem.level is Level.NOTICE for problem in raised):
            _ping(relay, snapshot)
        prune_attempts(database, settings.watch.history_days * 24 * 3600)


def check_sites(relay: Relay) -> None:
    """A failure is left for the site's own work to report."""
    checks = Round(relay, CHECK_SITES_TASK, relay.settings.worker.sweep_seconds)
    follow_names(relay)
    checks.start_all({name: partial(_check_if_free, relay, name) for name in sites_to_check(relay)})
    checks.wait()
    # A check may have shown that two names are one site's.
    follow_names(relay)


def _check_if_free(relay: Relay, name: str) -> None:
    database, settings = relay.database, relay.settings
    with named_lease(database, check_lease_name(name), settings.worker) as lease:
        if lease and not relay.is_outdated and has_room_for_check(database, settings, name):
            _check(relay, name)
    # A post may have found the site's last request taken.
    if has_work(database, name):
        relay.enqueue(PUBLISH_TASK, name)


def _check(relay: Relay, name: str) -> None:
    with changing_site(relay.database, name) as (site, now):
        site.checked_at = now
    with suppress(RemoteError):
        if confirm_site(relay, name):
            end_site_outage(relay.database, relay.settings, name)
            check_for_unknown_posts(relay, name)
            period = _CHECKS_PER_SITE_CHECK * check_interval(relay.settings)
            refresh_tags(relay, name, older_than=period / 2)


def sites_to_check(relay: Relay) -> list[str]:
    # The database may have been restored since the last run.
    uptime = time.time() - relay.started_at
    seconds = min(uptime, _CHECKS_PER_SITE_CHECK * check_interval(relay.settings))
    routed = relay.settings.mirror_by_site.keys() | relay.settings.announce_by_site.keys()
    due = unchecked_sites(relay.database, routed, seconds)
    return due[: share_of(len(routed), _CHECKS_PER_SITE_CHECK)]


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

"""Trouble with the relay's own processes and their broker, of which no alert can tell."""

from collections.abc import Iterator

from shared.settings.root import Settings
from shared.store.health.snapshot import HealthSnapshot
from shared.store.key_values import presence_key
from worker.health.problem import ALERT_PROBLEM, LAST_CHECK, Level, Problem, check_interval

ROLES = ("worker", "beat")
FOREIGN_TASK = "broker.foreign_task"
"""The name of another program's task that a worker saw in the default queue."""
SHARED_BROKER_ADVICE = (
    "Its tasks are left alone. But its workers discard what is sent to pressrelay in the default "
    'queue: send with queue="pressrelay", or give broker_url a database of its own.'
)

_MISSED_CHECKS = 10
_FOREIGN_TASK_SECONDS = 24 * 3600


def process_problems(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    longest = 2 * settings.worker.publication_lease_seconds
    absent = [role for role in ROLES if not snapshot.is_fresh(presence_key(role), longest)]
    for role in absent:
        advice = start_advice(settings, role)
        yield Problem(Level.URGENT, f"No {role} is running", advice=advice, stops_all=True)
    if not absent and (snapshot.age(LAST_CHECK) or 0) > _MISSED_CHECKS * check_interval(settings):
        advice = "The broker may be down; run `pressrelay doctor`."
        yield Problem(Level.URGENT, "The workers get no tasks", advice=advice, stops_all=True)
    if settings.telegram.alert_chat is not None and (reason := snapshot.value(ALERT_PROBLEM)):
        advice = "Check telegram.alert_chat, and press Start in your chat with the bot."
        yield Problem(Level.URGENT, "Alerts cannot be sent", reason, advice)
    yield from shared_broker(settings, snapshot)


def shared_broker(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    if settings.broker_url and snapshot.is_fresh(FOREIGN_TASK, _FOREIGN_TASK_SECONDS):
        task = snapshot.value(FOREIGN_TASK)
        headline = f"Another Celery program uses the broker's database ({task})"
        yield Problem(Level.INFO, headline, advice=SHARED_BROKER_ADVICE)


def start_advice(settings: Settings, role: str) -> str:
    command = role if settings.broker_url else "run"
    return f"Start `pressrelay {command}`. If it stopped by itself, its log says why."

"""Trouble with the relay's own processes and their broker, of which no alert can tell."""

from collections.abc import Iterator

from shared.core.language import _
from shared.core.wording import span
from shared.settings.root import Settings
from shared.store.health.snapshot import HealthSnapshot
from shared.store.key_values import account_key, presence_key
from shared.store.reloads import reports_among
from worker.health.cron import CRON_ADVICE, is_on_schedule, last_run_age
from worker.health.problem import ALERT_PROBLEM, LAST_CHECK, Level, Problem, check_interval

ROLES = ("worker", "beat")
FOREIGN_TASK = "broker.foreign_task"
"""The name of another program's task that a worker saw in the default queue."""
SHARED_BROKER_ADVICE = _(
    "Its tasks are left alone. But its workers discard what is sent to pressrelay in the default "
    'queue: send with queue="pressrelay", or give broker_url a database of its own.'
)

_MISSED_CHECKS = 10
_FOREIGN_TASK_SECONDS = 24 * 3600


def process_problems(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    longest = 2 * settings.worker.publication_lease_seconds
    absent = [role for role in ROLES if not snapshot.is_fresh(presence_key(role), longest)]
    if (age := last_run_age(snapshot)) is None:
        for role in absent:
            advice = start_advice(settings, role)
            yield Problem(
                Level.URGENT, _("No {role} is running", role=role), advice=advice, stops_all=True
            )
    elif absent and not is_on_schedule(snapshot):
        headline = _("Cron has not run the relay for {span}", span=span(age))
        yield Problem(Level.URGENT, headline, advice=CRON_ADVICE, stops_all=True)
    if not absent and (snapshot.age(LAST_CHECK) or 0) > _MISSED_CHECKS * check_interval(settings):
        advice = _("The broker may be down; run `pressrelay doctor`.")
        yield Problem(Level.URGENT, _("The workers get no tasks"), advice=advice, stops_all=True)
    if settings.telegram.alert_chat is not None and (reason := snapshot.value(ALERT_PROBLEM)):
        advice = _("Check telegram.alert_chat, and press Start in your chat with the bot.")
        yield Problem(Level.URGENT, _("Alerts cannot be sent"), reason, advice)
    for client in filter(None, settings.alert_chats):
        if reason := snapshot.value(account_key(ALERT_PROBLEM, client)):
            yield Problem(
                Level.NOTICE,
                _("Alerts cannot be sent to client {client}", client=client),
                reason,
                _("Check its alert_chat, and that someone there has pressed Start for the bot."),
                cause=f"alerts:{client}",
                all_clear=_("No alert waits for client {client} any more.", client=client),
            )
    yield from _reload_problems(settings, snapshot)
    yield from shared_broker(settings, snapshot)


def _reload_problems(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    for report in reports_among(snapshot.key_values.values(), settings, snapshot.now):
        if report.refusal:
            headline = _("The new settings were refused by {process}", process=report.name)
            advice = _("The old ones stay in force. Correct them, and run `pressrelay reload`.")
            yield Problem(Level.URGENT, headline, report.refusal, advice)
        if report.needs_restart:
            names = ", ".join(report.needs_restart)
            headline = _("Restart {process} to apply {names}", process=report.name, names=names)
            yield Problem(Level.NOTICE, headline)


def shared_broker(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    if settings.broker_url and snapshot.is_fresh(FOREIGN_TASK, _FOREIGN_TASK_SECONDS):
        task = snapshot.value(FOREIGN_TASK)
        headline = _("Another Celery program uses the broker's database ({task})", task=task)
        yield Problem(Level.INFO, headline, advice=SHARED_BROKER_ADVICE)


def start_advice(settings: Settings, role: str) -> str:
    command = role if settings.broker_url else "run"
    return _(
        "Start `pressrelay {command}`. If it stopped by itself, its log says why.", command=command
    )

"""Tells the log and `alert_chat` of each cause once, and once more when it is over."""

from collections.abc import Sequence

import structlog

from shared.core.errors import RemoteError
from shared.core.reasons import ReasonCode
from shared.settings.root import ALERTS_MIRRORED
from shared.store.health.alerts import forget_alert, note_told, track_causes
from shared.store.health.snapshot import HealthSnapshot
from shared.store.health.tables import Alert
from shared.store.inbox.chat_names import routes_of
from shared.store.key_values import set_value
from shared.store.leases import Lease
from shared.store.tables import NamedLease
from shared.telegram.client import TELEGRAM
from worker.engine.chat_names import chat_id_of
from worker.engine.relay import Relay
from worker.health.problem import ALERT_PROBLEM, Level, Problem, check_interval

log = structlog.get_logger()

CALM_CHECKS = 4
"""A cause must stay away this long, so that a retry that fails again makes no messages."""
_MOST_MESSAGES_PER_CHECK = 5
_LONGEST_REASON = 600
_REST = "watch.alerts_rest"
"""The seconds for which Telegram has asked to be left alone."""
_NEWEST_TOLD = "watch.newest_told:"


def raise_alerts(
    relay: Relay, lease: Lease[NamedLease], snapshot: HealthSnapshot, problems: Sequence[Problem]
) -> list[Problem]:
    """Returns the problems that a person should know of by now."""
    database, chat = relay.database, _AlertChat(relay, lease, snapshot)
    present = {problem.cause: problem for problem in problems}
    calm_since = snapshot.now - CALM_CHECKS * check_interval(relay.settings)
    raised = []
    for alert in track_causes(database, {c.cause: c.all_clear for c in problems}):
        if alert.gone_at is not None:
            is_over = alert.gone_at <= calm_since
            is_owed = chat.exists and alert.is_sent
            if is_over and (not is_owed or chat.tell(f"✅ {alert.all_clear}")):
                log.info("alert.over", message=alert.all_clear)
                forget_alert(database, alert.cause)
        elif _is_due(relay, problem := present[alert.cause], alert, snapshot.now):
            raised.append(problem)
            is_news = not alert.is_logged or _has_grown(relay, problem, snapshot)
            if is_news:
                log_raised(problem)
                note_told(database, alert.cause, is_sent=False)
                if problem.newest_at:
                    set_value(database, _NEWEST_TOLD + problem.cause, problem.newest_at)
            is_owed = chat.exists and (is_news or not alert.is_sent)
            if is_owed and chat.tell(alert_text(relay, problem)):
                note_told(database, alert.cause, is_sent=True)
    chat.note_problem()
    return raised


def _is_due(relay: Relay, problem: Problem, alert: Alert, now: float) -> bool:
    if problem.is_paused:
        return False
    lasted = now - min(alert.since, problem.since or now)
    is_long = lasted >= relay.settings.watch.alert_after_seconds
    return problem.level is not Level.PASSING or is_long or alert.is_logged


def _has_grown(relay: Relay, problem: Problem, snapshot: HealthSnapshot) -> bool:
    """One unsettled case must not silence later ones, nor a run of them make a message each."""
    told = snapshot.key_values.get(_NEWEST_TOLD + problem.cause)
    if told is None or (problem.newest_at or 0) <= told.value:
        return False
    return snapshot.now - told.set_at >= relay.settings.watch.alert_after_seconds


def alert_text(relay: Relay, problem: Problem) -> str:
    http = relay.settings.http
    has_console = http.public_url and http.console_password
    paragraphs = [
        f"⚠️ {problem.headline}",
        problem.reason and f"Why: {problem.reason[:_LONGEST_REASON]}",
        problem.advice.replace("`", '"'),
        f"{http.public_url}/{problem.page or ''}" if has_console else None,
    ]
    return "\n\n".join(filter(None, paragraphs))


def log_raised(problem: Problem) -> None:
    facts = {"reason": problem.reason, "advice": problem.advice}
    log.warning("alert.raised", problem=problem.headline, **facts)


def send_alert(relay: Relay, text: str) -> None:
    message = {"text": text[:2000], "link_preview_options": {"is_disabled": True}}
    chat_id = chat_id_of(relay, relay.settings.telegram.alert_chat or 0)
    # The settings may spell the chat in two ways.
    if any(route.account for route in routes_of(relay.settings, relay.chat_ids, chat_id, None)):
        raise RemoteError(ALERTS_MIRRORED, ReasonCode.BAD_SETTINGS, service=TELEGRAM)
    relay.telegram.call("sendMessage", {"chat_id": chat_id, **message})


def has_arrived(error: RemoteError) -> bool:
    """A message whose answer was lost most likely has."""
    return error.maybe_done and error.status is None


class _AlertChat:
    """The messages of one check. What is not told now is told at a later one."""

    def __init__(self, relay: Relay, lease: Lease[NamedLease], snapshot: HealthSnapshot) -> None:
        self._relay, self._lease = relay, lease
        self.exists = relay.settings.telegram.alert_chat is not None
        self._old_problem = snapshot.value(ALERT_PROBLEM)
        self._is_resting = snapshot.is_fresh(_REST, snapshot.value(_REST) or 0)
        self._problem: str | None = None
        self._room = 0 if self._is_resting else _MOST_MESSAGES_PER_CHECK

    def tell(self, text: str) -> bool:
        """Whether there is no need to say it again."""
        if not self._room:
            return False
        self._room -= 1
        self._lease.check()
        try:
            send_alert(self._relay, text)
        except RemoteError as error:
            self._room, self._problem = 0, str(error)
            if error.retry_after:
                set_value(self._relay.database, _REST, error.retry_after)
            return has_arrived(error)
        return True

    def note_problem(self) -> None:
        if self._problem != self._old_problem and not self._is_resting:
            set_value(self._relay.database, ALERT_PROBLEM, self._problem)
            if self._problem:
                log.warning("alert.not_sent", reason=self._problem)

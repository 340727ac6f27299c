"""Tells the log and `alert_chat` of each cause once, and once more when it is over."""

from collections.abc import Sequence

import structlog

from shared.core.errors import RemoteError
from shared.store.health.alerts import forget_alert, note_told, track_causes
from shared.store.health.snapshot import HealthSnapshot
from shared.store.health.tables import Alert
from shared.store.key_values import set_value
from shared.store.leases import Lease
from shared.store.tables import NamedLease
from worker.engine.chat_names import chat_id_of
from worker.engine.relay import Relay
from worker.health.problem import ALERT_PROBLEM, Level, Problem, look_seconds

log = structlog.get_logger()

CALM_LOOKS = 4
"""A cause must stay away this long, so that a retry that fails again makes no messages."""
_MOST_MESSAGES_PER_LOOK = 5
_LONGEST_REASON = 600
_REST = "watch.alerts_rest"
"""The seconds for which Telegram has asked to be left alone."""
_NEWEST_TOLD = "watch.newest_told:"


def raise_alerts(
    relay: Relay, lease: Lease[NamedLease], survey: HealthSnapshot, concerns: Sequence[Problem]
) -> list[Problem]:
    """Returns the concerns that a person should know of by now."""
    database, chat = relay.database, _AlertChat(relay, lease, survey)
    present = {concern.cause: concern for concern in concerns}
    calm_since = survey.now - CALM_LOOKS * look_seconds(relay.settings)
    ripe = []
    for alert in track_causes(database, {c.cause: c.all_clear for c in concerns}):
        if alert.gone_at is not None:
            is_over = alert.gone_at <= calm_since
            is_owed = chat.exists and alert.is_sent
            if is_over and (not is_owed or chat.tell(f"✅ {alert.all_clear}")):
                log.info("alert.over", message=alert.all_clear)
                forget_alert(database, alert.cause)
        elif _is_ripe(relay, concern := present[alert.cause], alert, survey.now):
            ripe.append(concern)
            is_news = not alert.is_logged or _has_grown(relay, concern, survey)
            if is_news:
                log_raised(concern)
                note_told(database, alert.cause, is_sent=False)
                if concern.newest_at:
                    set_value(database, _NEWEST_TOLD + concern.cause, concern.newest_at)
            is_owed = chat.exists and (is_news or not alert.is_sent)
            if is_owed and chat.tell(alert_text(relay, concern)):
                note_told(database, alert.cause, is_sent=True)
    chat.note_problem()
    return ripe


def _is_ripe(relay: Relay, concern: Problem, alert: Alert, now: float) -> bool:
    if concern.is_paused:
        return False
    lasted = now - min(alert.since, concern.since or now)
    is_long = lasted >= relay.settings.watch.alert_after_seconds
    return concern.level is not Level.PASSING or is_long or alert.is_logged


def _has_grown(relay: Relay, concern: Problem, survey: HealthSnapshot) -> bool:
    """One unsettled case must not silence later ones, nor a run of them make a message each."""
    told = survey.marks.get(_NEWEST_TOLD + concern.cause)
    if told is None or (concern.newest_at or 0) <= told.value:
        return False
    return survey.now - told.set_at >= relay.settings.watch.alert_after_seconds


def alert_text(relay: Relay, concern: Problem) -> str:
    http = relay.settings.http
    has_console = http.public_url and http.console_password
    paragraphs = [
        f"⚠️ {concern.headline}",
        concern.reason and f"Why: {concern.reason[:_LONGEST_REASON]}",
        concern.advice.replace("`", '"'),
        f"{http.public_url}/{concern.page or ''}" if has_console else None,
    ]
    return "\n\n".join(filter(None, paragraphs))


def log_raised(concern: Problem) -> None:
    facts = {"reason": concern.reason, "advice": concern.advice}
    log.warning("alert.raised", problem=concern.headline, **facts)


def send_alert(relay: Relay, text: str) -> None:
    message = {"text": text[:2000], "link_preview_options": {"is_disabled": True}}
    chat_id = chat_id_of(relay, relay.settings.telegram.alert_chat or 0)
    relay.telegram.call("sendMessage", {"chat_id": chat_id, **message})


def has_arrived(error: RemoteError) -> bool:
    """A message whose answer was lost most likely has."""
    return error.maybe_done and error.status is None


class _AlertChat:
    """The messages of one look. What is not told now is told at a later one."""

    def __init__(self, relay: Relay, lease: Lease[NamedLease], survey: HealthSnapshot) -> None:
        self._relay, self._lease = relay, lease
        self.exists = relay.settings.telegram.alert_chat is not None
        self._old_problem = survey.value(ALERT_PROBLEM)
        self._is_resting = (
            _REST in survey.marks and (survey.age(_REST) or 0) < survey.marks[_REST].value
        )
        self._problem: str | None = None
        self._room = 0 if self._is_resting else _MOST_MESSAGES_PER_LOOK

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

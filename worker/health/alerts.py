"""Tells the log and `alert_chat` of each cause once, and once more when it is over."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import structlog

from shared.core.catalogue import Language
from shared.core.errors import RemoteError
from shared.core.language import _, joined, locale_language, phrase, recalled, translate
from shared.core.reasons import ReasonCode
from shared.settings.agreement import ALERTS_MIRRORED, would_mirror_alerts
from shared.settings.root import Settings
from shared.store.health.alerts import forget_alert, note_told, track_causes
from shared.store.health.snapshot import HealthSnapshot
from shared.store.health.tables import Alert
from shared.store.inbox.chat_names import routes_of
from shared.store.key_values import account_key, set_value
from shared.store.leases import Lease
from shared.store.tables import NamedLease
from shared.telegram.client import TELEGRAM
from shared.telegram.settings import SERVICE
from worker.engine.chat_names import chat_id_of
from worker.engine.relay import Relay
from worker.health.client_alerts import client_told_of, clients_copies
from worker.health.problem import ALERT_PROBLEM, Level, Problem, check_interval

log = structlog.get_logger()

CALM_CHECKS = 4
"""A cause must stay away this long, so that a retry that fails again makes no messages."""
_MOST_MESSAGES_PER_CHECK = 5
_LONGEST_REASON = 600
_CLIENTS_AT_ONCE = 16
_CLIENT_SECONDS = 10
_REST = "watch.alerts_rest"
"""The seconds for which Telegram has asked to be left alone."""
_NEWEST_TOLD = "watch.newest_told:"


def raise_alerts(
    relay: Relay, lease: Lease[NamedLease], snapshot: HealthSnapshot, problems: Sequence[Problem]
) -> list[Problem]:
    """Returns the problems that a person should know of by now."""
    copies = list(clients_copies(relay, problems))
    present = {problem.cause: problem for problem in (*problems, *copies)}
    by_client: dict[str | None, list[Alert]] = {None: []}
    for alert in track_causes(relay.database, {c: p.all_clear for c, p in present.items()}):
        by_client.setdefault(client_told_of(alert.cause), []).append(alert)
    for client in relay.settings.alert_chats:
        if snapshot.value(account_key(ALERT_PROBLEM, client)):
            by_client.setdefault(client, [])

    def tell(client: str | None) -> list[Problem]:
        chat = _AlertChat(relay, lease, snapshot, client)
        return _tell(relay, chat, snapshot, by_client[client], present)

    raised = tell(None)
    # Afterwards and side by side, so that a client's bot that hangs delays nobody's alert.
    with ThreadPoolExecutor(_CLIENTS_AT_ONCE) as pool:
        list(pool.map(tell, filter(None, by_client)))
    return raised


def _tell(
    relay: Relay,
    chat: "_AlertChat",
    snapshot: HealthSnapshot,
    alerts: Sequence[Alert],
    present: Mapping[str, Problem],
) -> list[Problem]:
    database, raised = relay.database, []
    calm_since = snapshot.now - CALM_CHECKS * check_interval(relay.settings)
    for alert in alerts:
        if alert.gone_at is not None:
            is_over = alert.gone_at <= calm_since
            is_owed = chat.exists and alert.is_sent
            if is_over and (not is_owed or chat.tell(all_clear_text(alert.all_clear))):
                if chat.client is None:
                    log.info("alert.over", message=alert.all_clear)
                forget_alert(database, alert.cause)
        elif _is_due(relay, problem := present[alert.cause], alert, snapshot.now):
            raised.append(problem)
            is_news = not alert.is_logged or _has_grown(relay, problem, snapshot)
            if is_news:
                if chat.client is None:
                    log_raised(problem)
                note_told(database, alert.cause, is_sent=False)
                if problem.newest_at:
                    set_value(database, _NEWEST_TOLD + problem.cause, problem.newest_at)
            is_owed = chat.exists and (is_news or not alert.is_sent)
            if is_owed and chat.tell(alert_text(relay, problem, chat.client)):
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


def alert_text(relay: Relay, problem: Problem, client: str | None = None) -> str:
    settings, http = relay.settings, relay.settings.http
    can_log_in = settings.clients[client].users if client else settings.has_console
    has_console = http.public_url and can_log_in

    def say(language: Language) -> str:
        reason = translate(problem.reason or "", language)[:_LONGEST_REASON]
        paragraphs = [
            f"⚠️ {translate(problem.headline, language)}",
            reason and translate(_("Why: {reason}", reason=reason), language),
            translate(problem.advice, language).replace("`", '"'),
            f"{http.public_url}/{problem.page or ''}" if has_console else None,
        ]
        return "\n\n".join(filter(None, paragraphs))

    return phrase(say)


def all_clear_text(all_clear: str) -> str:
    return joined(" ", ("✅", recalled(all_clear)))


def alert_language(settings: Settings, client: str | None) -> Language:
    """The one that the chat's incoming routes name, or else the main file's, or the locale's."""
    for owner in (client, None):
        routes = settings.incoming_by_client.get(owner, ())
        named = {route.language for route in routes if "language" in route.model_fields_set}
        if len(named) == 1:
            return named.pop()
    return locale_language()


def log_raised(problem: Problem) -> None:
    facts = {"reason": problem.reason, "advice": problem.advice}
    log.warning("alert.raised", problem=problem.headline, **facts)


def send_alert(relay: Relay, text: str, client: str | None = None) -> None:
    settings = relay.settings
    text = translate(text, alert_language(settings, client))
    message = {"text": text[:2000], "link_preview_options": {"is_disabled": True}}
    if client not in settings.alert_chats:
        raise RemoteError(_("alert_chat is not set"), ReasonCode.BAD_SETTINGS, service=TELEGRAM)
    account, chat = settings.alert_chats[client]
    chat_id = chat_id_of(relay, chat, account)
    # The settings may spell the chat in two ways.
    if would_mirror_alerts(routes_of(settings, relay.chat_ids.copy(), chat_id, None), client):
        raise RemoteError(ALERTS_MIRRORED, ReasonCode.BAD_SETTINGS, service=TELEGRAM)
    timeout = min(settings.worker.request_timeout_seconds, _CLIENT_SECONDS) if client else None
    bot = relay.client(SERVICE, account)
    bot.call("sendMessage", {"chat_id": chat_id, **message}, timeout=timeout)


def has_arrived(error: RemoteError) -> bool:
    """A message whose answer was lost most likely has."""
    return error.maybe_done and error.status is None


class _AlertChat:
    """The messages of one check. What is not told now is told at a later one."""

    def __init__(
        self, relay: Relay, lease: Lease[NamedLease], snapshot: HealthSnapshot, client: str | None
    ) -> None:
        self._relay, self._lease, self.client = relay, lease, client
        self.exists = client in relay.settings.alert_chats
        self._problem_key, self._rest_key = (account_key(k, client) for k in (ALERT_PROBLEM, _REST))
        self._old_problem = snapshot.value(self._problem_key)
        self._is_resting = snapshot.is_fresh(self._rest_key, snapshot.value(self._rest_key) or 0)
        self._problem: str | None = None
        self._room = 0 if self._is_resting else _MOST_MESSAGES_PER_CHECK

    def tell(self, text: str) -> bool:
        """Whether there is no need to say it again."""
        if not self._room:
            return False
        self._room -= 1
        self._lease.check()
        try:
            send_alert(self._relay, text, self.client)
        except RemoteError as error:
            self._room, self._problem = 0, str(error)
            if error.retry_after:
                set_value(self._relay.database, self._rest_key, error.retry_after)
            return has_arrived(error)
        return True

    def note_problem(self) -> None:
        if self._problem != self._old_problem and not self._is_resting:
            set_value(self._relay.database, self._problem_key, self._problem)
            if self._problem:
                named = {"client": self.client} if self.client else {}
                log.warning("alert.not_sent", **named, reason=self._problem)

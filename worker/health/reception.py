"""Whether Telegram's updates come in. A quiet channel is no sign that they do not."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from shared.core.errors import RemoteError
from shared.settings.root import Settings
from shared.store.health.snapshot import HealthSnapshot
from shared.store.inbox.album_waits import TELEGRAM_BEHIND, waiting_albums
from shared.store.inbox.contact import WEBHOOK_PROBLEM, Gap, note_contact
from shared.store.key_values import TELEGRAM_CONTACT, TELEGRAM_PROBLEM, get_value, set_value
from shared.store.mirror.publications import count_by_state
from shared.store.mirror.tables import PublicationState
from worker.engine.relay import Relay
from worker.health.membership import membership_concerns
from worker.health.problem import Level, Problem, look_seconds, moment

_LOOKS_PER_CHECK = 4
_SHORTEST_SILENCE = 600
_RECENT_ERROR_SECONDS = 3600


def reception_concerns(settings: Settings, survey: HealthSnapshot) -> Iterator[Problem]:
    # Without a token another program does the receiving.
    if not (settings.mirror and settings.telegram.token):
        return
    if problem := _problem(settings, survey):
        yield Problem(
            cause="telegram",
            level=Level.URGENT if "answered 401" in problem else Level.PASSING,
            headline="No updates come from Telegram",
            reason=problem,
            advice="Run `pressrelay doctor`. Telegram keeps updates for 24 hours.",
            all_clear="Updates come from Telegram again.",
            routes=tuple(route.key for route in settings.mirror),
        )
    yield from membership_concerns(settings, survey)
    if survey.gap:
        yield _gap_concern(survey.gap)


def reception_problems(relay: Relay, survey: HealthSnapshot) -> Iterator[str]:
    """In sentences, for `status`."""
    for concern in reception_concerns(relay.settings, survey):
        advice = f". {concern.advice}" if concern.level is Level.NOTICE else ""
        yield f"{concern.headline}: {concern.reason}{advice}"
    behind = survey.value(TELEGRAM_BEHIND)
    if (waiting := waiting_albums(relay.database)) and (behind or waiting.quiet_in < 0):
        reason = behind or "no `run` or `ingest` has yet found that Telegram has nothing more"
        albums = "1 album waits" if waiting.albums == 1 else f"{waiting.albums} albums wait"
        yield f"{albums} for updates to catch up, in case a part is held up: {reason}"
    if held := count_by_state(relay.database).get(PublicationState.HELD):
        yield f"{held} held, as another chat took a route's @name; see `pressrelay list`"


def check_webhook(relay: Relay) -> None:
    """Now and then, ask Telegram whether it has delivered all that it had."""
    settings = relay.settings
    if not (settings.mirror and settings.telegram.token and settings.telegram.webhook_secret):
        return
    last = get_value(relay.database, WEBHOOK_PROBLEM)
    pause = _LOOKS_PER_CHECK * look_seconds(settings)
    if last and not last.value and abs(time.time() - last.set_at) < pause:
        return
    try:
        problem = _webhook_problem(relay.telegram.call("getWebhookInfo"), settings.http.public_url)
    except RemoteError as error:
        problem = str(error)
    if problem is None:
        note_contact(relay.database)
    set_value(relay.database, WEBHOOK_PROBLEM, problem)


def _webhook_problem(info: Mapping[str, Any], public_url: str | None) -> str | None:
    if public_url and not info.get("url", "").startswith(f"{public_url}/"):
        return "the bot's webhook does not lead to http.public_url; a restart registers it"
    # Telegram keeps the last error long after it is over.
    is_recent = time.time() - info.get("last_error_date", 0) < _RECENT_ERROR_SECONDS
    if info.get("pending_update_count") and is_recent:
        return f"it cannot deliver to the webhook: {info.get('last_error_message')}"
    return None


def _problem(settings: Settings, survey: HealthSnapshot) -> str | None:
    if problem := survey.value(TELEGRAM_PROBLEM):
        return problem
    if settings.telegram.webhook_secret:
        return survey.value(WEBHOOK_PROBLEM)
    return polling_silence(settings, survey)


def polling_silence(settings: Settings, survey: HealthSnapshot) -> str | None:
    polls = settings.telegram.token and not settings.telegram.webhook_secret
    if polls and (survey.age(TELEGRAM_CONTACT) or 0) > _SHORTEST_SILENCE:
        last = moment(survey.marks[TELEGRAM_CONTACT].set_at)
        return f"nothing has polled Telegram since {last}; `run` or `ingest` does that"
    return None


def _gap_concern(gap: Gap) -> Problem:
    since = moment(gap.since)
    span = f"from {since} to {moment(gap.until)}" if gap.until else f"since {since}"
    return Problem(
        cause=f"gap:{gap.since:.0f}",
        level=Level.NOTICE,
        headline="Posts may have been missed",
        reason=f"there was no contact with Telegram {span}, and it keeps updates for 24 hours",
        advice="Export the channel in Telegram Desktop; `pressrelay import` fills the gap, "
        "and doubles nothing.",
        all_clear=f"The notice of posts missed after {since} is closed: "
        "an import has run, or a week has passed.",
    )

"""Whether Telegram's updates come in. A quiet channel is no sign that they do not."""

from collections.abc import Iterator

from shared.core.reasons import ReasonCode
from shared.core.wording import counted, moment
from shared.settings.root import Settings
from shared.store.health.snapshot import HealthSnapshot
from shared.store.inbox.album_waits import TELEGRAM_BEHIND
from shared.store.inbox.contact import Gap
from shared.store.key_values import TELEGRAM_CONTACT, TELEGRAM_PROBLEM
from worker.health.problem import Level, Problem
from worker.health.telegram_probes import REMOVED_FROM, WEBHOOK_PROBLEM, receives_updates

_SHORTEST_SILENCE = 600


def reception_problems(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    yield from _held_up_albums(snapshot)
    if not receives_updates(settings):
        return
    if failure := reception_failure(settings, snapshot):
        code, reason = failure
        yield Problem(
            Level.URGENT if code == ReasonCode.TOKEN_REFUSED else Level.PASSING,
            "No updates come from Telegram",
            reason,
            "Run `pressrelay doctor`. Telegram keeps updates for 24 hours.",
            cause="telegram",
            all_clear="Updates come from Telegram again.",
            routes=tuple(route.key for route in settings.mirror),
        )
    for chat in snapshot.value(REMOVED_FROM) or ():
        if routes := tuple(route.key for route in settings.mirror if route.chat == chat):
            yield Problem(
                Level.URGENT,
                f"The bot is no longer in Telegram {chat}",
                "none of its posts is mirrored",
                "Make the bot an administrator again, and import what it has missed.",
                cause=f"removed:{chat}",
                all_clear=f"The bot is in Telegram {chat} again.",
                routes=routes,
                is_paused=snapshot.are_paused(*routes),
            )
    if snapshot.gap:
        yield _missed_posts(snapshot.gap)


def reception_failure(settings: Settings, snapshot: HealthSnapshot) -> tuple[str, str] | None:
    """Why no updates come, as a reason code and in words."""
    failure: tuple[str, str] | None = snapshot.value(TELEGRAM_PROBLEM)
    if failure or settings.telegram.webhook_secret:
        return failure or snapshot.value(WEBHOOK_PROBLEM)
    if settings.telegram.token and (age := snapshot.age(TELEGRAM_CONTACT) or 0) > _SHORTEST_SILENCE:
        silence = f"nothing has polled Telegram since {moment(snapshot.now - age)}"
        return ReasonCode.NO_ANSWER, f"{silence}; `run` or `ingest` does that"
    return None


def _held_up_albums(snapshot: HealthSnapshot) -> Iterator[Problem]:
    behind, waiting = snapshot.value(TELEGRAM_BEHIND), snapshot.albums
    if waiting and (behind or waiting.quiet_in < 0):
        albums = f"{counted(waiting.albums, 'album')} {'waits' if waiting.albums == 1 else 'wait'}"
        reason = behind or "no `run` or `ingest` has yet found that Telegram has nothing more"
        headline = f"{albums} for updates to catch up, in case a part is held up"
        yield Problem(Level.INFO, headline, reason)


def _missed_posts(gap: Gap) -> Problem:
    since = moment(gap.since)
    span = f"from {since} to {moment(gap.until)}" if gap.until else f"since {since}"
    return Problem(
        Level.NOTICE,
        "Posts may have been missed",
        f"there was no contact with Telegram {span}, and it keeps updates for 24 hours",
        "Export the channel in Telegram Desktop; `pressrelay import` fills the gap, "
        "and doubles nothing.",
        cause=f"gap:{gap.since:.0f}",
        all_clear=f"The notice of posts missed after {since} is closed: "
        "an import has run, or a week has passed.",
    )

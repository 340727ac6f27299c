"""Whether Telegram's updates come in. A quiet channel is no sign that they do not."""

from collections.abc import Iterator
from dataclasses import replace

from shared.core.language import _, ngettext
from shared.core.reasons import ReasonCode, explain
from shared.core.wording import moment
from shared.destinations.channel import channel_key
from shared.settings.root import Settings
from shared.store.health.snapshot import HealthSnapshot
from shared.store.inbox.album_waits import TELEGRAM_BEHIND
from shared.store.inbox.contact import Gap
from shared.store.key_values import (
    READER_PROBLEM,
    TELEGRAM_CONTACT,
    TELEGRAM_PROBLEM,
    account_key,
    deletion_check_key,
)
from shared.telegram.settings import SERVICE
from worker.engine.routes import channel_label
from worker.health.cron import is_on_schedule
from worker.health.problem import Level, Problem
from worker.health.telegram_probes import REMOVED_FROM, WEBHOOK_PROBLEM, receiving_bots

_SHORTEST_SILENCE = 600


def reception_problems(settings: Settings, snapshot: HealthSnapshot) -> Iterator[Problem]:
    with_albums = settings.receivers_of(album.route for album in snapshot.albums)
    for account in filter(with_albums.__contains__, settings.receiving_accounts):
        yield from _held_up_albums(settings, snapshot, account)
    for account in receiving_bots(settings):
        yield from _account_problems(settings, snapshot, account)
    if settings.telegram.reader and (failure := snapshot.value(READER_PROBLEM)):
        yield Problem(
            Level.PASSING,
            _("The reader fails"),
            failure[1],
            _("Run `pressrelay doctor`."),
            cause="reader",
            all_clear=_("The reader works again."),
        )
    for chat, routes in settings.following_deletions.items():
        if failure := (snapshot.value(deletion_check_key(chat)) or {}).get("problem"):
            label = channel_label(channel_key(SERVICE, chat), snapshot.titles)
            yield Problem(
                Level.PASSING,
                _("Deletions in {label} cannot be checked", label=label),
                explain(*failure),
                _("Nothing is deleted meanwhile. If it lasts, run `pressrelay doctor`."),
                cause=f"deletions:{chat}",
                all_clear=_("Deletions in {label} are checked again.", label=label),
                routes=tuple(route.key for route in routes),
            )


def _account_problems(
    settings: Settings, snapshot: HealthSnapshot, account: str | None
) -> Iterator[Problem]:
    mirrors, of_account = settings.receiving_accounts[account], for_account(account)
    if failure := reception_failure(settings, snapshot, account):
        code, reason = failure
        yield Problem(
            Level.URGENT if code == ReasonCode.TOKEN_REFUSED else Level.PASSING,
            _("No updates come from Telegram{what}", what=of_account),
            reason,
            _("Run `pressrelay doctor`. Telegram keeps updates for 24 hours."),
            cause=account_key("telegram", account),
            all_clear=_("Updates come from Telegram{what} again.", what=of_account),
            routes=tuple(route.key for route in mirrors),
        )
    for chat in snapshot.value(account_key(REMOVED_FROM, account)) or ():
        if routes := tuple(route.key for route in mirrors if route.from_chat == chat):
            label = channel_label(channel_key(SERVICE, chat), snapshot.titles)
            yield Problem(
                Level.URGENT,
                _("The bot{what} is no longer in {label}", what=of_account, label=label),
                _("none of its posts is mirrored"),
                _("Make the bot an administrator again, and import what it has missed."),
                cause=account_key(f"removed:{chat}", account),
                all_clear=_("The bot{what} is in {label} again.", what=of_account, label=label),
                routes=routes,
                is_paused=snapshot.are_paused(*routes),
            )
    if gap := snapshot.gaps.get(account):
        problem = _missed_posts(gap, account)
        yield _left_to_reader(problem, gap) if settings.telegram.reader else problem


def for_account(account: str | None) -> str:
    return _(" for account {account}", account=account) if account else ""


def reception_failure(
    settings: Settings, snapshot: HealthSnapshot, account: str | None
) -> tuple[str, str] | None:
    """Why no updates come, as a reason code and in words."""
    bot = settings.accounts(SERVICE)[account]
    failure: tuple[str, str] | None = snapshot.value(account_key(TELEGRAM_PROBLEM, account))
    if failure or bot.webhook_secret:
        return failure or snapshot.value(account_key(WEBHOOK_PROBLEM, account))
    age = snapshot.age(account_key(TELEGRAM_CONTACT, account)) or 0
    if age > _SHORTEST_SILENCE and not is_on_schedule(snapshot):
        return ReasonCode.NO_ANSWER, _(
            "nothing has polled Telegram since {moment}; `run` or `ingest` does that",
            moment=moment(snapshot.now - age),
        )
    return None


def _held_up_albums(
    settings: Settings, snapshot: HealthSnapshot, account: str | None
) -> Iterator[Problem]:
    behind = snapshot.value(account_key(TELEGRAM_BEHIND, account))
    waits = [a.quiet_in for a in snapshot.albums if settings.receives_for(account, a.route)]
    if waits and (behind or min(waits) < 0):
        reason = behind or _("no `run` or `ingest` has yet found that Telegram has nothing more")
        headline = ngettext(
            "{count} album waits for updates to catch up, in case a part is held up",
            "{count} albums wait for updates to catch up, in case a part is held up",
            len(waits),
        )
        yield Problem(Level.INFO, headline, reason)


def _left_to_reader(problem: Problem, gap: Gap) -> Problem:
    return replace(
        problem,
        advice=_(
            "The reader fetches them by itself. If this notice stays, run `pressrelay doctor`."
        ),
        all_clear=_(
            "The notice of posts missed after {since} is closed: they were fetched, or a week has "
            "passed.",
            since=moment(gap.since),
        ),
    )


def _missed_posts(gap: Gap, account: str | None) -> Problem:
    since = moment(gap.since)
    span = (
        _("from {since} to {until}", since=since, until=moment(gap.until))
        if gap.until
        else _("since {since}", since=since)
    )
    return Problem(
        Level.NOTICE,
        _("Posts may have been missed{what}", what=for_account(account)),
        _(
            "there was no contact with Telegram {span}, and it keeps updates for 24 hours",
            span=span,
        ),
        _(
            "Export the channel in Telegram Desktop; `pressrelay import` fills the gap, and "
            "doubles nothing."
        ),
        cause=account_key(f"gap:{gap.since:.0f}", account),
        all_clear=_(
            "The notice of posts missed after {since} is closed: an import has run, or a week has "
            "passed.",
            since=since,
        ),
    )

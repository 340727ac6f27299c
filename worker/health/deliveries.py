"""How many announcements wait, and why. Light enough for `status` to import."""

from collections.abc import Iterator

from shared.settings.root import Settings
from shared.store.database import Database, Session
from shared.store.outbox.claims import channel_states, paused_routes
from shared.store.outbox.deliveries import count_notices, pending_by_route, reasons_to_wait
from shared.store.outbox.feeds import feed_states, unlisted_types, watch_states
from shared.store.outbox.tables import DeliveryState

_MOST_REASONS = 5
_SETUP = "its bot's set-up to be fixed (run `pressrelay doctor`)"
_ADVICE = {
    DeliveryState.UNCERTAIN: (
        "may or may not have arrived; look, then settle with `pressrelay resolve`"
    ),
    DeliveryState.HELD: (
        "held as a flood or as maybe old; use `pressrelay resolve --held` with --resend or --drop"
    ),
    DeliveryState.FAILED: "failed; `pressrelay list --state failed` says why",
}


def count_pending(database: Database, settings: Settings) -> int:
    if not settings.announce:
        return 0
    with database.reading() as session:
        # Notices first: one that is gone by now has left its announcements.
        notices = count_notices(session, {route.site for route in settings.announce})
        by_route = pending_by_route(session)
    return notices + sum(by_route.get(key, 0) for key in settings.announce_routes)


def problems(database: Database, settings: Settings, counts: dict[str, int]) -> list[str]:
    """Why discovery or delivery waits, in sentences. `counts` are by state."""
    if not (settings.announce or counts):
        return []
    with database.reading() as session:
        return list(_problems(session, settings, counts))


def _problems(session: Session, settings: Settings, counts: dict[str, int]) -> Iterator[str]:
    pending, told = pending_by_route(session), set()
    for subject, problem in _troubles(session, settings, pending):
        if problem:
            told.add(problem)
            yield f"{subject}: {problem}"
    for key in sorted(pending.keys() - settings.announce_routes.keys()):
        yield f"Route {key} has announcements waiting, but is no longer in the settings"
    for reason, count in reasons_to_wait(session, _MOST_REASONS):
        if reason not in told:
            yield f"{_announcements(count)} waiting to be tried again: {reason}"
    for state, advice in _ADVICE.items():
        if state in counts:
            yield f"{_announcements(counts[state])} {advice}"


def _troubles(
    session: Session, settings: Settings, pending: dict[str, int]
) -> Iterator[tuple[str, str | None]]:
    feeds, watches, channels = feed_states(session), watch_states(session), channel_states(session)
    paused = paused_routes(session)
    for site in dict.fromkeys(route.site for route in settings.announce):
        if site in watches:
            yield f"New articles on {site} cannot be looked for", watches[site].explanation
    for key, route in settings.announce_routes.items():
        feed = feeds.get(key)
        if unlisted_types(route, feed):
            problem = (feed and feed.explanation) or "a running relay does that at once"
            yield f"Route {key} has yet to list its site's older articles", problem
        elif key in paused:
            yield f"Route {key}", "it is paused"
        elif key in pending:
            yield f"Route {key} cannot read its site", feeds[key].explanation
            if channel := channels.get(route.channel):
                cause = _SETUP if channel.needs_setup else "its messenger"
                yield f"Route {key} waits for {cause}", channel.explanation


def _announcements(count: int) -> str:
    return f"{count:,} announcement{'' if count == 1 else 's'}"

"""The console's words for states, actions and times."""

from shared.core.wording import counted, span

HEADINGS = {"publication": "Mirrored posts", "announcement": "Announcements"}
ACTIONS = {
    "accept": "Accept",
    "retry": "Retry",
    "retire": "Retire",
    "use_telegram": "Use Telegram's version",
    "keep_site": "Keep the site's version",
    "sent": "Mark as sent",
    "resend": "Send",
    "drop": "Drop",
}
ASKING_FIRST = ("resend", "retire", "accept", "use_telegram")
CONSEQUENCES = {
    "accept": "Each goes to the site, although it comes from a chat that took over the @name.",
    "use_telegram": "The author's change replaces the editor's, only where they collide.",
    "keep_site": "Where they collide, the editor's change stays, and the warning goes.",
    "retry": "Each is tried again now.",
    "retire": "A retired post goes to the site's trash, and no edit or import brings it back.",
    "sent": "Nothing is sent, now or later.",
    "resend": "Readers will get each of these as a new message.",
    "drop": "Nothing is sent, unless you ask for it with the announce command.",
}
MEANINGS = {
    "staged": "An album that may still get more parts.",
    "pending": "It waits for its turn.",
    "remote_created": "Its draft exists, and is about to get its final status.",
    "mapped": "It is on the site, and follows edits in Telegram.",
    "skipped": "It was left out on purpose.",
    "retracted": "It was taken back.",
    "removed": "Someone trashed or deleted its post on the site.",
    "retired": "It stays off the site for good.",
    "undone": "Its import was undone.",
    "failed": "It is not tried again until you ask.",
    "archive": "An older article, which goes out only on request.",
    "held": "It waits for your decision.",
    "sending": "The messenger's answer is awaited.",
    "sent": "It is in the channel.",
    "uncertain": "It may or may not have arrived. Look in the channel, then decide.",
    "dropped": "It will not be sent.",
}
_TONES = {
    "bad": ("failed", "uncertain", "held"),
    "warn": ("error", "rate_limited", "cover_refused", "outdated", "conflict", "warned"),
    "busy": ("staged", "pending", "remote_created", "sending"),
    "good": ("mapped", "sent", "edited"),
}
_ITEM_RESULTS = {
    "accept": "accepted",
    "retry": "queued for another try",
    "retire": "being retired",
    "use_telegram": "getting Telegram's version",
    "keep_site": "keeping the site's version",
    "sent": "marked as sent",
    "resend": "queued for sending",
    "drop": "dropped",
}
_ROUTE_RESULTS = {"pause": "paused", "resume": "resumed"}


def tone(state: str) -> str:
    return next((name for name, states in _TONES.items() if state in states), "plain")


def in_order(counts: dict[str, int]) -> list[tuple[str, int]]:
    """States that need a person come first."""
    tones = [*_TONES, "plain"]
    return sorted(counts.items(), key=lambda pair: (tones.index(tone(pair[0])), pair[0]))


def state_name(state: str) -> str:
    return "with warnings" if state == "warned" else state.replace("_", " ")


def result(action: str, changed: int, passed: int) -> str | None:
    """What an action did, for the page that follows it."""
    if action in _ROUTE_RESULTS:
        return f"{counted(changed, 'route')} {_ROUTE_RESULTS[action]}."
    if action not in _ITEM_RESULTS:
        return None
    if not (changed or passed):
        return "Nothing was selected."
    done = f"{counted(changed, 'item')} {_ITEM_RESULTS[action]}." if changed else "Nothing changed."
    rest = f" Passed over, as this does not apply in their present state: {passed:,}."
    return done + rest if passed else done


def relative(seconds: float, now: float) -> str:
    if abs(now - seconds) >= 60:
        return f"{span(now - seconds)} ago" if seconds < now else f"in {span(seconds - now)}"
    return "just now" if seconds <= now + 1 else "within a minute"

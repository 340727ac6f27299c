"""The console's words for states, actions and times."""

from collections.abc import Sequence

from shared.core.language import _, joined, ngettext, pgettext
from shared.core.reasons import ReasonCode
from shared.core.wording import span
from shared.settings.root import Settings
from shared.store.health.lists import Item
from shared.store.outbox.tables import Delivery

HEADINGS = {"publication": _("Mirrored posts"), "announcement": _("Announcements")}
ACTIONS = {
    "accept": pgettext("action", "Accept"),
    "follow": pgettext("action", "Follow the deletion"),
    "keep": pgettext("action", "Keep"),
    "retry": pgettext("action", "Retry"),
    "retire": pgettext("action", "Retire"),
    "use_telegram": pgettext("action", "Use Telegram's version"),
    "keep_site": pgettext("action", "Keep the site's version"),
    "sent": pgettext("action", "Mark as sent"),
    "resend": pgettext("action", "Send"),
    "drop": pgettext("action", "Drop"),
    "update": pgettext("action", "Update"),
    "send_again": pgettext("action", "Send again"),
    "delete": pgettext("action", "Delete"),
}
RETRACTION_ACTIONS = ACTIONS | {
    "resend": pgettext("action", "Retract"),
    "drop": pgettext("action", "Keep"),
}
ASKING_FIRST = (
    "resend",
    "retire",
    "accept",
    "follow",
    "use_telegram",
    "update",
    "send_again",
    "delete",
    "sent",
    "drop",
)
CONSEQUENCES = {
    "accept": _("Each goes to the site, although it comes from a chat that took over the @name."),
    "use_telegram": _("The author's change replaces the editor's, only where they collide."),
    "keep_site": _("Where they collide, the editor's change stays, and the warning goes."),
    "follow": _("What is gone from Telegram leaves the site, and its announcements are retracted."),
    "keep": _("Each stays on the site as it is."),
    "retry": _("Each is tried again now."),
    "retire": _("A retired post goes to the site's trash, and no edit or import brings it back."),
    "sent": _("Each counts as having arrived, and is not sent again."),
    "resend": _("Readers will get each of these as a new message."),
    "drop": _("Nothing is sent, unless you ask for it with the announce command."),
    "update": _("Each message is edited to show its article's present text, address and cover."),
    "send_again": _("Readers will get each of these as a new message. An earlier one stays."),
    "delete": _("Each is deleted from its channel, and comes back only if you send it again."),
}
CROSSPOST_CONSEQUENCES = CONSEQUENCES | {
    "drop": _("Nothing is sent, unless you ask for it later."),
    "update": _("Each message is edited to match its post."),
}
SERIES = {
    "mirrored": pgettext("chart", "mirrored"),
    "announced": pgettext("chart", "announced"),
    "errors": pgettext("chart", "had trouble"),
}
_STATE_NAMES = {
    "all": pgettext("state", "all"),
    "staged": pgettext("state", "collecting its album"),
    "pending": pgettext("state", "waiting"),
    "remote_created": pgettext("state", "being published"),
    "mapped": pgettext("state", "mirrored"),
    "skipped": pgettext("state", "left out"),
    "retracted": pgettext("state", "taken back"),
    "deleted": pgettext("state", "deleted"),
    "removed": pgettext("state", "removed on the site"),
    "retired": pgettext("state", "retired"),
    "undone": pgettext("state", "import undone"),
    "failed": pgettext("state", "failed"),
    "archive": pgettext("state", "older"),
    "held": pgettext("state", "held back"),
    "sending": pgettext("state", "being sent"),
    "sent": pgettext("state", "sent"),
    "uncertain": pgettext("state", "uncertain"),
    "dropped": pgettext("state", "dropped"),
    "warned": pgettext("state", "with warnings"),
    "conflict": pgettext("state", "in conflict"),
    "outdated": pgettext("state", "outdated"),
    # How an attempt can end, besides.
    "edited": pgettext("state", "updated"),
    "error": pgettext("state", "did not work"),
    "piece_done": pgettext("state", "one message done"),
    "cover_refused": pgettext("state", "cover refused"),
    "rate_limited": pgettext("state", "asked to wait"),
}
_MEANINGS = {
    "staged": _("An album that may still get more parts."),
    "pending": _("It waits for its turn."),
    "remote_created": _("Its draft exists, and is about to get its final status."),
    "mapped": _("It was put on the site, and follows edits in Telegram."),
    "skipped": _("It was left out on purpose."),
    "retracted": _("It was taken back."),
    "deleted": _("Its message was deleted on purpose."),
    "removed": _("Someone trashed or deleted its post on the site."),
    "retired": _("It was moved to the site's trash, and no edit or import brings it back."),
    "undone": _("Its import was undone."),
    "failed": _("It is not tried again until you ask."),
    "archive": _("It is an older one, and goes out only on request."),
    "held": _("It waits for your decision."),
    "sending": _("The messenger's answer is awaited."),
    "sent": _("It was sent. If someone deletes it in the channel, pressrelay is not told."),
    "uncertain": _("It may or may not have arrived. Look in the channel, then decide."),
    "dropped": _("It will not be sent."),
}
_TONES = {
    "bad": ("failed", "uncertain", "held"),
    "warn": ("error", "rate_limited", "cover_refused", "outdated", "conflict", "warned"),
    "busy": ("staged", "pending", "remote_created", "sending"),
    "good": ("mapped", "sent", "edited"),
}
_ERROR_TITLES = {
    403: _("Not allowed"),
    404: _("Not found"),
    405: _("Not found"),
    413: _("The form is too large"),
    429: _("Too many tries"),
    503: _("The console is not available"),
}


def headings(settings: Settings) -> dict[str, str]:
    """Crossposts are listed with the announcements."""
    if not settings.crosspost:
        return HEADINGS
    name = _("Announcements and crossposts") if settings.announce else _("Crossposts")
    return HEADINGS | {"announcement": name}


def tone(state: str) -> str:
    return next((name for name, states in _TONES.items() if state in states), "plain")


def in_order(counts: dict[str, int]) -> list[tuple[str, int]]:
    """States that need a person come first."""
    tones = [*_TONES, "plain"]
    return sorted(counts.items(), key=lambda pair: (tones.index(tone(pair[0])), pair[0]))


def state_name(state: str) -> str:
    """An address may ask for a state that does not exist."""
    return _STATE_NAMES.get(state, state)


def meaning(row: Item, now: float, *, is_held_up: bool) -> str:
    if row.reason_code == ReasonCode.MESSAGE_DELETED:
        return _("It followed its message, which was deleted.")
    if row.state in ("pending", "remote_created"):
        if is_held_up:
            return _("It cannot go on yet.")
        if row.failures:
            return _("Its last try did not work, and it will be tried again.")
    if isinstance(row, Delivery):
        if row.state == "uncertain" and row.due_at and (row.doubt_until or 0) > now:
            return _("It may or may not have arrived. pressrelay is looking for it in the channel.")
    elif row.state == "retired" and row.post_id is None:
        return _("It has no post, and no edit or import makes one.")
    elif row.state == "mapped" and row.post_status not in ("publish", None):
        return _(
            "It was saved on the site, but not for visitors to see. It follows edits in Telegram."
        )
    return _MEANINGS[row.state]


def action_names(row: Item) -> dict[str, str]:
    if isinstance(row, Delivery):
        return RETRACTION_ACTIONS if row.is_retraction_held else ACTIONS
    return (
        ACTIONS | {"retire": pgettext("action", "Retire again")}
        if row.state == "retired"
        else ACTIONS
    )


def deed(action: str, rows: Sequence[Item], *, is_retraction: bool) -> str:
    """What a confirmation asks about."""
    items = _counted(rows)
    deeds = {
        "accept": _("Accept {items}", items=items),
        "follow": _("Follow the deletion: {items}", items=items),
        "keep": _("Keep {items}", items=items),
        "retry": _("Retry {items}", items=items),
        "retire": _("Retire {items}", items=items),
        "use_telegram": _("Use Telegram's version: {items}", items=items),
        "keep_site": _("Keep the site's version: {items}", items=items),
        "sent": _("Mark as sent: {items}", items=items),
        "resend": _("Send {items}", items=items),
        "drop": _("Drop {items}", items=items),
        "update": _("Update {items}", items=items),
        "send_again": _("Send again: {items}", items=items),
        "delete": _("Delete {items}", items=items),
    }
    if is_retraction:
        deeds["resend"] = _("Retract {items}", items=items)
        deeds["drop"] = _("Keep {items}", items=items)
    return deeds[action]


def _counted(rows: Sequence[Item]) -> str:
    if any(isinstance(row, Delivery) and not row.is_crosspost for row in rows):
        return ngettext("{count} announcement", "{count} announcements", len(rows))
    return ngettext("{count} post", "{count} posts", len(rows))


def result(action: str, changed: int, passed: int) -> str | None:
    """What an action did, for the page that follows it."""
    if (done := _done(action, changed)) is None:
        return None
    if not (changed or passed or action in ("pause", "resume")):
        return _("Nothing was selected.")
    done = done if changed else _("Nothing changed.")
    return joined(" ", (done, passed_over(passed))) if passed else done


def passed_over(count: int) -> str:
    return _("Passed over, as this does not apply in their present state: {count}.", count=count)


def _done(action: str, count: int) -> str | None:
    return {
        "pause": ngettext("{count} route paused.", "{count} routes paused.", count),
        "resume": ngettext("{count} route resumed.", "{count} routes resumed.", count),
        "accept": ngettext("{count} item accepted.", "{count} items accepted.", count),
        "follow": ngettext("{count} deletion followed.", "{count} deletions followed.", count),
        "keep": ngettext("{count} item kept.", "{count} items kept.", count),
        "retry": ngettext(
            "{count} item queued for another try.", "{count} items queued for another try.", count
        ),
        "retire": ngettext("{count} item being retired.", "{count} items being retired.", count),
        "use_telegram": ngettext(
            "{count} item getting Telegram's version.",
            "{count} items getting Telegram's version.",
            count,
        ),
        "keep_site": ngettext(
            "{count} item keeping the site's version.",
            "{count} items keeping the site's version.",
            count,
        ),
        "sent": ngettext("{count} item marked as sent.", "{count} items marked as sent.", count),
        "resend": ngettext(
            "{count} item queued for sending.", "{count} items queued for sending.", count
        ),
        "drop": ngettext("{count} item dropped.", "{count} items dropped.", count),
        "update": ngettext("{count} item being updated.", "{count} items being updated.", count),
        "send_again": ngettext(
            "{count} item queued to be sent again.", "{count} items queued to be sent again.", count
        ),
        "delete": ngettext("{count} item being deleted.", "{count} items being deleted.", count),
    }.get(action)


def error_title(status: int) -> str:
    return _ERROR_TITLES.get(status, _("Wrong request"))


def relative(seconds: float, now: float) -> str:
    if now - seconds >= 60:
        return _("{span} ago", span=span(now - seconds))
    if seconds - now >= 60:
        return _("in {span}", span=span(seconds - now))
    return _("just now") if seconds <= now + 1 else _("within a minute")

"""The words for a route's items that are late, or have stopped."""

from shared.core.language import _, joined, ngettext
from shared.store.mirror.tables import CONFLICT
from worker.engine.routes import is_crosspost_route, item_kind

_ADVICE = {
    "failed": _("Fix the cause, then retry in the console or with `pressrelay retry --failed`."),
    "uncertain": _(
        "`pressrelay list --state uncertain` names them. Look in the channel, then settle "
        "each in the console or with `pressrelay resolve`. Nothing is sent again unasked."
    ),
    "held": _("Release or drop them in the console, or with `pressrelay resolve --held`."),
    CONFLICT: _(
        "The site's version stays. `pressrelay list --state conflict` names them. Choose in the "
        "console, or with `pressrelay resolve` and --use-telegram or --keep-site."
    ),
}


def stop_advice(route: str, state: str) -> str:
    if (item_kind(route), state) == ("publication", "held"):
        return _("Decide on them in the console, or as the reason says.")
    return _ADVICE[state]


def stop_headline(route: str, state: str, count: int, label: str) -> str:
    """Besides an item's states, `state` may be "retrying" or "unconfirmed"."""
    if _has_posts(route):
        texts = {
            "retrying": ngettext(
                "{count} post being tried again", "{count} posts being tried again", count
            ),
            "failed": ngettext("{count} post failed", "{count} posts failed", count),
            "held": ngettext("{count} post held back", "{count} posts held back", count),
            "unconfirmed": ngettext(
                "{count} post not confirmed yet", "{count} posts not confirmed yet", count
            ),
            "uncertain": ngettext(
                "{count} post may or may not have arrived",
                "{count} posts may or may not have arrived",
                count,
            ),
            CONFLICT: ngettext(
                "{count} post changed on the site and in Telegram",
                "{count} posts changed on the site and in Telegram",
                count,
            ),
        }
    else:
        texts = {
            "retrying": ngettext(
                "{count} announcement being tried again",
                "{count} announcements being tried again",
                count,
            ),
            "failed": ngettext(
                "{count} announcement failed", "{count} announcements failed", count
            ),
            "held": ngettext(
                "{count} announcement held back", "{count} announcements held back", count
            ),
            "unconfirmed": ngettext(
                "{count} announcement not confirmed yet",
                "{count} announcements not confirmed yet",
                count,
            ),
            "uncertain": ngettext(
                "{count} announcement may or may not have arrived",
                "{count} announcements may or may not have arrived",
                count,
            ),
        }
    return joined("", (texts[state], " (", label, ")"))


def stop_all_clear(route: str, state: str, label: str, reason: str | None) -> str:
    """Failed items are told of for each reason."""
    if _has_posts(route):
        texts = {
            "failed": _("No failed post is left ({label}).", label=label),
            "held": _("No held post is left ({label}).", label=label),
            "uncertain": _("No uncertain post is left ({label}).", label=label),
            CONFLICT: _(
                "No conflict between the site and Telegram is left ({label}).", label=label
            ),
        }
        for_reason = _(
            "No failed post is left ({label}) for this reason: {reason}", label=label, reason=reason
        )
    else:
        texts = {
            "failed": _("No failed announcement is left ({label}).", label=label),
            "held": _("No held announcement is left ({label}).", label=label),
            "uncertain": _("No uncertain announcement is left ({label}).", label=label),
        }
        for_reason = _(
            "No failed announcement is left ({label}) for this reason: {reason}",
            label=label,
            reason=reason,
        )
    return for_reason if reason else texts[state]


def _has_posts(route: str) -> bool:
    return item_kind(route) == "publication" or is_crosspost_route(route)

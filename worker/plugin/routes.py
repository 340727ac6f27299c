"""The routes of a site, with all that its editors' panel needs while the relay is out of reach."""

import math
from datetime import UTC, datetime
from typing import Any

from shared.core.errors import BadInputError
from shared.document.document import Document
from shared.document.files import FileRef
from shared.settings.announce import AnnounceRoute
from shared.store.health.titles import Titles, read_titles
from worker.engine.plugin import announce_routes_of, choice_keys
from worker.engine.relay import Relay
from worker.plugin.section import Section, Update, if_changed


class Routes(Section):
    name = "routes"

    def update(self, relay: Relay, site: str, version: str | None) -> Update | None:
        routes = {route.channel: route for route in announce_routes_of(relay, site)}
        with relay.database.reading() as session:
            titles = read_titles(session, list(routes))
        keys = choice_keys(routes.values())
        described = [keys[n] | _describe(relay, route, titles) for n, route in routes.items()]
        return if_changed(described, version)


def _describe(relay: Relay, route: AnnounceRoute, titles: Titles) -> dict[str, Any]:
    limits = relay.destination(route).learn_limits(may_ask=False)
    return {
        "id": route.key,
        "title": titles.get(route.channel) or route.name or str(route.chat),
        "service": route.destination.title,
        "can_edit": route.destination.obeys("sync_edits") and limits.edits,
        "can_delete": route.destination.obeys("retract") and limits.deletes,
        "has_styles": "bold" in limits.styles,
        "quiet_hours": route.quiet_hours and f"{route.quiet_hours} ({route.timezone})",
        **{
            name: getattr(route, name)
            for name in (
                *("post_types", "languages", "description_length", "sync_edits"),
                *("include_categories", "exclude_categories", "include_tags", "exclude_tags"),
            )
        },
        "limits": {
            name: None if (value := getattr(limits, name)) == math.inf else value
            for name in (
                *("text_length", "caption_length", "unit"),
                *("counts_markup", "text_bytes", "markup_bytes"),
            )
        },
        "layouts": {
            wording: {
                form: _layout(relay, route, has_cover=has_cover, is_own=wording == "own")
                for form, has_cover in (("plain", False), ("cover", limits.has_covers))
            }
            for wording in ("usual", "own")
        },
    }


def _blank(name: str) -> str:
    """The panel fills it in. As one plain word, it survives a template's filters."""
    return f"zq0{name}0qz"


class _BlankDate(datetime):
    def strftime(self, format: str) -> str:
        return _blank(f"date{format.encode().hex()}")


def _layout(
    relay: Relay, route: AnnounceRoute, *, has_cover: bool, is_own: bool
) -> dict[str, Any] | None:
    """The destination's own message, with blanks for the article's parts."""
    document = Document(
        title=_blank("title"),
        excerpt=_blank("description"),
        has_own_wording=is_own,
        url=f"https://{_blank('link')}.invalid/",
        cover=FileRef("cover", "cover.jpg", "image/jpeg") if has_cover else None,
        hashtags=(_blank("hashtags"),),
        template_values={
            "date": _BlankDate(datetime.now(UTC).year, 1, 1),
            "author": _blank("author"),
            "categories": [_blank("categories")],
            "tags": [_blank("tags")],
        },
    )
    try:
        message = relay.destination(route).render(document)[0]
    except BadInputError:
        return None
    return {
        "html": message.html,
        "has_cover": bool(message.attachments),
        # Some services show the link apart from the text.
        "has_card": bool(message.extra and not message.buttons)
        and _blank("link") not in message.html,
        "buttons": [button.text for button in message.buttons],
    }

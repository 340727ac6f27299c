"""Makes an announcement's text from an article. Pure functions."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote, unquote, unquote_plus, urlencode, urlsplit

from markupsafe import Markup

from shared.core.errors import BadInputError
from shared.core.hashtags import as_hashtag
from shared.core.templates import render_template
from shared.destinations.markup import MessageText, message_text
from shared.document.text import utf16_length
from shared.settings.announce import AnnounceRoute
from shared.store.loop_guard import text_digest
from shared.wordpress.excerpt import shorten

_CAPTION_LENGTH = 1024
_TELEGRAM_LENGTH = 4096
_MAX_LENGTH = 4000


class TooLongError(BadInputError):
    """The message does not fit even without its description."""


@dataclass(frozen=True)
class Story:
    """What a template can say about an article, as plain text."""

    title: str
    description: str
    url: str
    date: datetime | None = None
    author: str = ""
    categories: Sequence[str] = ()
    tags: Sequence[str] = ()

    @property
    def digest(self) -> str:
        """Changes when the announcement becomes outdated."""
        return text_digest(f"{self.title}\0{self.description}")


@dataclass(frozen=True)
class Outgoing:
    text: MessageText
    link: str


def compose(route: AnnounceRoute, story: Story, *, has_cover: bool) -> Outgoing:
    """Only the description shrinks to make the text fit."""
    link = _with_utm(story.url, route)
    values = {
        "title": story.title,
        "url": link,
        "link": _readable_link(story.url, link),
        "date": story.date,
        "author": story.author,
        "categories": story.categories,
        "tags": story.tags,
        "hashtags": " ".join(dict.fromkeys(filter(None, map(as_hashtag, story.tags)))),
        "has_cover": has_cover,
        "has_button": route.button is not None,
    }
    limit = _limit(route, has_cover)

    def text_with(length: int) -> MessageText:
        given = values | {"description": shorten(story.description, length)}
        return message_text(render_template(route.template, given, html=True), route.messenger)

    def is_too_long(length: int) -> bool:
        text = text_with(length)
        # MAX counts the markup too.
        return utf16_length(text.html if route.messenger == "max" else text.plain) > limit

    length = min(len(story.description), limit)
    if is_too_long(length):
        length = bisect_left(range(length), True, key=is_too_long) - 1
    if length < 0:
        raise TooLongError(f"the message is over {limit} characters even without its description")
    return Outgoing(text_with(length), link)


def _limit(route: AnnounceRoute, has_cover: bool) -> int:
    if route.messenger == "max":
        return _MAX_LENGTH
    return _CAPTION_LENGTH if has_cover else _TELEGRAM_LENGTH


def _with_utm(url: str, route: AnnounceRoute) -> str:
    address = urlsplit(quote(url, safe="%/:?#[]@!$&()*+,;=~"))
    pairs = address.query.split("&")
    kept = [pair for pair in pairs if unquote_plus(pair.partition("=")[0]) not in route.utm]
    return address._replace(query="&".join(filter(None, [*kept, urlencode(route.utm)]))).geturl()


def _readable_link(url: str, link: str) -> str:
    """Readers need see neither percent signs nor UTM parameters."""
    shown = unquote(url)
    return link if shown == link else Markup('<a href="{}">{}</a>').format(link, shown)

"""Chooses an article's description: its author's excerpt, or words that its page shows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from shared.core.errors import BadInputError, RemoteError
from shared.core.reasons import Fault
from shared.wordpress import gates
from shared.wordpress.articles import Article, SiteReader
from shared.wordpress.client import Resource
from shared.wordpress.excerpt import joined, letters, opening, own_excerpt, paragraphs
from shared.wordpress.pages import MissingPageError, fetch_page

_MOST_PAGES = 5


@dataclass(frozen=True)
class Description:
    text: str
    warning: str | None = None
    trouble: BadInputError | RemoteError | None = None
    """Why the page could not be read."""
    choices: Sequence[str] = ()
    """What the text might have been if it could."""


_GATED = Description("", "the description was left out: visitors are not shown the article's text")


def describe(article: Article, reader: SiteReader, length: int) -> Description:
    content, url = article.content, article.url
    stored = _as_stored(article, reader)
    if stored and (written := _written_excerpt(article, _field(stored, "excerpt", "raw"))):
        return Description(written)
    # Only a login is told who wrote the excerpt. Without one, a doubtful one must be on the page.
    excerpt = "" if stored else own_excerpt(article.excerpt, content, url)
    if excerpt and gates.has_notice(article.excerpt, "", url=url, length=len(article.excerpt)):
        excerpt = ""
    is_doubtful = article.read_with_login or gates.may_be_automatic(article.excerpt, content, url)
    if excerpt and not is_doubtful:
        return Description(excerpt)
    if _is_gated(article, stored, length):
        return _GATED
    start = opening(content, title=article.title, length=length)
    choices = [text for text in (excerpt, start) if text]
    if not choices:
        return Description("")
    try:
        text = _first_shown(choices, article, reader)
    except (BadInputError, RemoteError) as error:
        is_passing = isinstance(error, RemoteError) and error.fault is Fault.PASSING
        if (is_passing or isinstance(error, MissingPageError)) and not article.read_with_login:
            return Description(start, None, error, [*choices, ""])
        warning = f"the description was left out, as the article's page cannot be read: {error}"
        return Description("", warning, error, [*choices, ""])
    return Description(text) if text else _GATED


def _as_stored(article: Article, reader: SiteReader) -> Resource | None:
    """What the editor's screen holds, if the site's account may open it."""
    if reader.member is None:
        return None
    try:
        route = f"{reader.member.route_of_type(article.type)}/{article.id}"
        return reader.member.get(route, ("id", "content", "excerpt"), context="edit")
    except RemoteError as error:
        if error.fault is Fault.PASSING:
            raise
    return None


def _field(stored: Resource, name: str, form: str) -> str:
    value = stored.get(name)
    return str(value.get(form) or "") if isinstance(value, dict) else ""


def _written_excerpt(article: Article, raw: str) -> str:
    """In the site's typography, unless a plugin has put other words in its place."""
    written = joined(paragraphs(raw))
    rendered = joined(paragraphs(article.excerpt, without_links_to=article.url))
    return rendered if letters(rendered) and letters(rendered) in letters(written) else written


def _is_gated(article: Article, stored: Resource | None, length: int) -> bool:
    """As far as the REST API gives it away."""
    content, excerpt = article.content, article.excerpt
    raw = _field(stored, "content", "raw") if stored else None
    if gates.has_notice(content, excerpt, url=article.url, length=length, raw=raw):
        return True
    if stored is None or raw is None:
        return gates.excerpt_holds_more(excerpt, content)
    rendered = _field(stored, "content", "rendered")
    return gates.lacks_written_text(content, raw=raw, rendered=rendered, length=length)


def _first_shown(choices: Sequence[str], article: Article, reader: SiteReader) -> str:
    shown = ""
    for number in range(1, min(article.content.count("<!--nextpage-->") + 1, _MOST_PAGES) + 1):
        # Once the first page has lacked the words, a later one's trouble is no excuse.
        with suppress(*(() if number == 1 else (BadInputError, RemoteError))):
            shown += gates.shown_letters(fetch_page(reader, article.url, number))
        if text := next(filter(None, (gates.as_shown(choice, shown) for choice in choices)), ""):
            return text
    return ""

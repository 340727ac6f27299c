"""Keeps a teaser for one of the site's own articles from becoming a post beside it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from weakref import WeakKeyDictionary

from shared.core.errors import BadInputError, PressrelayError, RemoteError
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.document.links import safe_url
from shared.document.teasers import LinkedArticle, leads_to, repeats, teased_article, words_of
from shared.document.text import Text
from shared.document.tree import walk
from shared.settings.announce import AnnounceRoute
from shared.store.site_records import names_of_site
from shared.telegram.settings import SERVICE
from shared.telegram.to_document.body import read_body
from shared.telegram.to_document.message import RoutedMessage
from shared.wordpress.client import Resource, WordPressClient
from shared.wordpress.excerpt import paragraphs, plain_line
from shared.wordpress.links import ArticleFinder, Home, SiteLink, site_link
from worker.mirror.attempt import Attempt
from worker.mirror.job import Job

# More than an announcement has, whatever its template.
_MOST_LINKS = 6
_WORDS_TO_SEARCH = 4
_MIRRORED = re.compile(r"-[0-9a-f]{10}$")
_LINK_VALUE = re.compile(r"{{[^}]*\b(?:url|link)\b")
# A style around anything, or a link around a style.
_STYLED = re.compile(r"<(?!a\b)([\w-]+)[^>]*>.*?</\1>|<a\b[^>]*>\s*<(?!/a).*?</a>", re.DOTALL)
_TEMPLATE_CODE = re.compile(r"{{.*?}}|{%.*?%}|<[^>]*>", re.DOTALL)


def skip_teasers(attempt: Attempt, jobs: Sequence[Job]) -> None:
    """A message without a link to the site costs no request."""
    doubtful = [j for j in jobs if j.is_open and (_may_link(j) or _may_have_lost_link(attempt, j))]
    if doubtful:
        with attempt.blaming(doubtful):
            attempt.each(_Judge(attempt, doubtful).skip_if_teaser, doubtful)


class _Judge:
    def __init__(self, attempt: Attempt, jobs: Sequence[Job]) -> None:
        settings, site = attempt.settings, attempt.claim.site
        with attempt.database.reading() as session:
            names = names_of_site(session, settings, site)
        routes = [route for route in settings.announce if route.site in names]
        self._routes: list[AnnounceRoute] = [r for r in routes if r.messenger == SERVICE]
        types = ["post", *(name for route in routes for name in route.post_types)]
        self._types = list(dict.fromkeys([*types, *(job.plan.rules.post_type for job in jobs)]))
        self._finder = ArticleFinder(attempt.site, attempt.relay.site_reader(site), self._types)

    def skip_if_teaser(self, attempt: Attempt, job: Job) -> None:
        lines = list(_lines(job))
        urls: dict[SiteLink, list[str]] = {}
        hrefs = [*dict.fromkeys(form.href for line in lines for form in line.formats if form.href)]
        homes = _homes(attempt.site, job, hrefs)
        for url in hrefs:
            if link := site_link(url, homes, self._types):
                urls.setdefault(link, []).append(url)
        found: dict[int, tuple[Resource, list[str]]] = {}
        for link in [*urls][:_MOST_LINKS]:
            attempt.lease.check()
            if post := self._finder.find(link):
                found.setdefault(post["id"], (post, []))[1].extend(urls[link])
        articles = [_article(post, spelt, job.date) for post, spelt in found.values()]
        dead = [url for link in urls.keys() & self._finder.dead for url in urls[link]]
        teased = teased_article(lines, articles, self._template_words())
        if not articles and _may_have_lost_link(attempt, job):
            teased = self._search(job, lines)
        if teased:
            detail = _("it is a teaser for the site's article {title!r}", title=teased.title)
        elif self._routes and job.row.is_archive and not articles and leads_to(lines, dead):
            detail = _("it seems to announce an article that the site no longer shows")
        else:
            return
        job.skip(PressrelayError(detail, ReasonCode.TEASER))

    def _search(self, job: Job, lines: Sequence[Text]) -> LinkedArticle | None:
        """For the article that it repeats, by its first words that are not the template's."""
        template = self._template_words()
        fixed = set(words_of(template))
        for line in lines:
            if words := [
                w for w in re.findall(r"\w+", line.string) if fixed.isdisjoint(words_of(w))
            ]:
                posts = self._finder.search(" ".join(words[:_WORDS_TO_SEARCH]))
                # Two messages may well say the same, so a mirrored post is no evidence.
                found = (
                    _article(p, (), job.date) for p in posts if not _MIRRORED.search(p["slug"])
                )
                return next((each for each in found if repeats(lines, each, template)), None)
        return None

    def _template_words(self) -> str:
        texts = (f"{route.template} {route.button_text or ''}" for route in self._routes)
        return _TEMPLATE_CODE.sub(" ", " ".join(texts))


def _may_link(job: Job) -> bool:
    """A quick look, which spares most messages a further reading."""
    return any(
        message.rich_message
        or message.reply_markup
        or message.link_preview_options
        or any(e.type in ("url", "text_link") for e in message.entities + message.caption_entities)
        for message in job.plan.messages
    )


def _may_have_lost_link(attempt: Attempt, job: Job) -> bool:
    """An export drops a link behind styled words, and a template may give none at all."""
    if any(part.is_live for part in job.item.parts):
        return False
    chats = (job.row.chat_id, f"@{job.row.chat_username or ''}".lower())
    return any(
        (route.site, route.messenger) == (job.row.site, SERVICE)
        and route.chat in chats
        and not route.button_text
        and not _LINK_VALUE.search(_STYLED.sub("", route.template))
        for route in attempt.settings.announce
    )


def _lines(job: Job) -> Iterator[Text]:
    """As the author wrote them, and then the links that show only as a preview."""
    verbatim = job.plan.rules.model_copy(
        update={"strip_lines": (), "replace": (), "embed_videos": False}
    )
    body = read_body([RoutedMessage(message, verbatim) for message in job.plan.messages])
    lines = [line for block in walk(body) for line in block.text.lines()]
    yield from lines
    shown = {form.href for line in lines for form in line.formats}
    for message in job.plan.messages:
        preview = message.link_preview_options
        unseen = [entity.url for entity in message.entities + message.caption_entities]
        unseen += [preview.url] if preview and not preview.is_disabled else []
        for url in filter(None, map(safe_url, unseen)):
            if url not in shown:
                yield Text.link(url, url)


def _homes(client: WordPressClient, job: Job, hrefs: Sequence[str]) -> list[Home]:
    """The site's links may name another address than the settings do, or one that it has left."""
    homes, home = [Home.of(client.url)], job.homes.home
    if home is None and (job.row.is_backlog or any(homes[0].host in url for url in hrefs)):
        if client not in _told_homes:
            _told_homes[client] = _ask_for_home(client)
        home = _told_homes[client]
    for url in filter(None, (home, *job.homes.former)):
        with suppress(BadInputError):
            homes.append(Home.of(url))
    return sorted(homes, key=lambda home: -len(home.path))


_told_homes: WeakKeyDictionary[WordPressClient, str | None] = WeakKeyDictionary()


def _ask_for_home(client: WordPressClient) -> str | None:
    try:
        index = client.request("GET", "/", {"_fields": "home"})
    except RemoteError as error:
        # Some plugins close the index.
        if error.fault is Fault.PASSING:
            raise
        return None
    return str(index.get("home")) if isinstance(index, dict) else None


def _article(post: Resource, urls: Sequence[str], sent_at: int) -> LinkedArticle:
    def rendered(name: str) -> str:
        return str((post.get(name) or {}).get("rendered") or "")

    age = 0.0
    with suppress(TypeError, ValueError):
        date = datetime.fromisoformat(post.get("date_gmt", "")).replace(tzinfo=UTC)
        age = sent_at - date.timestamp()
    text = " ".join(paragraphs(rendered("excerpt")) + paragraphs(rendered("content")))
    return LinkedArticle(plain_line(rendered("title")), text, age, urls)

"""Reads a site's articles as a visitor sees them, so that nothing private can get in."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum, auto
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

from shared.core.errors import BadInputError, RemoteError
from shared.core.language import _
from shared.core.reasons import Fault
from shared.wordpress.client import Page, Resource, WordPressClient
from shared.wordpress.excerpt import plain_line
from shared.wordpress.head import read_head
from shared.wordpress.pages import fetch_page
from shared.wordpress.paging import Listing, each_once, whole_list
from shared.wordpress.replies import unexpected_answer
from shared.wordpress.rss import MOST_FEED_ITEMS, ids_in_feed
from shared.wordpress.settings import SiteSettings
from shared.wordpress.taxonomies import BUILT_IN, Taxonomy, taxonomies_of
from shared.wordpress.visits import SiteAccess

MOST_IDS_PER_REQUEST = 100

_PROTECTION = ("content.protected", "excerpt.protected")
_DATES = ("date", "date_gmt", "modified_gmt")
_SIGHTING = ("id", "status", "slug", "link", "title", "featured_media", *_DATES)
# To ask about the excerpt makes WordPress render the whole text, so lists do not.
_LISTED = (*_SIGHTING, "content.protected")
_WHOLE = (*_SIGHTING, "content", "excerpt", "author")
_REFUSED = (401, 403)
_LANGUAGE = "wpml_language"
_NEWEST_OF_A_MEMBER = 20
_SETUP_SECONDS = 600
"""For how long a site's languages and taxonomies are taken to stay as they are."""

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Article:
    """Its texts and cover are known only when it was read whole."""

    id: int
    type: str
    is_public: bool
    title: str
    url: str
    published_at: float
    modified_at: float
    term_ids: Mapping[str, Sequence[int]]
    """By the taxonomy's field."""
    slug: str = ""
    date: datetime | None = None
    content: str = field(default="", repr=False)
    excerpt: str = field(default="", repr=False)
    cover_id: int = 0
    author_id: int = 0
    read_with_login: bool = False
    """The site turned visitors away, so its texts may hold more than they see."""

    @property
    def terms(self) -> str:
        """Changes when its categories or tags do."""
        return " ".join(str(n) for n in sorted(n for ids in self.term_ids.values() for n in ids))


class Presence(Enum):
    PUBLIC = auto()
    HIDDEN = auto()
    MISSING = auto()
    """The site has no such post, not even in its trash."""


@dataclass(frozen=True)
class Term:
    name: str
    slug: str
    parent: int


class SiteReader(SiteAccess):
    def __init__(self, site: SiteSettings, timeout: float, *, own_taxonomies: bool = False) -> None:
        """Only filters need `own_taxonomies`, which cost a request."""
        super().__init__(site, timeout)
        self._taxonomies: dict[str, tuple[float, Sequence[Taxonomy]]] | None = (
            {} if own_taxonomies else None
        )
        self._languages: Sequence[str] = ()
        self._languages_until = 0.0
        self._home: str | None = None

    def lists(self) -> Iterator[dict[str, Any]]:
        """The query of each of the site's lists. WPML has one for each language, and none of all.

        Ask for each before taking the next, since the first one's answer tells of the others.
        """
        if not self._languages or time.monotonic() >= self._languages_until:
            yield {}
        yield from ({_LANGUAGE: code} for code in self._languages)

    def listing(
        self, post_type: str, offset: int, size: int, *, as_member: bool = False, **query: Any
    ) -> Listing[Article]:
        fields: Sequence[str] = _LISTED
        if post_type not in ("post", "page"):
            # A custom type may have no text to be marked as protected.
            fields = (*fields, "excerpt.protected")
        route, fields = self._route(post_type), self._with_terms(post_type, fields)

        def ask(more: Mapping[str, str]) -> tuple[Page, WordPressClient]:
            return self._ask(
                lambda client: client.page_at(route, fields, offset, size, **query, **more),
                as_member=as_member,
            )

        page, client = ask({}) if _LANGUAGE in query else self._noting_languages(route, ask)
        return Listing(self._articles(page.items, post_type, client), page.total, page.is_last)

    def among(self, post_type: str, ids: Collection[int]) -> list[Article]:
        """Those of up to a hundred posts that are public, and in a list."""
        found: dict[int, Article] = {}
        for query in self.lists():
            if missing := set(ids) - found.keys():
                page = self.listing(post_type, 0, len(missing), include=_joined(missing), **query)
                found |= {a.id: a for a in page.articles if a.is_public and a.id in missing}
        return list(found.values())

    def every(self, post_type: str, *, as_member: bool = False) -> Iterator[list[Article]]:
        """All that are listed, page by page, protected ones included."""
        pages = (self.every_in(post_type, as_member=as_member, **query) for query in self.lists())
        return each_once(chain.from_iterable(pages))

    def every_in(self, post_type: str, **query: Any) -> Iterator[list[Article]]:
        """The same for one list."""
        return each_once(whole_list(partial(self.listing, post_type), query))

    def every_known(self, post_type: str) -> Iterator[list[Article]]:
        """Those that a visitor is shown, then the paid ones that the login or the feed names."""
        urls: set[str] = set()
        for page in self.every(post_type):
            urls.update(article.url for article in page)
            yield page
        try:
            yield from self.every(post_type, as_member=True) if self.member else ()
        except RemoteError as error:
            if error.status not in _REFUSED:
                raise
        named = ids_in_feed(self, post_type, urls.__contains__)
        yield [article for n in sorted(named) if (article := self.by_id(post_type, n))]

    def named_elsewhere(self, post_type: str, listed: Collection[Article]) -> set[int]:
        """The ids of the newest articles in the feed and in the login's lists, but for these."""

        @cache
        def newest() -> set[str]:
            """A feed may be longer than what was read, and an item may cost a page."""
            return {a.url for a in self.listing(post_type, 0, MOST_FEED_ITEMS).articles}

        urls = {article.url for article in listed}
        ids = ids_in_feed(self, post_type, lambda url: url in urls or url in newest())
        for order in ("date", "modified") if self.member else ():
            try:
                page = self.listing(
                    post_type, 0, _NEWEST_OF_A_MEMBER, as_member=True, orderby=order
                )
            except RemoteError as error:
                if error.fault is Fault.PASSING:
                    raise
                break
            ids.update(article.id for article in page.articles if article.is_public)
        return ids - {article.id for article in listed}

    def read(self, post_type: str, post_id: int) -> Article | None:
        """The whole article, or None if it is not public."""
        route, fields = self._route(post_type), self._with_terms(post_type, _WHOLE)

        def ask(query: Mapping[str, str]) -> tuple[list[Resource], WordPressClient]:
            return self._ask(lambda client: client.page(route, fields, include=post_id, **query))

        for query in self.lists():
            posts, client = ask(query) if query else self._noting_languages(route, ask)
            for article in self._articles(posts, post_type, client):
                if article.id == post_id:
                    return article if article.is_public else None
        return self.read_unlisted(post_type, post_id)

    def read_unlisted(self, post_type: str, post_id: int) -> Article | None:
        """A plugin may keep it out of the lists for its text's sake, or to hide it altogether."""
        article = self.by_id(post_type, post_id, _WHOLE)
        return article if article and self.has_public_page(article) else None

    def by_id(
        self, post_type: str, post_id: int, fields: Sequence[str] = (*_SIGHTING, *_PROTECTION)
    ) -> Article | None:
        """If it is published and has no password. Visitors may still be kept from its page."""
        route, fields = f"{self._route(post_type)}/{post_id}", self._with_terms(post_type, fields)
        try:
            post, client = self._ask(lambda client: client.get(route, fields))
        except RemoteError as error:
            if error.status not in (*_REFUSED, 404):
                raise
            return None
        is_public = post and post["id"] == post_id and _is_public(post)
        return self._articles([post], post_type, client)[0] if post and is_public else None

    def has_public_page(self, article: Article) -> bool:
        try:
            page = fetch_page(self, article.url, in_place=True)
        except (BadInputError, RemoteError) as error:
            if isinstance(error, RemoteError) and error.fault is Fault.PASSING:
                raise
            return False
        return bool(page) and read_head(page).is_of(article.title, article.url)

    def presence(self, post_type: str, post_id: int) -> Presence:
        """A second opinion, since a plugin may empty a list by mistake."""
        try:
            route = f"{self._route(post_type)}/{post_id}"
            post = self.visitor.get(route, ("id", "status", *_PROTECTION))
        except RemoteError as error:
            if error.status not in _REFUSED:
                raise
            return Presence.HIDDEN
        if post is None:
            return Presence.MISSING
        return Presence.PUBLIC if _is_public(post) else Presence.HIDDEN

    def read_hidden(self, post_type: str, post_id: int) -> Article | None:
        """A draft, say, if the login may see it. It has no texts, and serves only to compare."""
        post = self._optional(f"{self._route(post_type)}/{post_id}", _SIGHTING)
        return self._articles([post], post_type, self.member)[0] if post else None

    def taxonomies(self, post_type: str) -> Sequence[Taxonomy]:
        if self._taxonomies is None:
            return BUILT_IN
        until, found = self._taxonomies.get(post_type, (0.0, BUILT_IN))
        if time.monotonic() >= until:
            try:
                found, _ = self._ask(lambda client: taxonomies_of(client, post_type))
            except RemoteError as error:
                if error.status not in (*_REFUSED, 404):
                    raise
            self._taxonomies[post_type] = time.monotonic() + _SETUP_SECONDS, found
        return found

    def terms(self, taxonomy: Taxonomy, ids: Collection[int]) -> dict[int, Term]:
        fields, found = ("id", "name", "slug", "parent"), dict[int, Term]()
        for query in self.lists():
            missing = sorted(set(ids) - found.keys())
            for start in range(0, len(missing), MOST_IDS_PER_REQUEST):
                some = _joined(missing[start : start + MOST_IDS_PER_REQUEST])
                for term in self._page(taxonomy.route, fields, include=some, per_page=100, **query):
                    name, slug = plain_line(term.get("name", "")), unquote(term.get("slug", ""))
                    found[term["id"]] = Term(name, slug, term.get("parent", 0))
        return found

    def category_counts(self) -> dict[int, int]:
        """How many published articles each has. Empty if the site does not say."""
        try:
            found, _ = self._ask(lambda c: list(c.find("/wp/v2/categories", ("id", "count"))))
        except RemoteError:
            return {}
        return {term["id"]: term.get("count") or 0 for term in found}

    def author_name(self, author_id: int) -> str:
        """Many sites hide their users."""
        user = self._optional(f"/wp/v2/users/{author_id}", ("id", "name"))
        return plain_line(user.get("name", "")) if user else ""

    def image_addresses(self, media_id: int) -> list[str]:
        """The full image, then a smaller copy in case that one is over a limit."""
        media = self._optional(f"/wp/v2/media/{media_id}", ("id", "source_url", "media_details"))
        if media is None:
            return []
        sizes = (media.get("media_details") or {}).get("sizes") or {}
        addresses = (image.get("source_url") for image in (media, sizes.get("large", {})))
        return [urljoin(f"{self.url}/", url) for url in dict.fromkeys(addresses) if url]

    def embedded_picture(self, article: Article) -> str:
        """The address of its cover, as oEmbed gives it to other sites. Many switch that off."""
        try:
            embed = self.visitor.request("GET", "/oembed/1.0/embed", {"url": article.url})
        except RemoteError as error:
            if error.fault is Fault.PASSING:
                raise
            return ""
        return str(embed.get("thumbnail_url") or "") if isinstance(embed, dict) else ""

    def _noting_languages(self, route: str, ask: Callable[[dict[str, str]], Answer]) -> Answer:
        """Other sites ignore the question for all languages, so it costs them no request."""
        if time.monotonic() < self._languages_until:
            return ask({})
        try:
            answer = ask({_LANGUAGE: "all"})
        except RemoteError as error:
            if error.service_code != "rest_invalid_param" or _LANGUAGE not in str(error.data):
                raise
        else:
            self._languages = ()
            return answer
        try:
            # Some web servers refuse the OPTIONS method itself.
            schema, _ = self._ask(lambda c: c.request("GET", route, {"_method": "OPTIONS"}))
            self._languages = [*map(str, schema["endpoints"][0]["args"][_LANGUAGE]["enum"])]
        except RemoteError as error:
            if error.fault is Fault.PASSING:
                raise
        except (LookupError, TypeError):
            self._languages = ()
        self._languages_until = time.monotonic() + _SETUP_SECONDS
        return ask({})

    def _with_terms(self, post_type: str, fields: Sequence[str]) -> Sequence[str]:
        return (*fields, *(taxonomy.field for taxonomy in self.taxonomies(post_type)))

    def _articles(
        self, posts: Sequence[Resource], post_type: str, client: WordPressClient | None
    ) -> list[Article]:
        taxonomies, with_login = self.taxonomies(post_type), client is self.member
        try:
            return [
                _article(post, post_type, self._whole(post["link"]), taxonomies, with_login)
                for post in posts
            ]
        except (KeyError, TypeError, ValueError, AttributeError):
            raise unexpected_answer(_("articles with their dates and links")) from None

    def _whole(self, link: str) -> str:
        """Some themes make links relative. Readers know the site by its home, and not by `url`."""
        if urlsplit(link).scheme:
            return link
        if self._home is None:
            try:
                index, _ = self._ask(lambda c: c.request("GET", "/", {"_fields": "home"}))
            except RemoteError as error:
                if error.fault is Fault.PASSING:
                    raise
                index = {}
            self._home = urljoin(f"{self.url}/", str(index.get("home") or ""))
        return urljoin(f"{self._home.rstrip('/')}/", link)

    def _optional(self, route: str, fields: Sequence[str]) -> Resource | None:
        for client in filter(None, [self.visitor, self.member]):
            try:
                return client.get(route, fields)
            except RemoteError as error:
                if error.status not in (*_REFUSED, 404):
                    raise
        return None

    def _page(self, route: str, fields: Sequence[str], **query: Any) -> list[Resource]:
        return self._ask(lambda client: client.page(route, fields, **query))[0]

    def _route(self, post_type: str) -> str:
        return self._ask(lambda client: client.route_of_type(post_type))[0]

    def _ask(
        self, request: Callable[[WordPressClient], Answer], *, as_member: bool = False
    ) -> tuple[Answer, WordPressClient]:
        if as_member and self.member:
            return request(self.member), self.member
        try:
            return request(self.visitor), self.visitor
        except RemoteError as error:
            if error.status not in _REFUSED or self.member is None:
                raise
        return request(self.member), self.member


def _article(
    post: Resource, post_type: str, url: str, taxonomies: Sequence[Taxonomy], read_with_login: bool
) -> Article:
    def rendered(name: str) -> str:
        return str((post.get(name) or {}).get("rendered") or "")

    published_at = _moment(post["date_gmt"])
    return Article(
        id=post["id"],
        type=post_type,
        is_public=_is_public(post),
        title=plain_line(rendered("title")),
        url=url,
        slug=unquote(post.get("slug") or ""),
        published_at=published_at,
        modified_at=_moment(post.get("modified_gmt")) or published_at,
        term_ids={t.field: _ids(post.get(t.field)) for t in taxonomies},
        date=datetime.fromtimestamp(_moment(post.get("date")), UTC).replace(tzinfo=None),
        content=rendered("content"),
        excerpt=rendered("excerpt"),
        cover_id=post.get("featured_media") or 0,
        author_id=post.get("author") or 0,
        read_with_login=read_with_login,
    )


def _ids(value: Any) -> list[int]:
    """A taxonomy's field may clash with another, as Co-Authors Plus's `author` does."""
    return [int(n) for n in value if str(n).isdecimal()] if isinstance(value, list) else []


def _is_public(post: Resource) -> bool:
    protected = any((post.get(name) or {}).get("protected") for name in ("content", "excerpt"))
    return post.get("status") == "publish" and not protected


def _moment(text: str | None) -> float:
    """Imported posts can have no date, or one in the year 0."""
    if not text or text.startswith(("-", "000")):
        return 0
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def _joined(ids: Collection[int]) -> str:
    return ",".join(map(str, sorted(ids)))

"""Reads a site's articles as a visitor sees them, so that nothing private can get in."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin

from shared.core.errors import RemoteError
from shared.wordpress.client import Resource, WordPressClient
from shared.wordpress.excerpt import plain_line
from shared.wordpress.replies import unexpected_answer
from shared.wordpress.visits import SiteAccess

MOST_IDS_PER_REQUEST = 100
TAXONOMIES = ("categories", "tags")

_PROTECTION = ("content.protected", "excerpt.protected")
_SIGHTING = ("id", "status", "date", "date_gmt", "modified_gmt", "link", "title", *TAXONOMIES)
# To ask about the excerpt makes WordPress render the whole text, so lists do not.
_LISTED = (*_SIGHTING, "content.protected")
_WHOLE = (*_SIGHTING, "content", "excerpt", "featured_media", "author")
_REFUSED = (401, 403)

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


@dataclass(frozen=True)
class Listing:
    """One page of a list, protected articles included."""

    articles: list[Article]
    total: int | None
    is_last: bool


@dataclass(frozen=True)
class Term:
    name: str
    slug: str
    parent: int


class SiteReader(SiteAccess):
    def listing(
        self, post_type: str, offset: int, size: int, *, as_member: bool = False, **query: Any
    ) -> Listing:
        route = self._route(post_type)
        fields: Sequence[str] = _LISTED
        if post_type not in ("post", "page"):
            # A custom type may have no text to be marked as protected.
            fields = (*fields, "excerpt.protected")
        page, client = self._ask(
            lambda client: client.page_at(route, fields, offset, size, **query), as_member=as_member
        )
        articles = _articles(page.items, post_type, client is self.member)
        return Listing(articles, page.total, page.is_last)

    def among(self, post_type: str, ids: Collection[int]) -> list[Article]:
        """Those of up to a hundred posts that are public."""
        if not ids:
            return []
        found = self.listing(post_type, 0, len(ids), include=_joined(ids)).articles
        return [article for article in found if article.is_public and article.id in ids]

    def every(self, post_type: str, **query: Any) -> Iterator[list[Article]]:
        """All that are listed, page by page, protected ones included."""
        size, step, offset = MOST_IDS_PER_REQUEST, MOST_IDS_PER_REQUEST - 1, 0
        seen: set[int] = set()
        gaps: set[int] = set()
        while True:
            page = self.listing(post_type, offset, size, orderby="id", order="asc", **query)
            ids = {article.id for article in page.articles}
            # Pages overlap by one. A gap may mean that posts were removed and the rest moved up.
            if offset and ids.isdisjoint(seen) and offset not in gaps:
                gaps.add(offset)
                offset -= step
                continue
            if len(ids) >= size and ids <= seen and offset + step not in gaps:
                raise unexpected_answer("the next page of its articles")
            yield [article for article in page.articles if article.id not in seen]
            if page.is_last:
                return
            seen |= ids
            offset += step

    def every_known(self, post_type: str) -> Iterator[list[Article]]:
        """Those that a visitor is shown, then those that the login is, with the paid ones."""
        yield from self.every(post_type)
        try:
            yield from self.every(post_type, as_member=True) if self.member else ()
        except RemoteError as error:
            if error.status not in _REFUSED:
                raise

    def read(self, post_type: str, post_id: int) -> Article | None:
        """The whole article, or None if it is not public."""
        route = self._route(post_type)
        posts, client = self._ask(lambda client: client.page(route, _WHOLE, include=post_id))
        found = _articles(posts, post_type, client is self.member)
        return next((a for a in found if a.is_public and a.id == post_id), None)

    def is_surely_hidden(self, post_type: str, post_id: int) -> bool:
        """A second opinion, since a plugin may empty a list by mistake."""
        try:
            route = f"{self._route(post_type)}/{post_id}"
            post = self.visitor.get(route, ("id", "status", *_PROTECTION))
        except RemoteError as error:
            if error.status not in _REFUSED:
                raise
            return True
        return post is None or not _is_public(post)

    def terms(self, taxonomy: str, ids: Collection[int]) -> dict[int, Term]:
        ordered, found = sorted(ids), {}
        for start in range(0, len(ordered), MOST_IDS_PER_REQUEST):
            some = ordered[start : start + MOST_IDS_PER_REQUEST]
            fields = ("id", "name", "slug", "parent")
            page = self._page(f"/wp/v2/{taxonomy}", fields, include=_joined(some), per_page=100)
            for term in page:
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


def _articles(posts: Sequence[Resource], post_type: str, read_with_login: bool) -> list[Article]:
    try:
        return [_article(post, post_type, read_with_login) for post in posts]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise unexpected_answer("articles with their dates and links") from None


def _article(post: Resource, post_type: str, read_with_login: bool) -> Article:
    def rendered(name: str) -> str:
        return str((post.get(name) or {}).get("rendered") or "")

    published_at = _moment(post["date_gmt"])
    return Article(
        id=post["id"],
        type=post_type,
        is_public=_is_public(post),
        title=plain_line(rendered("title")),
        url=post["link"],
        published_at=published_at,
        modified_at=_moment(post.get("modified_gmt")) or published_at,
        term_ids={name: [int(n) for n in post.get(name) or ()] for name in TAXONOMIES},
        date=datetime.fromtimestamp(_moment(post.get("date")), UTC).replace(tzinfo=None),
        content=rendered("content"),
        excerpt=rendered("excerpt"),
        cover_id=post.get("featured_media") or 0,
        author_id=post.get("author") or 0,
        read_with_login=read_with_login,
    )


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

"""Finds the article that an address on a site leads to."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from shared.core.errors import BadInputError, RemoteError
from shared.wordpress.client import Resource, WordPressClient
from shared.wordpress.visits import SiteAccess, visit, web_address

_FIELDS = ("id", "slug", "link", "date_gmt", "title", "excerpt", "content")
_MOST_PAGE_BYTES = 4 * 2**20
_NO_ARTICLES = ("wp-content", "wp-admin", "wp-json", "category", "tag", "author", "feed", "page")
_LONGEST_ID = 18


@dataclass(frozen=True)
class SiteLink:
    """An address that may be an article's, without its scheme, host and tracking tags."""

    path: str
    """Below the site's home, decoded, with no slash at either end."""
    post_id: int | None = None
    slug: str | None = None
    """From the query, where a custom post type without pretty links has it."""


@dataclass(frozen=True)
class Home:
    """An address under which a site's pages are, with `www.` or without."""

    host: str
    port: int | None
    path: str

    @classmethod
    def of(cls, url: str) -> "Home":
        address = web_address(url)
        return cls(address.host.removeprefix("www."), address.port, address.path.strip("/"))


def site_link(url: str, homes: Iterable[Home], post_types: Collection[str]) -> SiteLink | None:
    """None if it leads elsewhere, or plainly to no article."""
    try:
        page, query = Home.of(url), web_address(url).params
    except (BadInputError, UnicodeError):
        return None
    for home in homes:
        is_below = f"{page.path}/".startswith(f"{home.path}/") or not home.path
        if (page.host, page.port) != (home.host, home.port) or not is_below:
            continue
        path = page.path[len(home.path) :].strip("/").removeprefix("index.php").strip("/")
        if path:
            return None if path.partition("/")[0] in _NO_ARTICLES else SiteLink(path.lower())
        if post_id := _number(query.get("p") or query.get("page_id") or ""):
            return SiteLink("", post_id)
        slug = next(filter(None, map(query.get, ("name", *post_types))), None)
        return SiteLink("", slug=slug) if slug else None
    return None


class ArticleFinder:
    """It asks about each address once."""

    def __init__(
        self, client: WordPressClient, site: SiteAccess, post_types: Collection[str]
    ) -> None:
        self._client, self._site, self._post_types = client, site, post_types
        self._found: dict[SiteLink, Resource | None] = {}
        self.dead: set[SiteLink] = set()
        """Those for which the site has no page at all."""

    def find(self, link: SiteLink) -> Resource | None:
        if link not in self._found:
            self._found[link] = self._look_up(link) or self._follow(link)
        return self._found[link]

    def search(self, words: str) -> Iterator[Resource]:
        for post_type in self._post_types:
            route = self._client.route_of_type(post_type)
            yield from self._client.page(route, _FIELDS, search=words)

    def _look_up(self, link: SiteLink) -> Resource | None:
        last = link.path.removesuffix("/amp").rpartition("/")[2].removesuffix(".html")
        queries: list[dict[str, object]] = []
        if post_id := link.post_id or _number(last):
            queries.append({"include": post_id})
        if slug := link.slug or last:
            queries.append({"slug": slug})
        for post_type in self._post_types:
            route = self._client.route_of_type(post_type)
            for query in queries:
                for post in self._client.page(route, _FIELDS, **query):
                    if _is_at(post, link):
                        return post
        return None

    def _follow(self, link: SiteLink) -> Resource | None:
        """WordPress redirects an article's earlier addresses. Only the site itself is asked."""
        query = f"?p={link.post_id}" if link.post_id else ""
        url = f"{self._site.url}/{link.path}{'/' if link.path else ''}{query}"
        # A site may keep the relay from its pages, which must not hold the post up.
        with suppress(BadInputError, RemoteError):
            answer = next(visit(self._site, url, most_bytes=_MOST_PAGE_BYTES))
            if answer.reply.status in (404, 410):
                self.dead.add(link)
            elif (onward := answer.leads_to) is not None:
                home = Home(Home.of(str(onward)).host, onward.port, Home.of(self._site.url).path)
                moved = site_link(str(onward), [home], self._post_types)
                return self._look_up(moved) if moved and moved != link else None
        return None


def _is_at(post: Resource, link: SiteLink) -> bool:
    """A page or a year's archive may share its last word with an article."""
    if not link.path:
        return link.post_id in (None, post["id"])
    path = unquote(str(post.get("link"))).lower().rstrip("/")
    return path.endswith(f"/{link.path.removesuffix('/amp')}")


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= _LONGEST_ID else None

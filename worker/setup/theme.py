"""Chooses the `cover` with which the site's theme shows a post's first photo once."""

import re
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from shared.core.checks import CHECK_SECONDS, CheckResult, note, ok
from shared.core.errors import BadInputError, RemoteError
from shared.core.language import _
from shared.wordpress.client import WordPressClient
from shared.wordpress.pages import fetch_page
from shared.wordpress.settings import Cover, SiteSettings
from shared.wordpress.visits import SiteAccess, visit

_POSTS_TO_SEARCH = 30
_MOST_TEMPLATE_BYTES = 2**20
# A list of recent posts shows this post's cover too.
_BESIDE_THE_POST = "head, script, aside, nav, footer, .widget, .wp-block-query"
_SHOWS_COVER = re.compile(r'wp:post-featured-image|"useFeaturedImage":\s*true')


def choose_cover(site: SiteSettings) -> tuple[Cover, CheckResult]:
    """It only reads, and a site that will not tell costs nothing but the featured image."""
    access = SiteAccess(site, CHECK_SECONDS)
    client = access.member or access.visitor
    for look in (_seen_on_a_page, _seen_in_the_template):
        with suppress(BadInputError, RemoteError):
            match look(access, client):
                case True:
                    return "once", ok(_("the theme shows a post's cover, so the body will not"))
                case False:
                    return "both", ok(_("the theme does not show a post's cover, so the body will"))
    return "body", note(
        _("no post tells whether the theme shows covers, so photos will be in the body only"),
        _('For featured images, set cover = "once" if it shows them above a post, or else "both".'),
    )


def _seen_on_a_page(access: SiteAccess, client: WordPressClient) -> bool | None:
    posts = client.page("/wp/v2/posts", ("id", "link", "featured_media"), per_page=_POSTS_TO_SEARCH)
    for listed in [post for post in posts if post.get("featured_media")][:3]:
        cover = client.get(f"/wp/v2/media/{listed['featured_media']}", ("id", "source_url")) or {}
        post = client.get(f"/wp/v2/posts/{listed['id']}", ("id", "content")) or {}
        body = (post.get("content") or {}).get("rendered") or ""
        name = _file_name(cover.get("source_url") or "")
        if name and (page := fetch_page(access, listed.get("link") or "")):
            return _pictures(page, name) > _pictures(body, name)
    return None


def _file_name(url: str) -> str:
    """What the addresses of all its sizes share."""
    return re.sub("-(?:scaled|rotated)$", "", PurePosixPath(unquote(urlsplit(url).path)).stem)


def _pictures(html: str, name: str) -> int:
    page = LexborHTMLParser(html)
    for node in page.css(f"{_BESIDE_THE_POST}, noscript"):
        node.decompose(recursive=False)
    own = re.compile(rf"/{re.escape(name)}(?:-\d+x\d+|-scaled|-rotated)*\.\w")
    nodes = page.css("img, [style*=background]")
    values = (" ".join(filter(None, node.attributes.values())) for node in nodes)
    return sum(bool(own.search(unquote(value))) for value in values)


def _seen_in_the_template(access: SiteAccess, client: WordPressClient) -> bool | None:
    """A block theme's template is a public file."""
    themes = client.request("GET", "/wp/v2/themes", {"status": "active"})
    if not (isinstance(themes, list) and themes and isinstance(theme := themes[0], dict)):
        return None
    if (theme.get("theme_supports") or {}).get("post-thumbnails") is False:
        return False
    # A child theme first, then its parent.
    for folder in dict.fromkeys(filter(None, map(theme.get, ("stylesheet", "template")))):
        url = f"{access.url}/wp-content/themes/{quote(str(folder))}/templates/single.html"
        *_redirects, answer = visit(access, url, most_bytes=_MOST_TEMPLATE_BYTES)
        if answer.reply.status == 200 and "<!-- wp:" in (template := answer.reply.text):
            # A pattern or a part may hold the cover, so its absence here proves nothing.
            return True if _SHOWS_COVER.search(template.partition("wp:query")[0]) else None
    return None

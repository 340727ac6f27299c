"""What a page says of itself to other programs, whichever plugin wrote that. Pure."""

import html
from dataclasses import dataclass, field
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from shared.wordpress.excerpt import letters, plain_line


@dataclass(frozen=True)
class Head:
    description: str = ""
    picture: str = ""
    url: str = ""
    language: str = ""
    words: str = field(default="", repr=False)
    """The letters of the whole page."""

    def is_of(self, title: str, url: str) -> bool:
        return letters(title) in self.words and _path(self.url or url) == _path(url)


def read_head(page_html: str) -> Head:
    page = LexborHTMLParser(page_html)

    def first(*names: str) -> str:
        # An SEO plugin's tags come before those that a theme adds.
        tags = (t for n in names for t in page.css(f"meta[property='{n}'], meta[name='{n}']"))
        return next(filter(None, ((t.attributes.get("content") or "").strip() for t in tags)), "")

    root = page.css_first("html")
    # Some plugins escape a text that is escaped already.
    description = html.unescape(first("og:description", "twitter:description"))
    return Head(
        description=plain_line(html.escape(description)),
        picture=first("og:image", "og:image:secure_url", "twitter:image"),
        url=first("og:url"),
        language=(root and root.attributes.get("lang")) or first("og:locale"),
        words=letters(page.text()),
    )


def _path(url: str) -> str:
    place = url.partition("?")[0].partition("#")[0]
    path = place.partition("//")[2].partition("/")[2] if "//" in place else place
    return unquote(path).strip("/").casefold()

"""Reads which posts a site's RSS feed names. Plugins that trim the API's lists leave it alone."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlencode, urljoin

from shared.core.errors import BadInputError, RemoteError
from shared.wordpress.pages import fetch_page
from shared.wordpress.visits import SiteAccess

MOST_FEED_ITEMS = 30
_ID_IN_GUID = re.compile(r"[?&](?:p|page_id)=(\d{1,18})\b")
_ID_IN_PAGE = re.compile(r"<body[^>]*\b(?:postid|page-id)-(\d{1,18})\b")


def ids_in_feed(site: SiteAccess, post_type: str, is_listed: Callable[[str], bool]) -> set[int]:
    """But for those whose address is listed. Mere hints, so what cannot be read gives none."""
    query = {"feed": "rss2"} | ({} if post_type == "post" else {"post_type": post_type})
    ids, feed = set(), ""
    with suppress(BadInputError, RemoteError):
        feed = fetch_page(site, f"{site.url}/?{urlencode(query)}")
    for item in feed.split("<item>")[1 : MOST_FEED_ITEMS + 1]:
        try:
            link = urljoin(site.url, re.sub(r"[?&]utm_.*", "", _text_of("link", item)))
        except ValueError:
            continue
        if is_listed(link):
            continue
        with suppress(BadInputError, RemoteError):
            # A post that a program published at once has its pretty address for a guid.
            found = _ID_IN_GUID.search(_text_of("guid", item))
            if found := found or _ID_IN_PAGE.search(fetch_page(site, link)):
                ids.add(int(found[1]))
    return ids


def _text_of(tag: str, item: str) -> str:
    found = re.search(rf"<{tag}\b[^<>]*>([^<]*)", item)
    return html.unescape(found[1].strip()) if found else ""

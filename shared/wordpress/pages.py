"""Fetches a post's page as a new visitor gets it."""

import re
import secrets
from contextlib import suppress
from email.message import Message

import httpx

from shared.core.errors import BadInputError, RemoteError
from shared.core.language import _
from shared.wordpress.visits import Answer, SiteAccess, visit, web_address

LOGIN_ADDRESS = re.compile(
    r"/(?:wp-login\.php|(?:member(?:ship)?-|user-)?(?:log|sign)-?in)/?(?:[?#]|$)|[?&]redirect_to="
)

_MOST_PAGE_BYTES = 10 * 2**20
# WordPress treats a request for JSON differently, and a metered paywall counts by cookies.
_HEADERS = {"Accept": "text/html, */*;q=0.1", "Cookie": ""}
_TURNED_AWAY = (401, 402, 403)
_MISSING = (404, 410)


class MissingPageError(BadInputError):
    """The site says that there is no such page, so it has no gate either."""


def fetch_page(site: SiteAccess, url: str, number: int = 1, *, in_place: bool = False) -> str:
    """Empty if visitors are turned away. Raises if the page is down, missing or unreadable.

    With `in_place`, a redirect that ends on another page turns them away too.
    """
    # Page caches ignore Cache-Control, but none has seen this address.
    address = web_address(url).copy_add_param("_", secrets.token_hex(6))
    if number > 1:
        address = address.copy_set_param("page", number)
    is_led_away, status = False, 0
    try:
        for answer in visit(site, str(address), most_bytes=_MOST_PAGE_BYTES, headers=_HEADERS):
            status = answer.reply.status
            if onward := answer.leads_to:
                if LOGIN_ADDRESS.search(str(onward)) and not LOGIN_ADDRESS.search(url):
                    return ""
                is_led_away = _place(onward.path) != _place(address.path)
        if in_place and not _is_same_page(answer.address, web_address(url)):
            return ""
        # Cloudflare's test for robots lets people through.
        if status in _TURNED_AWAY and "cf-mitigated" not in answer.reply.headers:
            return ""
        if status in _MISSING:
            raise MissingPageError(
                _("{host} answered {status}", host=answer.address.host, status=status)
            )
        return _decoded(answer)
    except (BadInputError, RemoteError):
        # A gate is still one when the page that it leads to is broken. 503 is maintenance.
        if is_led_away and status != 503:
            return ""
        raise


def redirect_of(site: SiteAccess, url: str) -> httpx.URL | None:
    """Where the site sends a visitor who asks for this address."""
    return next(visit(site, url, most_bytes=_MOST_PAGE_BYTES, headers=_HEADERS)).leads_to


def _is_same_page(reached: httpx.URL, asked: httpx.URL) -> bool:
    """With plain permalinks, only the query names the page."""
    has_query = set(asked.params.multi_items()) <= set(reached.params.multi_items())
    return has_query and _place(reached.path) == _place(asked.path)


def _place(path: str) -> str:
    return re.sub(r"/(?:index\.php)?$", "", path)


def _decoded(answer: Answer) -> str:
    header = Message()
    header["Content-Type"] = answer.reply.headers.get("content-type", "")
    body = answer.body()
    with suppress(LookupError, ValueError):
        return body.decode(header.get_content_charset("utf-8"), errors="replace")
    return answer.reply.text

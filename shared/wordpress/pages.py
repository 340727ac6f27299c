"""Fetches a post's page as a new visitor gets it."""

import re
import secrets
from contextlib import suppress
from email.message import Message

from shared.core.errors import BadInputError, RemoteError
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


def fetch_page(site: SiteAccess, url: str, number: int = 1) -> str:
    """Empty if visitors are turned away. Raises if the page is down, missing or unreadable."""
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
        # Cloudflare's test for robots lets people through.
        if status in _TURNED_AWAY and "cf-mitigated" not in answer.reply.headers:
            return ""
        if status in _MISSING:
            raise MissingPageError(f"{answer.address.host} answered {status}")
        return _decoded(answer)
    except (BadInputError, RemoteError):
        # A gate is still one when the page that it leads to is broken. 503 is maintenance.
        if is_led_away and status != 503:
            return ""
        raise


def _place(path: str) -> str:
    return re.sub(r"/(?:index\.php)?$", "", path)


def _decoded(answer: Answer) -> str:
    header = Message()
    header["Content-Type"] = answer.reply.headers.get("content-type", "")
    body = answer.body()
    with suppress(LookupError, ValueError):
        return body.decode(header.get_content_charset("utf-8"), errors="replace")
    return answer.reply.text

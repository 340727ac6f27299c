"""Host names in other scripts than the Latin one."""

import re
from contextlib import suppress
from urllib.parse import unquote

import httpx

_HOST = re.compile(r"(?i)^(https?://)([^/?#:@\[]+)(?=(?::\d*)?(?:[/?#]|$))")


def with_ascii_host(url: str) -> str:
    """In IDNA's spelling, which every client resolves. Few do one that is percent-encoded."""

    def spelt(found: re.Match[str]) -> str:
        host = unquote(found[2])
        if not host.isascii():
            with suppress(httpx.InvalidURL):
                return found[1] + httpx.URL(scheme="https", host=host).raw_host.decode()
        return found[0]

    return _HOST.sub(spelt, url)

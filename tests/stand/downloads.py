"""How a simulated messenger fetches a picture that was given by its address."""

from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote, urlsplit


def download(url):
    """The bytes at an address, or None. Anything but loopback counts as unreachable."""
    address = urlsplit(url)
    if address.scheme != "http" or address.hostname not in ("127.0.0.1", "localhost"):
        return None
    target = quote(address._replace(scheme="", netloc="").geturl(), safe="/%?&=")
    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection(address.netloc, timeout=30)) as to,
    ):
        to.request("GET", target or "/")
        reply = to.getresponse()
        return reply.read() if reply.status == 200 else None
    return None

"""Fetches an article's cover."""

from dataclasses import dataclass, field
from io import BytesIO

import httpx

from shared.errors import BadInputError, Fault, RemoteError
from shared.http import Reply
from shared.wordpress.client import WordPressClient
from worker.announce.articles import SiteReader

MOST_COVER_BYTES = 30 * 2**20
_MOST_REDIRECTS = 3


@dataclass(frozen=True)
class Cover:
    data: bytes = field(repr=False)
    format: str
    """`jpeg` or `png`."""
    public_url: str | None
    """Where anyone can get these very bytes."""

    @property
    def file(self) -> tuple[str, bytes, str]:
        return f"cover.{self.format.replace('jpeg', 'jpg')}", self.data, f"image/{self.format}"


def fetch_cover(reader: SiteReader, media_id: int) -> Cover:
    """`BadInputError` means that it cannot be had, and `RemoteError` that it may be later."""
    # Pillow is slow to load, and many relays never need it.
    from worker.announce.pictures import fit_for_messengers

    problem = BadInputError("the site does not show it to visitors")
    for url in reader.image_addresses(media_id):
        try:
            original, is_public = _download(reader, url)
            data, image_format = fit_for_messengers(original)
        except BadInputError as error:
            problem = error
        else:
            return Cover(data, image_format, url if is_public and data is original else None)
    raise problem


def _download(reader: SiteReader, url: str) -> tuple[bytes, bool]:
    """The file, and whether it came without a login."""
    address, is_public = _web_address(url), True
    for _ in range(_MOST_REDIRECTS + 1):
        file = BytesIO()
        reply = _get(reader.visitor, address, file)
        if reply.status in (401, 403) and reader.member and _is_own(address, reader):
            reply, is_public = _get(reader.member, address, file), False
        if reply.status == 200:
            return file.getvalue(), is_public
        answer = f"{address.host} answered {reply.status}"
        if reply.status >= 500 or reply.status in (408, 429):
            raise RemoteError(answer, service=address.host, fault=Fault.PASSING)
        if not (300 <= reply.status < 400 and "location" in reply.headers):
            raise BadInputError(answer)
        address = _web_address(reply.headers["location"], address)
    raise BadInputError("its address redirects too often")


def _get(client: WordPressClient, address: httpx.URL, file: BytesIO) -> Reply:
    try:
        return client.http.download(str(address), file, most_bytes=MOST_COVER_BYTES)
    except RemoteError as error:
        if error.fault is Fault.FILE:
            raise BadInputError(str(error)) from None
        raise


def _web_address(url: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        address = base.join(url) if base else httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https"):
        raise BadInputError("it has no web address")
    return address


def _is_own(address: httpx.URL, reader: SiteReader) -> bool:
    site = httpx.URL(reader.url)
    return (address.scheme, address.host, address.port) == (site.scheme, site.host, site.port)

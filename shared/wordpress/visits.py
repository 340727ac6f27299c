"""Fetches an address that the site names, such as a cover's or a page's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from io import BytesIO

import httpx

from shared.core.address_guard import AddressGuard
from shared.core.errors import BadInputError, RemoteError
from shared.core.http import Reply
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.wordpress.client import WordPressClient
from shared.wordpress.settings import SiteSettings

_MOST_REDIRECTS = 5


class SiteAccess:
    """A login is used only where the site turns visitors away, for it may see more than they."""

    def __init__(self, site: SiteSettings, timeout: float) -> None:
        self.url = site.url
        no_login = site.model_copy(update={"username": None, "application_password": None})
        self.visitor = WordPressClient(no_login, timeout=timeout)
        self.member = WordPressClient(site, timeout=timeout) if site.username else None


@dataclass(frozen=True)
class Answer:
    address: httpx.URL
    reply: Reply = field(repr=False)
    with_login: bool = False

    @property
    def leads_to(self) -> httpx.URL | None:
        location = self.reply.headers.get("location")
        is_redirect = 300 <= self.reply.status < 400 and location is not None
        return web_address(location, self.address) if is_redirect else None

    def body(self) -> bytes:
        status, host = self.reply.status, self.address.host
        if status >= 500 or status in (408, 429):
            raise RemoteError(
                _("{host} answered {status}", host=host, status=status),
                ReasonCode.SERVER_ERROR,
                service=host,
            )
        if status != 200:
            raise BadInputError(_("{host} answered {status}", host=host, status=status))
        return self.reply.body


def visit(
    site: SiteAccess,
    url: str,
    *,
    most_bytes: int,
    headers: Mapping[str, str] | None = None,
    may_log_in: bool = False,
) -> Iterator[Answer]:
    """Each answer on the way. `BadInputError` means never, and `RemoteError` maybe later."""

    def get(client: WordPressClient, address: httpx.URL) -> Answer:
        file, guard = BytesIO(), AddressGuard(str(address), site.url)
        try:
            reply = client.http.download(
                str(address), file, most_bytes=most_bytes, headers=headers, guard=guard
            )
        except RemoteError as error:
            if error.fault is Fault.FILE:
                raise BadInputError(str(error)) from None
            raise
        return Answer(address, replace(reply, body=file.getvalue()), client is site.member)

    address = web_address(url)
    for _hop in range(_MOST_REDIRECTS + 1):
        answer = get(site.visitor, address)
        is_refused = answer.reply.status in (401, 403)
        if is_refused and may_log_in and site.member and _is_own(address, site):
            answer = get(site.member, address)
        yield answer
        if (onward := answer.leads_to) is None:
            return
        address = onward
    raise BadInputError(_("its address redirects too often"))


def web_address(url: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        address = base.join(url) if base else httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.raw_host:
        raise BadInputError(_("it has no web address"))
    return address


def _is_own(address: httpx.URL, site: SiteAccess) -> bool:
    own = httpx.URL(site.url)
    return (address.scheme, address.host, address.port) == (own.scheme, own.host, own.port)

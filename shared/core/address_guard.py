"""Keeps an address that a site names from leading into the relay's own network."""

import socket
from collections.abc import Collection, Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpx

from shared.core.errors import BadInputError
from shared.core.language import _

_NAT64 = ip_network("64:ff9b::/96")


def may_reach(address: str, site_addresses: Collection[str]) -> bool:
    """Any public address, and a private one only if the site itself is on it."""
    found = _unwrapped(address)
    is_special = found.is_multicast or found.is_reserved or getattr(found, "is_site_local", False)
    return (found.is_global and not is_special) or found in map(_unwrapped, site_addresses)


class AddressGuard:
    """Judges one request's host before it is made, and its connection before a byte is sent."""

    def __init__(self, url: str, site_url: str) -> None:
        self._host, self._site = (httpx.URL(u).raw_host.decode() for u in (url, site_url))
        self._is_direct = False

    @property
    def other_host(self) -> str | None:
        """The request's host, unless that is the site's."""
        return None if self._host == self._site else self._host

    def check_name(self) -> None:
        """Behind a proxy this is all that can be judged, so a name must resolve here too."""
        if self._host != self._site:
            try:
                addresses = _resolve(self._host)
            except (OSError, UnicodeError):
                raise httpx.ConnectError(
                    _("the address of {_host} is not known", _host=self._host)
                ) from None
            self._check(addresses)

    def __call__(self, event: str, details: Mapping[str, Any]) -> None:
        """Follows httpx's trace, since a name may resolve otherwise the second time."""
        if event.endswith("connect_tcp.started"):
            self._is_direct = details["host"] == self._host != self._site
        elif event.endswith("connect_tcp.complete") and self._is_direct:
            stream = details["return_value"]
            try:
                self._check([stream.get_extra_info("server_addr")[0]])
            except (BadInputError, OSError) as error:
                stream.close()
                if isinstance(error, OSError):
                    raise httpx.ConnectError(str(error)) from None
                raise

    def _check(self, addresses: Collection[str]) -> None:
        own: list[str] = []
        if not all(may_reach(address, own) for address in addresses):
            with suppress(OSError, UnicodeError):
                own = _resolve(self._site)
        for address in addresses:
            if not may_reach(address, own):
                named = address if address == self._host else f"{self._host} ({address})"
                raise BadInputError(
                    _("{named} is a private address, and the site is not on it", named=named)
                )


def _resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address may be another spelling of an IPv4 one."""
    found = ip_address(address)
    if isinstance(found, IPv4Address):
        return found
    if found in _NAT64:
        return IPv4Address(found.packed[-4:])
    return found.ipv4_mapped or found.sixtofour or found

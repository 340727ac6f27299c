"""HTTP for every client: bounded replies, and errors that say whether a request may have run."""

import socket
import ssl
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from io import BytesIO
from typing import IO, Any

import httpx
from socksio import SOCKSError

from shared.core.address_guard import AddressGuard
from shared.core.errors import RemoteError, UsageError
from shared.core.language import _, joined
from shared.core.reasons import ReasonCode

_MOST_REPLY_BYTES = 64 * 2**20
_LONGEST_RETRY_AFTER = 24 * 3600
_CONNECT_SECONDS = 10
# Servers close idle connections after five seconds or more. A request sent into one that is just
# closing has an unknown outcome, so ours go first.
_KEPT_SECONDS = 4
_SLOWEST_BYTES_PER_SECOND = 20_000

# These prove that nothing was sent only because redirects are never followed.
_NEVER_SENT = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.PoolTimeout,
    httpx.ProxyError,
    httpx.UnsupportedProtocol,
    httpx.InvalidURL,
    SOCKSError,
)

wait_listener: ContextVar[Callable[[bool], None]] = ContextVar("wait", default=lambda _: None)
"""Is told when its thread begins to wait for a host, and when that ends."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asked us to wait, if it did."""
        header = self.headers.get("retry-after", "").strip()
        with suppress(ValueError, OverflowError):
            seconds = (
                int(header)
                if header.isdecimal()
                else parsedate_to_datetime(header).timestamp() - time.time()
            )
            return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
        return None


def transfer_seconds(size: int) -> float:
    """The time after which moving this many bytes counts as hung."""
    return size / _SLOWEST_BYTES_PER_SECOND


@cache
def _usual_roots() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _why_not_connected(error: BaseException | None) -> ReasonCode:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__context__
    return ReasonCode.BAD_CERTIFICATE if error else ReasonCode.NO_CONNECTION


class _SocksDeadline:
    """httpx would wait for ever on a SOCKS proxy that accepts a connection and stays silent."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._timer: threading.Timer | None = None

    def __call__(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith("setup_socks5_connection.started"):
            connection = details["stream"].get_extra_info("socket")
            self._timer = threading.Timer(self._seconds, self._hang_up, [connection])
            self._timer.daemon = True
            self._timer.start()
        elif self._timer:
            self._timer.cancel()

    @staticmethod
    def _hang_up(connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class _Sockets:
    """Closes the connections of services that rest. httpx would wait for their next request.

    A thousand sites would else hold thousands of sockets, where 1,024 is the usual limit.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests: Counter[object] = Counter()
        self._streams: dict[object, weakref.WeakSet[Any]] = {}
        self._resting_since: dict[object, float] = {}

    @contextmanager
    def used_by(self, service: object) -> Iterator["weakref.WeakSet[Any]"]:
        """Gives the set that the request adds its connection to."""
        with self._lock:
            self._requests[service] += 1
            self._resting_since.pop(service, None)
            streams = self._streams.setdefault(service, weakref.WeakSet())
        try:
            yield streams
        finally:
            with self._lock:
                self._requests[service] -= 1
                if not self._requests[service]:
                    del self._requests[service]
                    self._resting_since[service] = time.monotonic()
                self._close_expired()

    def _close_expired(self) -> None:
        while self._resting_since:
            service, since = next(iter(self._resting_since.items()))
            if time.monotonic() - since <= _KEPT_SECONDS:
                return
            del self._resting_since[service]
            for stream in self._streams.pop(service):
                stream.close()


_sockets = _Sockets()


class HttpService:
    """Kept connections to one remote service. Safe to share between threads."""

    def __init__(
        self,
        name: str,
        *,
        timeout: float,
        headers: Mapping[str, str] | None = None,
        auth: tuple[str, str] | None = None,
        proxy: str | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.name = name
        self._timeout = timeout
        try:
            self._client = httpx.Client(
                headers={"User-Agent": "pressrelay", **(headers or {})},
                auth=auth,
                proxy=proxy,
                verify=tls or _usual_roots(),
                limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEPT_SECONDS),
            )
        except (ValueError, httpx.InvalidURL):
            # The library's text would quote the address, password included.
            raise UsageError(
                _(
                    "cannot use the proxy for {name}: proxy_url, HTTPS_PROXY and ALL_PROXY take "
                    "an address that starts with http://, https:// or socks5://",
                    name=name,
                )
            ) from None
        # A reload replaces a client while attempts still use it, so the last of them closes it.
        weakref.finalize(self, self._client.close).atexit = False

    def send(self, method: str, url: str, *, timeout: float | None = None, **request: Any) -> Reply:
        """Make one request. Any answer is returned; no answer raises `RemoteError`."""
        body = BytesIO()
        with self._exchange(method, url, timeout or self._timeout, request) as response:
            if not self._copy(response, body, _MOST_REPLY_BYTES):
                raise httpx.ReadError(
                    _("the reply is over {number} MiB", number=_MOST_REPLY_BYTES >> 20)
                )
        return Reply(response.status_code, response.headers, body.getvalue())

    def download(
        self,
        url: str,
        into: IO[bytes],
        *,
        most_bytes: int,
        headers: Mapping[str, str] | None = None,
        guard: AddressGuard | None = None,
    ) -> Reply:
        """Stream a 200 reply's body into a file. Of any other reply the body is left unread."""
        with self._exchange("GET", url, self._timeout, {"headers": headers}, guard) as response:
            if response.status_code == 200 and not self._copy(response, into, most_bytes):
                raise RemoteError(
                    _("the file is over {number} MiB", number=most_bytes >> 20),
                    ReasonCode.FILE_UNAVAILABLE,
                    service=self.name,
                )
        return Reply(response.status_code, response.headers, b"")

    @contextmanager
    def _exchange(
        self,
        method: str,
        url: str,
        timeout: float,
        request: Mapping[str, Any],
        guard: AddressGuard | None = None,
    ) -> Iterator[httpx.Response]:
        connect = min(timeout, _CONNECT_SECONDS)
        deadline = _SocksDeadline(connect)

        def trace(event: str, details: Mapping[str, Any]) -> None:
            deadline(event, details)
            if guard:
                guard(event, details)

        limits: dict[str, Any] = {
            "timeout": httpx.Timeout(timeout, connect=connect),
            "extensions": {"trace": trace},
        }
        wait_listener.get()(True)
        try:
            if guard:
                guard.check_name()
            with (
                _sockets.used_by(self) as streams,
                self._client.stream(method, url, **(limits | dict(request))) as response,
            ):
                if stream := response.extensions.get("network_stream"):
                    streams.add(stream)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError) as error:
            sent = not isinstance(error, _NEVER_SENT)
            name = (guard and guard.other_host) or self.name
            what = (
                _("no answer from {name}", name=name)
                if sent
                else _("cannot connect to {name}", name=name)
            )
            why = (
                _("the proxy does not answer as SOCKS5") if isinstance(error, SOCKSError) else error
            )
            raise RemoteError(
                joined(": ", (what, str(why) or type(error).__name__)),
                ReasonCode.NO_ANSWER if sent else _why_not_connected(error),
                service=name,
                maybe_done=sent,
            ) from None
        finally:
            wait_listener.get()(False)

    def _copy(self, response: httpx.Response, into: IO[bytes], most_bytes: int) -> bool:
        # httpx times each read alone, so a reply that drips would never time out.
        deadline = time.monotonic() + self._timeout
        size = 0
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > most_bytes:
                return False
            if time.monotonic() > deadline + transfer_seconds(size):
                raise httpx.ReadTimeout(_("the reply comes too slowly"))
            into.write(chunk)
        return True

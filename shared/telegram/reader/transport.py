"""One connection of the library's, with blocking calls that any thread may make."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from telethon import TelegramClient
from telethon.crypto import rsa
from telethon.sessions import StringSession

from shared.telegram.settings import ReaderSettings

CHUNK_BYTES = 512 * 1024
_FIRST_DATA_CENTRE = 2
_CLOSING_SECONDS = 2
_PROXY_PORTS = {"http": 80, "socks5": 1080}

# Its failures reach us as exceptions, and its log would quote messages.
_silent = logging.getLogger("telethon")
_silent.propagate = False


class Transport:
    """Raises the library's errors, `OSError`, and `TimeoutError` for any call that takes long."""

    def __init__(self, settings: ReaderSettings, proxy_url: str | None, timeout: float) -> None:
        self._settings, self._proxy_url, self._timeout = settings, proxy_url, timeout
        self._client: Any = None
        self._loop = asyncio.new_event_loop()
        # A dropped connection leaves failed futures behind, which are no news.
        self._loop.set_exception_handler(lambda *_: None)
        self._thread = threading.Thread(target=self._loop.run_forever, name="mtproto", daemon=True)
        self._thread.start()

    def connect(self, session: str | None) -> None:
        self._run(self._connect(session))

    def log_in(self) -> str:
        """Gives the session, which is a secret."""
        self._run(self._client.sign_in(bot_token=self._settings.token.get_secret_value()))
        return str(self._client.session.save())

    def invoke(self, request: Any) -> Any:
        return self._run(self._client(request))

    def read(self, location: Any, data_centre: int, offset: int) -> bytes:
        """One chunk of a file."""
        return bytes(self._run(self._read(location, data_centre, offset)))

    def close(self) -> None:
        with suppress(OSError):
            self._run(self._disconnect(), _CLOSING_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work: Coroutine[Any, Any, Any], timeout: float | None = None) -> Any:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result(timeout or self._timeout)
        except CancelledError:
            raise ConnectionError("the connection was closed") from None
        finally:
            future.cancel()

    async def _connect(self, saved: str | None) -> None:
        settings, session = self._settings, StringSession(saved)
        if settings.public_key:
            rsa.add_key(settings.public_key, old=False)
        if settings.server and not saved:
            session.set_dc(_FIRST_DATA_CENTRE, *settings.address)
        self._client = TelegramClient(
            session,
            settings.api_id,
            settings.api_hash.get_secret_value(),
            proxy=_proxy(self._proxy_url),
            timeout=self._timeout,
            device_model="pressrelay",
            receive_updates=False,
            # Waiting and trying again are the caller's, who must keep its lease meanwhile.
            auto_reconnect=False,
            flood_sleep_threshold=0,
            raise_last_call_error=True,
            retry_delay=0,
            # The library needs a second go to move to the bot's own data centre, and for a new key.
            request_retries=1,
            connection_retries=1,
        )
        await self._client.connect()

    async def _read(self, location: Any, data_centre: int, offset: int) -> Any:
        chunks = self._client.iter_download(
            location, offset=offset, limit=1, request_size=CHUNK_BYTES, dc_id=data_centre
        )
        chunk = await anext(chunks, b"")
        await chunks.close()
        return chunk

    async def _disconnect(self) -> None:
        try:
            if self._client:
                await self._client.disconnect()
        finally:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)


def _proxy(url: str | None) -> dict[str, Any] | None:
    if url is None:
        return None
    address = urlsplit(url)
    kind = address.scheme.removesuffix("h")
    return {
        "proxy_type": kind,
        "addr": address.hostname,
        "port": address.port or _PROXY_PORTS[kind],
        "username": address.username and unquote(address.username),
        "password": address.password and unquote(address.password),
    }

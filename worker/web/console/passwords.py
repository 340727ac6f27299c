"""Checks a name and password, from the login page or from HTTP Basic."""

import asyncio
import hmac
import secrets
from concurrent.futures import ThreadPoolExecutor

from starlette.exceptions import HTTPException

from shared.core.language import _
from shared.core.passwords import NOBODYS_HASH, matches_hash
from shared.settings.root import Settings
from shared.settings.users import ADMIN
from worker.web.throttle import Throttle, log_refusal

_MOST_WAITING = 32


def stored_secret(settings: Settings, name: str) -> str | None:
    """A user's hash, or the console's password for `admin`."""
    if name in settings.users:
        return settings.users[name].password_hash.get_secret_value()
    password = settings.http.console_password
    return password.get_secret_value() if password and name == ADMIN else None


class PasswordCheck:
    """One for each server. It is used only on the server's event loop."""

    def __init__(self) -> None:
        self._throttle = Throttle()
        # One at a time, so that guessing takes at most one core and one hash's memory.
        self._hasher = ThreadPoolExecutor(1, "password")
        self._hashing: dict[bytes, asyncio.Future[bool]] = {}
        self._key = secrets.token_bytes()
        self._last_right: dict[str, bytes] = {}
        """By name, so that a script's every request does not need the slow hash."""

    async def is_right(self, settings: Settings, name: str, password: str, address: str) -> bool:
        if seconds := self._throttle.seconds_to_wait(name, address):
            raise _too_many(seconds)
        secret = stored_secret(settings, name)
        digest = hmac.digest(self._key, repr((name, secret, password)).encode(), "sha256")
        if hmac.compare_digest(digest, self._last_right.get(name, b"")):
            is_right = True
        elif digest in self._hashing:
            is_right = await asyncio.shield(self._hashing[digest])
        else:
            # Counted first, or many guesses at once would all pass the throttle.
            self._throttle.count(name, address)
            if secret and name not in settings.users:
                is_right = hmac.compare_digest(password.encode(), secret.encode())
            else:
                is_right = await self._hash(digest, password, secret or NOBODYS_HASH)
            if is_right:
                self._throttle.count(name, address, -1)
                self._last_right[name] = digest
            else:
                log_refusal(secret and name, address)
        if is_right:
            self._throttle.note_success(name, address)
        return is_right

    async def _hash(self, digest: bytes, password: str, password_hash: str) -> bool:
        if len(self._hashing) >= _MOST_WAITING:
            raise _too_many(_MOST_WAITING // 4)
        loop = asyncio.get_running_loop()
        job = loop.run_in_executor(self._hasher, matches_hash, password, password_hash)
        self._hashing[digest] = job
        job.add_done_callback(lambda _job: self._hashing.pop(digest))
        return await asyncio.shield(job)


def _too_many(seconds: int) -> HTTPException:
    message = _("There were too many wrong passwords. Try again in a few seconds.")
    return HTTPException(429, message, {"Retry-After": str(seconds)})

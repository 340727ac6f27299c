"""Shares the reader's one login among threads and processes.

Two connections on one login destroy it. So a process connects only under a lease, for a *turn*, in
which all its threads share the connection. A turn ends when another process waits, between two
requests. A download is many short requests, and goes on in the next turn.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import structlog

from shared.core.errors import DatabaseError, LeaseLostError, RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.settings.sections import WorkerSettings
from shared.store import reader_session as store
from shared.store.database import Database
from shared.store.leases import Lease, named_lease
from shared.telegram.client import TELEGRAM
from shared.telegram.settings import ReaderSettings

if TYPE_CHECKING:
    from shared.telegram.reader.client import ReaderClient

log = structlog.get_logger()

Result = TypeVar("Result")

_LEASE, _LOGIN = "telegram.reader", "login"
_TICK_SECONDS = 0.2
# In units of `retry_base_seconds`: by default 5 seconds, a minute and 15 minutes.
_SHORTEST_TURN, _IDLE_TURN, _AFTER_REFUSED_LOGIN = 1, 12, 180
_ENDS_CONNECTION = (ReasonCode.NO_CONNECTION, ReasonCode.NO_ANSWER, ReasonCode.SESSION_LOST)
_STOPS_ALL = (*_ENDS_CONNECTION, ReasonCode.TOKEN_REFUSED)


@dataclass
class _Turn:
    client: "ReaderClient | None" = None
    lease: Lease[Any] | None = None
    error: Exception | None = None
    """Why it could not begin."""
    users: int = 0
    used_at: float = 0
    is_ending: bool = False
    is_session_lost: bool = False


class SharedSession:
    def __init__(
        self,
        database: Database,
        settings: ReaderSettings,
        proxy_url: str | None,
        worker: WorkerSettings,
    ) -> None:
        self._database, self._settings, self._worker = database, settings, worker
        self._proxy_url, self._timeout = proxy_url, worker.request_timeout_seconds
        self._changed = threading.Condition()
        self._turn: _Turn | None = None

    def ask(self, kind: str, request: Callable[["ReaderClient"], Result]) -> Result:
        """Telegram makes each `kind` of request wait apart. A short wait is sat out here."""
        try:
            result = self._ask(kind, request)
        except RemoteError as error:
            if error.code in _STOPS_ALL and not _is_exiting():
                store.note_failure(self._database, error)
            raise
        store.note_failure(self._database, None)
        return result

    def _ask(self, kind: str, request: Callable[["ReaderClient"], Result]) -> Result:
        deadline, may_repeat = time.monotonic() + self._timeout, True
        while True:
            self._sit_out_pause(kind, deadline)
            try:
                with self._client() as client, self._noting_pauses(kind):
                    return request(client)
            except RemoteError as error:
                # A connection that has idled may be dead, and a lost session needs one new login.
                if may_repeat and error.code in (ReasonCode.NO_CONNECTION, ReasonCode.SESSION_LOST):
                    may_repeat = False
                elif time.monotonic() + (error.retry_after or self._timeout) >= deadline:
                    raise

    def close(self) -> None:
        """End the turn now. It also ends by itself, when it is idle or the process exits."""
        with self._changed:
            if turn := self._turn:
                turn.is_ending = True
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._turn is not turn)

    def _sit_out_pause(self, kind: str, deadline: float) -> None:
        for name in (kind, _LOGIN):
            if pause := store.current_pause(self._database, self._settings.login, name):
                left = pause.seconds_left
                if pause.code is not ReasonCode.RATE_LIMITED or time.monotonic() + left > deadline:
                    raise RemoteError(pause.detail, pause.code, service=TELEGRAM, retry_after=left)
                time.sleep(left)

    @contextmanager
    def _noting_pauses(self, kind: str) -> Iterator[None]:
        try:
            yield
        except RemoteError as error:
            seconds = error.retry_after
            # Telegram answers repeated logins with waits of up to an hour.
            if error.code is ReasonCode.TOKEN_REFUSED:
                seconds = _AFTER_REFUSED_LOGIN * self._worker.retry_base_seconds
            if seconds:
                store.store_pause(self._database, self._settings.login, kind, error, seconds)
            raise

    @contextmanager
    def _client(self) -> Iterator["ReaderClient"]:
        turn = self._join_turn()
        try:
            if not (turn.client and turn.lease):
                raise _own_copy(turn.error)
            turn.lease.check()
            yield turn.client
        except LeaseLostError as error:
            # It must not pass for the loss of the caller's own lease.
            turn.is_ending = True
            raise RemoteError(error.detail, ReasonCode.NO_CONNECTION, service=TELEGRAM) from None
        except RemoteError as error:
            turn.is_session_lost |= error.code is ReasonCode.SESSION_LOST
            turn.is_ending |= error.code in _ENDS_CONNECTION
            raise
        finally:
            with self._changed:
                turn.users, turn.used_at = turn.users - 1, time.monotonic()
                if turn.is_ending:
                    self._changed.notify_all()

    def _join_turn(self) -> _Turn:
        with self._changed:
            self._changed.wait_for(lambda: not (self._turn and self._turn.is_ending))
            if _is_exiting():
                raise _busy()
            if (turn := self._turn) is None:
                turn = self._turn = _Turn()
                # The process waits for it, and so frees the lease as it exits.
                threading.Thread(
                    target=self._keep, args=[turn], name="reader", daemon=False
                ).start()
            turn.users += 1
            self._changed.wait_for(lambda: turn.client or turn.error)
            return turn

    def _keep(self, turn: _Turn) -> None:
        try:
            with self._lease() as lease, self._connection(lease) as client:
                with self._changed:
                    turn.client, turn.lease, turn.used_at = client, lease, time.monotonic()
                    self._changed.notify_all()
                self._serve(turn, lease)
                if turn.is_session_lost:
                    lease.check()
                    store.store_session(self._database, self._settings.login, None)
        except Exception as error:  # Those who wait for the turn raise it.
            turn.error = error
        finally:
            with self._changed:
                self._turn = None
                self._changed.notify_all()

    def _serve(self, turn: _Turn, lease: Lease[Any]) -> None:
        base, began = self._worker.retry_base_seconds, time.monotonic()
        try:
            while not _is_exiting():
                with self._changed:
                    if self._changed.wait_for(lambda: turn.is_ending, _TICK_SECONDS):
                        return
                lease.check()
                now = time.monotonic()
                if not turn.users and now - turn.used_at > _IDLE_TURN * base:
                    return
                is_long = now - began > _SHORTEST_TURN * base
                if is_long and store.is_session_wanted(self._database):
                    return
        finally:
            with self._changed:
                turn.is_ending = True
                self._changed.wait_for(lambda: not turn.users)

    @contextmanager
    def _lease(self) -> Iterator[Lease[Any]]:
        """First come, first served. A process that was killed keeps it until the lease ends."""
        database, token = self._database, secrets.token_hex(8)
        deadline = time.monotonic() + self._timeout + self._worker.publication_lease_seconds
        while time.monotonic() < deadline and not _is_exiting():
            if store.stand_in_queue(database, token):
                with named_lease(database, _LEASE, self._worker) as lease:
                    if lease:
                        store.leave_queue(database, token)
                        yield lease
                        return
            time.sleep(_TICK_SECONDS)
        with suppress(DatabaseError):
            store.leave_queue(database, token)
        raise _busy()

    @contextmanager
    def _connection(self, lease: Lease[Any]) -> Iterator["ReaderClient"]:
        # Telethon takes 40 MB, which a relay with no reader must not pay.
        from shared.telegram.reader.client import ReaderClient

        database, login = self._database, self._settings.login
        session = store.stored_session(database, login)
        with closing(ReaderClient(self._settings, self._proxy_url, self._timeout)) as client:
            # The process before may have been told to wait.
            self._sit_out_pause(_LOGIN, deadline=0)
            try:
                with self._noting_pauses(_LOGIN):
                    client.connect(session)
                    if session is None:
                        lease.check()
                        store.store_session(database, login, client.log_in())
                        log.info("reader.logged_in")
            except RemoteError as error:
                if error.code is ReasonCode.SESSION_LOST:
                    store.store_session(database, login, None)
                raise
            yield client


def _is_exiting() -> bool:
    return not threading.main_thread().is_alive()


def _busy() -> RemoteError:
    detail = _("another process did not give up the reader in time")
    return RemoteError(detail, ReasonCode.NO_ANSWER, service=TELEGRAM)


def _own_copy(error: Exception | None) -> Exception:
    """Several threads raise it, and each adds to its traceback."""
    return error.meaning(error.code) if isinstance(error, RemoteError) else error or _busy()

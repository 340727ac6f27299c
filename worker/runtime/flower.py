"""Flower, read-only and behind the console's password."""

import asyncio
import hmac
import secrets
import signal
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import structlog
from celery import Celery
from flower import urls
from flower.app import Flower
from flower.options import options
from pydantic import SecretStr
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop, PeriodicCallback
from tornado.web import RequestHandler

from shared.core.errors import UsageError
from shared.settings.users import ADMIN
from worker.web.throttle import CHALLENGE, Throttle, basic_login, log_refusal

log = structlog.get_logger()

Password = Callable[[], SecretStr | None]
"""It is asked for each time, since a reload may change it."""

_OPEN_PATH = "/healthcheck"
_MOST_TASKS = 10_000
_FORGET_WORKER_SECONDS = 3600
_NEWCOMER_CHECK_MILLISECONDS = 1000


def serve_flower(app: Celery, host: str, port: int, password: Password) -> None:
    """Returns on SIGTERM or SIGINT."""
    options.address, options.port = host, port
    options.read_only = True
    # The workers send events unasked.
    options.enable_events = False
    options.max_tasks = _MOST_TASKS
    options.purge_offline_workers = _FORGET_WORKER_SECONDS

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, loop.stop)
    flower = _GuardedFlower(app, password)
    try:
        port = flower.start_http_server()
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another --host or --port"
        ) from None
    log.info("flower.listening", host=host, port=port)
    PeriodicCallback(flower.inspect_newcomers, _NEWCOMER_CHECK_MILLISECONDS).start()
    flower.start()


class _GuardedFlower(Flower):  # type: ignore[misc]
    """Flower's own login leaves /metrics open, and crashes on a password that is not ASCII.

    So the password is checked here, and Flower is handed a login that only this process knows.
    """

    def __init__(self, app: Celery, password: Password) -> None:
        inner_login = f"inner:{secrets.token_hex()}"
        options.basic_auth = [inner_login]
        self._inner_header = _basic(inner_login)
        self._password, self._throttle = password, Throttle()
        super().__init__(capp=app, options=options, io_loop=IOLoop.current(), **urls.settings)

    def find_handler(self, request: HTTPServerRequest, **arguments: Any) -> Any:
        if request.path != _OPEN_PATH and (refusal := self._refusal(request)):
            return self.get_handler_delegate(request, _Refuse, {"status": refusal})
        request.headers["Authorization"] = self._inner_header
        return super().find_handler(request, **arguments)

    def _refusal(self, request: HTTPServerRequest) -> int | None:
        if (login := basic_login(request.headers.get("Authorization", ""))) is None:
            return 401
        (name, password), address = login, request.remote_ip or ""
        if self._throttle.seconds_to_wait(name, address):
            return 429
        wanted = self._password()
        is_right = wanted and hmac.compare_digest(
            password.encode(), wanted.get_secret_value().encode()
        )
        if is_right and name == ADMIN:
            self._throttle.note_success(name, address)
            return None
        self._throttle.count(name, address)
        log_refusal(name if name == ADMIN else None, address)
        return 401

    def log_request(self, handler: RequestHandler) -> None:
        """Every browser's first request is refused, which is worth no warning."""

    def inspect_newcomers(self) -> None:
        """Flower's API would list only the workers that were there when it started."""
        heard = self.events.state.workers
        if any(worker.alive and name not in self.workers for name, worker in heard.items()):
            self.update_workers()


class _Refuse(RequestHandler):
    def initialize(self, status: int) -> None:
        self.set_status(status)

    def check_xsrf_cookie(self) -> None:
        """The request is refused anyway."""

    def prepare(self) -> None:
        if self.get_status() == 429:
            self.finish("There were too many wrong passwords. Try again in a few seconds.\n")
            return
        for name, value in CHALLENGE.items():
            self.set_header(name, value)
        self.finish("Log in as admin, with the console's password.\n")


def _basic(login: str) -> str:
    return f"Basic {b64encode(login.encode()).decode()}"

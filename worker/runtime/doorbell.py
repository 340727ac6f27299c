"""Enqueues tasks in the background, so that no caller ever waits for the broker."""

import threading
import time

import structlog
from celery import Celery

log = structlog.get_logger()

_COALESCE_SECONDS = 0.02
_BROKER_DOWN_SECONDS = 1
_IMPATIENT = {"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2}


class Doorbell:
    """Equal rings that wait together are sent once. A lost one costs at most a sweep's delay."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._waiting: dict[tuple[str, tuple[str | int, ...]], None] = {}
        self._changed = threading.Condition()
        self._sender: threading.Thread | None = None
        self._broker_is_down = False

    def ring(self, task: str, *arguments: str | int) -> None:
        with self._changed:
            self._waiting[task, arguments] = None
            self._changed.notify()
            # Started late, because a thread does not survive the fork of a prefork pool.
            if self._sender is None or not self._sender.is_alive():
                self._sender = threading.Thread(target=self._run, name="doorbell", daemon=True)
                self._sender.start()

    def _run(self) -> None:
        while True:
            try:
                self._send_while_connected()
            except Exception as error:  # Each layer below kombu has errors of its own.
                if not self._broker_is_down:
                    log.warning("broker.unreachable", reason=str(error))
                self._broker_is_down = True
                time.sleep(_BROKER_DOWN_SECONDS)

    def _send_while_connected(self) -> None:
        with self._app.connection_for_write(transport_options=_IMPATIENT) as connection:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting)
                    rings, self._waiting = self._waiting, {}
                for task, arguments in rings:
                    self._app.send_task(
                        task, arguments, connection=connection, retry=False, ignore_result=True
                    )
                if self._broker_is_down:
                    log.info("broker.reachable")
                self._broker_is_down = False
                time.sleep(_COALESCE_SECONDS)

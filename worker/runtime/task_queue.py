"""Enqueues tasks in the background, so that no caller ever waits for the broker."""

import threading
import time
from functools import partial
from typing import Any

import structlog
from celery import Celery

from worker.runtime.broker import IMPATIENT

log = structlog.get_logger()

_COALESCE_SECONDS = 0.02
_BROKER_DOWN_SECONDS = 1


class TaskQueue:
    """Equal tasks that wait together are sent once. A lost one costs at most a sweep's delay."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._waiting: dict[tuple[str, tuple[str | int, ...]], dict[str, Any]] = {}
        self._changed = threading.Condition()
        self._sender: threading.Thread | None = None
        self._broker_is_down = False

    def enqueue(self, task: str, *arguments: str | int, **options: Any) -> None:
        """`options` are those of Celery's `send_task`."""
        with self._changed:
            self._waiting[task, arguments] = options
            self._changed.notify()
            # Started late, because a thread does not survive the fork of a prefork pool.
            if self._sender is None or not self._sender.is_alive():
                self._sender = threading.Thread(target=self._run, name="task_queue", daemon=True)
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
        with self._app.connection_for_write(transport_options=IMPATIENT) as connection:
            send = partial(
                self._app.send_task, connection=connection, retry=False, ignore_result=True
            )
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting)
                    tasks, self._waiting = self._waiting, {}
                for (task, arguments), options in tasks.items():
                    send(task, arguments, **options)
                if self._broker_is_down:
                    log.info("broker.reachable")
                self._broker_is_down = False
                time.sleep(_COALESCE_SECONDS)

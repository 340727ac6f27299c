"""Keeps a backlog on a thousand sites from starting a thousand threads, which lose their leases.

The sign of too much work is a crowd of claims at the database. One that hangs on its host is not
among them.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from itertools import chain, islice

from shared.store.database import Database

Enqueue = Callable[[str, str], None]

_BUSY, _FULL = 12, 20
"""Claims at the database. Between the two, only a task for news starts, such as a live post's."""
_LOOK_SECONDS = 0.02
_ON_THE_WAY_SECONDS = 0.5
"""A task that has not come by then has gone to another worker."""


class Waitlist:
    """Each task waits once, in its turn. One that is lost with the process is a sweep's again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._first: dict[tuple[str, str], None] = {}
        self._rest: dict[tuple[str, str], None] = {}
        self._on_the_way: deque[float] = deque()
        """When each was enqueued, while others had to wait."""
        self._lock = threading.Lock()
        self._releaser: threading.Thread | None = None

    @property
    def is_waiting(self) -> bool:
        with self._lock:
            return self._releaser is not None and self._releaser.is_alive()

    def admits(self) -> bool:
        """Whether a task that has just come from the broker may claim."""
        with self._lock:
            if self._on_the_way:
                self._on_the_way.popleft()
        return self._database.crowd < _FULL

    def add(self, enqueue: Enqueue, task: str, keys: Iterable[str], *, first: bool) -> None:
        with self._lock:
            (self._first if first else self._rest).update({(task, key): None for key in keys})
            if self._release(enqueue) and not (self._releaser and self._releaser.is_alive()):
                self._releaser = threading.Thread(target=self._run, args=[enqueue], daemon=True)
                self._releaser.start()

    def keep_only(self, task: str, keys: Iterable[str]) -> None:
        wanted = set(keys)
        with self._lock:
            self._rest = {e: None for e in self._rest if e[0] != task or e[1] in wanted}

    def _run(self, enqueue: Enqueue) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            with self._lock:
                if not self._release(enqueue):
                    self._releaser = None
                    return

    def _release(self, enqueue: Enqueue) -> bool:
        """As many as there is room for. True if some are left."""
        while self._on_the_way and time.monotonic() - self._on_the_way[0] > _ON_THE_WAY_SECONDS:
            self._on_the_way.popleft()
        room = max(_BUSY - self._database.crowd - len(self._on_the_way), 0)
        released = dict.fromkeys(islice(chain(self._first, self._rest), room))
        for entry in released:
            self._first.pop(entry, None)
            self._rest.pop(entry, None)
            enqueue(*entry)
        if are_left := bool(self._first or self._rest):
            self._on_the_way += [time.monotonic()] * len(released)
        return are_left

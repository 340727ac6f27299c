"""Keeps a backlog on a thousand sites from starting a thousand threads, which lose their leases.

The sign of too much work is a crowd at the database, which no host that hangs can cause.
"""

import threading
import time
from collections.abc import Callable, Iterable
from itertools import islice

from shared.store.database import Database
from worker.engine.lanes import Lanes

_BUSY, _FULL = 12, 20
"""Threads at the database. Between the two, only a task for news starts, such as a live post's."""
_LOOK_SECONDS = 0.02
_ON_THE_WAY_SECONDS = 0.5
"""A task that has not come by then has gone to another worker."""


class Waitlist:
    """Each task waits once, in its turn. One that is lost with the process is a sweep's again."""

    def __init__(self, database: Database, lanes: Lanes) -> None:
        self._database, self._lanes = database, lanes
        self._tasks: dict[tuple[str, str], None] = {}
        self._lock = threading.Lock()
        self._on_the_way, self._released_at = 0, 0.0
        self.is_waiting = False

    def admits(self) -> bool:
        """Whether a task that has just come from the broker may claim."""
        with self._lock:
            self._on_the_way = max(self._on_the_way - 1, 0)
        return self._crowd() < _FULL

    def add(self, enqueue: Callable[[str, str], None], task: str, keys: Iterable[str]) -> None:
        with self._lock:
            self._tasks |= {(task, key): None for key in keys}
            if not self.is_waiting and self._release(enqueue):
                threading.Thread(target=self._run, args=[enqueue], daemon=True).start()

    def _crowd(self) -> int:
        """A flood of webhooks alone must not stop the work."""
        return min(self._database.users, self._lanes.threads)

    def _run(self, enqueue: Callable[[str, str], None]) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            with self._lock:
                if not self._release(enqueue):
                    return

    def _release(self, enqueue: Callable[[str, str], None]) -> bool:
        """As many as there is room for. True if some are left."""
        if not self.is_waiting or time.monotonic() - self._released_at > _ON_THE_WAY_SECONDS:
            self._on_the_way = 0
        room = max(_BUSY - self._crowd() - self._on_the_way, 0)
        for entry in list(islice(self._tasks, room)):
            del self._tasks[entry]
            enqueue(*entry)
            self._on_the_way += 1
        self.is_waiting = bool(self._tasks)
        if room and self.is_waiting:
            self._released_at = time.monotonic()
        return self.is_waiting

"""Keeps a backlog on a thousand sites from starting a thousand threads, which lose their leases.

The sign of too much work is a crowd at the database, which no host that hangs can cause.
"""

import threading
import time
from collections.abc import Callable, Iterable
from itertools import islice

from shared.store.database import Database

_BUSY, _FULL = 12, 20
"""Threads at the database. Between the two, only a task for news starts, such as a live post's."""
_LOOK_SECONDS = 0.02


class Waitlist:
    """Each task waits once, in its turn. One that is lost with the process is a sweep's again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._tasks: dict[tuple[str, str], None] = {}
        self._lock = threading.Lock()
        self.is_waiting = False

    @property
    def is_full(self) -> bool:
        """No further claim should start."""
        return self._database.users >= _FULL

    def add(self, enqueue: Callable[[str, str], None], task: str, keys: Iterable[str]) -> None:
        with self._lock:
            self._tasks |= {(task, key): None for key in keys}
            if not self.is_waiting and self._release(enqueue):
                threading.Thread(target=self._run, args=[enqueue], daemon=True).start()

    def _run(self, enqueue: Callable[[str, str], None]) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            with self._lock:
                if not self._release(enqueue):
                    return

    def _release(self, enqueue: Callable[[str, str], None]) -> bool:
        """As many as there is room for. True if some are left."""
        for entry in list(islice(self._tasks, max(_BUSY - self._database.users, 0))):
            del self._tasks[entry]
            enqueue(*entry)
        self.is_waiting = bool(self._tasks)
        return self.is_waiting

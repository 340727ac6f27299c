"""Holds new jobs back while enough others compute. One that waits for its host does not count."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial

from shared.core.http import wait_listener

_STUCK_SECONDS = 1


class Pace:
    def __init__(self, most_computing: int) -> None:
        self._most = most_computing
        self._changed = threading.Condition()
        self._computing: set[Hashable] = set()

    def admit(self, job: Hashable) -> None:
        """Wait for room. From then on the job counts."""
        with self._changed:
            while len(self._computing) >= self._most:
                if not self._changed.wait(_STUCK_SECONDS):
                    # They wait for something else, such as a lock.
                    self._computing.clear()
            self._computing.add(job)

    @contextmanager
    def running(self, job: Hashable) -> Iterator[None]:
        """On the job's own thread."""
        before = wait_listener.set(partial(self._note_wait, job))
        try:
            yield
        finally:
            wait_listener.reset(before)
            self._note_wait(job, True)

    def _note_wait(self, job: Hashable, is_waiting: bool) -> None:
        with self._changed:
            if is_waiting:
                self._computing.discard(job)
                self._changed.notify_all()
            else:
                self._computing.add(job)

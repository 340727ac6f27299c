"""A round does one small job for each of many hosts, such as a poll of every site.

Each job has a thread, so a host that hangs holds up no other. The next starts only when the others
all wait for their hosts, so a thousand jobs leave the processor to a post that comes meanwhile.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TypeVar

import structlog

from shared.core.errors import PressrelayError
from shared.core.http import wait_listener
from worker.engine.relay import Relay

log = structlog.get_logger()

Key = TypeVar("Key", bound=Hashable)

_STUCK_SECONDS = 1
_SMALLEST_SHARE = 25
_HOSTS_AT_FULL_PACE = 200
_MOST_SLOWING = 5


class Round:
    def __init__(self, relay: Relay, name: str, seconds: float = math.inf) -> None:
        """It starts jobs for so many seconds. What is left must stay due for the next round."""
        self._relay, self._name = relay, name
        self._ends_at = time.monotonic() + seconds
        self._changed = threading.Condition()
        self._running: set[Hashable] = set()
        self._computing: set[Hashable] = set()

    def is_busy(self, key: Hashable) -> bool:
        """An earlier round's job for it still runs."""
        return self._relay.lanes.is_busy(self._name, key)

    def start(self, key: Hashable, job: Callable[[], object]) -> bool:
        """False if the round's time is now up."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._computing, _STUCK_SECONDS):
                self._computing.clear()
            self._running.add(key)
            self._computing.add(key)
        threading.Thread(target=self._work, args=[key, job], name=self._name, daemon=True).start()
        return time.monotonic() <= self._ends_at

    def start_all(self, jobs: Mapping[Key, Callable[[], object]]) -> bool:
        """In their order. False if the time ran out."""
        return all(self.start(key, job) for key, job in jobs.items())

    def wait(self, seconds: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running, seconds)

    def _work(self, key: Hashable, job: Callable[[], object]) -> None:
        wait_listener.set(partial(self._note_wait, key))
        try:
            with self._relay.lanes.thread_for(self._name, key, most=1) as granted:
                if granted:
                    with self._relay.database.keeping_time():
                        job()
        except PressrelayError as error:
            log.warning("task.interrupted", task=self._name, reason=str(error))
        except Exception:  # One host's trouble is no other's.
            log.exception("unexpected error")
        finally:
            with self._changed:
                self._running.discard(key)
                self._computing.discard(key)
                self._changed.notify_all()

    def _note_wait(self, key: Hashable, is_waiting: bool) -> None:
        with self._changed:
            if is_waiting:
                self._computing.discard(key)
                self._changed.notify_all()
            else:
                self._computing.add(key)


def share_of(count: int, rounds: float) -> int:
    """How many one round takes, so that work which fell due together does not stay together."""
    return max(_SMALLEST_SHARE, math.ceil(count / rounds / slowing(count)))


def slowing(count: int) -> float:
    """How many times rarer the checks for rare trouble come, among so many hosts."""
    return min(max(count / _HOSTS_AT_FULL_PACE, 1), _MOST_SLOWING)

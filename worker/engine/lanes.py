"""Shares out a worker's threads, so that hosts that hang hold up no others.

A lane is one kind of work with one host. Each has a thread of its own, which is only started when
it is needed. `worker.concurrency` limits the further ones, which all lanes share.
"""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from shared.settings.root import Settings

_TICKS = 9
"""Beat's tasks, and those that they start."""


class Lanes:
    def __init__(self, concurrency: int) -> None:
        self._most_shared = concurrency - 1
        self._threads: Counter[Hashable] = Counter()
        self._counting = threading.Lock()

    @contextmanager
    def thread_for(self, *lane: Hashable, most: int | None = None) -> Iterator[bool]:
        """Whether this thread may work in the lane. It never waits."""
        with self._counting:
            own = self._threads[lane]
            shared = self._threads.total() - len(self._threads)
            granted = own == 0 or (shared < self._most_shared and own != most)
            if granted:
                self._threads[lane] += 1
        try:
            yield granted
        finally:
            with self._counting:
                self._threads[lane] -= granted
                if not self._threads[lane]:
                    del self._threads[lane]

    def is_busy(self, *lane: Hashable) -> bool:
        return lane in self._threads


def hosts_of(settings: Settings, channel: str) -> frozenset[str]:
    """A delivery may hang on its messenger, or on a site that it reads."""
    routes = settings.outgoing_by_channel[channel]
    # An account may have a proxy of its own.
    hosts = {f"{route.messenger}:{route.account}" for route in routes}
    # A crosspost's files can take minutes, for which no other channel should wait.
    sources = (f"site:{s}" for route in routes for s in route.sites or [route.key])
    return frozenset([*hosts, *sources])


def count_lanes(settings: Settings) -> int:
    deliveries = {hosts_of(settings, channel) for channel in settings.outgoing_by_channel}
    # The reader's search for missed posts may take minutes.
    tasks = _TICKS + bool(settings.telegram.reader)
    return len(settings.sites) + len(settings.announce_by_site) + len(deliveries) + tasks

"""Shares out a worker's threads, so that hosts that hang hold up no others.

A lane is one kind of work with one host. Each has a thread of its own, which is only started when
it is needed. `worker.concurrency` limits the further ones, which all lanes share.
"""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from shared.settings.root import Settings

_TICKS = 5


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
            shared = sum(max(0, count - 1) for count in self._threads.values())
            granted = own == 0 or (shared < self._most_shared and own != most)
            self._threads[lane] += granted
        try:
            yield granted
        finally:
            with self._counting:
                self._threads[lane] -= granted


def hosts_of(settings: Settings, channel: str) -> frozenset[str]:
    """A delivery may hang on its messenger, or on a site that it reads."""
    sites = (f"site:{route.site}" for route in settings.announce if route.channel == channel)
    return frozenset([channel.partition(":")[0], *sites])


def count_lanes(settings: Settings) -> int:
    polled = {route.site for route in settings.announce}
    deliveries = {hosts_of(settings, route.channel) for route in settings.announce}
    return len(settings.sites) + len(polled) + len(deliveries) + _TICKS

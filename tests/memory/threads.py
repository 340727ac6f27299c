"""The standard library's clock, threads and dice, as the scheduler runs them."""

import concurrent.futures
import queue
import random
import secrets
import sys
import threading
import time
from collections import deque
from functools import cache
from types import SimpleNamespace

from greenlet import getcurrent

from tests.memory.scheduler import scheduler

_OUR_PACKAGES = ("shared.", "worker.", "tests.")


class Event:
    def __init__(self):
        self._is_set = False

    def is_set(self):
        return self._is_set

    def set(self):
        self._is_set = True

    def clear(self):
        self._is_set = False

    def wait(self, timeout=None):
        return scheduler().wait(self.is_set, timeout)


class Condition:
    """Serves as a lock too."""

    def __init__(self):
        self._holders = []
        self._notices = 0

    def __enter__(self):
        me = getcurrent()
        if self._holders and self._holders[0] is not me:
            scheduler().wait(lambda: not self._holders)
        self._holders.append(me)

    def __exit__(self, *_):
        if getcurrent() in self._holders:
            self._holders.pop()

    def notify_all(self):
        self._notices += 1

    notify = notify_all

    def wait(self, timeout=None):
        seen = self._notices
        return self.wait_for(lambda: self._notices > seen, timeout)

    def wait_for(self, condition, timeout=None):
        held, self._holders = self._holders, []
        value = scheduler().wait(condition, timeout)
        scheduler().wait(lambda: not self._holders)
        self._holders = held
        return value


class Thread:
    def __init__(self, *, target, args=(), name=None, daemon=None):
        self._work = lambda: target(*args)
        self._strand = None

    def start(self):
        self._strand = scheduler().spawn(self._work)

    def is_alive(self):
        return self._strand is not None and not self._strand.dead

    def join(self, timeout=None):
        scheduler().wait(lambda: not self.is_alive(), timeout)


class Timer(Thread):
    def __init__(self, seconds, function, args=()):
        cancelled = Event()
        self.cancel = cancelled.set
        super().__init__(target=lambda: cancelled.wait(seconds) or function(*args))


class SimpleQueue(deque):
    put = deque.append

    def get(self):
        scheduler().wait(self.__len__)
        return self.popleft()


class Future(concurrent.futures.Future):
    def result(self, timeout=None):
        scheduler().wait(self.done, timeout)
        return super().result(0)


def wait(futures, timeout=None, return_when=concurrent.futures.ALL_COMPLETED):
    enough = any if return_when == concurrent.futures.FIRST_COMPLETED else all
    scheduler().wait(lambda: enough(future.done() for future in futures), timeout)
    return concurrent.futures.wait(futures, 0)


class ThreadPoolExecutor:
    def __init__(self, max_workers):
        self._free = max_workers
        self._futures = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        wait(self._futures)

    def submit(self, function, *args):
        def run():
            scheduler().wait(lambda: self._free)
            self._free -= 1
            try:
                future.set_result(function(*args))
            except Exception as error:
                future.set_exception(error)
            self._free += 1

        self._futures.append(future := Future())
        scheduler().spawn(run)
        return future

    def map(self, function, items):
        return [future.result() for future in [self.submit(function, item) for item in items]]


def _like(module, **changes):
    return SimpleNamespace(**vars(module) | changes)


_SUBSTITUTES = [
    (
        time,
        _like(
            time,
            time=lambda: scheduler().time(),
            monotonic=lambda: scheduler().monotonic(),
            sleep=lambda seconds: scheduler().sleep(seconds),
        ),
    ),
    (
        threading,
        _like(
            threading,
            **dict.fromkeys(["Condition", "Lock", "RLock"], Condition),
            **{kind.__name__: kind for kind in (Event, Thread, Timer)},
        ),
    ),
    (secrets, _like(secrets, token_hex=lambda size=32: random.randbytes(size).hex())),
    (threading.Event, Event),
    (queue.SimpleQueue, SimpleQueue),
    (concurrent.futures.Future, Future),
    (concurrent.futures.wait, wait),
    (concurrent.futures.ThreadPoolExecutor, ThreadPoolExecutor),
]


@cache
def substitutions():
    """Each name in our modules that stands for one of the originals, with its substitute."""
    by_original = {id(original): substitute for original, substitute in _SUBSTITUTES}
    return [
        (module, name, by_original[id(value)])
        for module in list(sys.modules.values())
        if getattr(module, "__name__", "").startswith(_OUR_PACKAGES)
        for name, value in vars(module).items()
        if id(value) in by_original and module.__name__ != __name__
    ]

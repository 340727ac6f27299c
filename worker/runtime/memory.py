"""Keeps the memory of a long-running process flat."""

import ctypes
import gc
import threading
import time
from contextlib import suppress
from functools import cache

_M_ARENA_MAX = -8
_SECONDS_BETWEEN_COLLECTIONS = 60

_libc = ctypes.CDLL(None)


def use_one_heap() -> None:
    """glibc would give threads heaps of their own, each of which keeps its peak."""
    with suppress(AttributeError):
        _libc.mallopt(_M_ARENA_MAX, 1)


def start_collector() -> None:
    """From now on. Call it once a role has loaded its libraries."""
    # Else each search of the libraries' objects stops every thread for a tenth of a second.
    gc.freeze()
    _start_thread()


@cache
def _start_thread() -> None:
    """Python may leave old objects for hours, such as all that a lost connection held."""

    def collect() -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_COLLECTIONS)
            gc.collect()
            # By itself glibc gives back only the end of its heap.
            with suppress(AttributeError):
                _libc.malloc_trim(0)

    threading.Thread(target=collect, name="garbage", daemon=True).start()

"""Waiting for a condition, instead of sleeping for a guess."""

import time

PATIENCE = 60
"""Seconds. Generous, because only a failing test waits this long."""


def wait_until(condition, what=None, *, timeout=PATIENCE, pause=0.02, longest_pause=0.5):
    """Return the first true value of `condition()`. The pauses between calls grow.

    `what` names the awaited thing in the failure; it may be a function.
    """
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            name = what() if callable(what) else what or condition.__qualname__
            raise AssertionError(f"waited {timeout} s for {name}; last saw {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.4, longest_pause)
    return value

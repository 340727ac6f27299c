"""How long to wait after a failure."""

import random

LONGEST_WAIT_SECONDS = 15 * 60
# 15 minutes for the default base, so that a shorter base shortens every wait.
_MOST_TIMES_BASE = 180


def backoff_seconds(failures: int, base: float, longest: float = LONGEST_WAIT_SECONDS) -> float:
    """Doubles from `base` with each failure in a row, with jitter so that retries spread out."""
    doubled: float = base * 2 ** min(failures - 1, 40)
    return min(doubled * random.uniform(1, 1.5), base * _MOST_TIMES_BASE, max(base, longest))

"""How long to wait after a failure."""

import random

_LONGEST_WAIT_SECONDS = 15 * 60
# In units of the base, so that a shorter base shortens every wait: by default 15 minutes and one.
_LONGEST_WAIT, _LONGEST_REST = 180, 12


def backoff_seconds(failures: int, base: float) -> float:
    """For one item. It doubles with each failure in a row, with jitter to spread retries out."""
    return min(_doubled(failures, base), base * _LONGEST_WAIT, max(base, _LONGEST_WAIT_SECONDS))


def rest_seconds(failures: int, base: float) -> float:
    """For a site, a channel or a poller, which hold up everything else and so wait less."""
    return min(_doubled(failures, base), base * _LONGEST_REST)


def _doubled(failures: int, base: float) -> float:
    return base * 2.0 ** min(failures - 1, 40) * random.uniform(1, 1.5)

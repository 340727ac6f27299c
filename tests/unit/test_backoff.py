import pytest

from shared.core.retry import backoff_seconds


@pytest.mark.parametrize(("base", "longest"), [(5, 900), (60, 900), (1, 180), (3600, 3600)])
def test_waits_grow_from_the_base_to_a_limit(base, longest):
    waits = [backoff_seconds(failures, base) for failures in range(1, 2000)]

    assert base <= waits[0] <= 1.5 * base
    assert waits == sorted(waits)
    assert waits[-1] == longest

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from shared.core.quiet_hours import QuietHours


@pytest.mark.parametrize(
    ("hours", "now", "over"),
    [
        ("23:00-07:00", "2026-06-01T22:59+02:00", "2026-06-01T22:59+02:00"),
        ("23:00-07:00", "2026-06-01T23:00+02:00", "2026-06-02T07:00+02:00"),
        ("23:00-07:00", "2026-06-02T07:00+02:00", "2026-06-02T07:00+02:00"),
        ("13:05 – 14.10", "2026-06-01T13:30+02:00", "2026-06-01T14:10+02:00"),
        ("22-24", "2026-06-01T23:59+02:00", "2026-06-02T00:00+02:00"),
        # The night is an hour shorter, and an hour longer.
        ("23:00-7:00", "2026-03-28T23:30+01:00", "2026-03-29T07:00+02:00"),
        ("23:00-7:00", "2026-10-24T23:30+02:00", "2026-10-25T07:00+01:00"),
        # An end that the clocks skip, and a start that they skip.
        ("23:00-02:30", "2026-03-28T23:30+01:00", "2026-03-29T03:00+02:00"),
        ("02:30-06:00", "2026-03-29T03:00+02:00", "2026-03-29T06:00+02:00"),
    ],
)
def test_they_end_by_the_clock_on_the_wall(hours, now, over):
    now, over = (datetime.fromisoformat(moment).timestamp() for moment in (now, over))
    assert QuietHours.parse(hours).over_at(now, ZoneInfo("Europe/Berlin")) == over


@pytest.mark.parametrize("hours", ["night", "23:00", "25:00-07:00", "24:30-7", "7:60-9", "0-24", 5])
def test_what_is_no_span_of_the_day_is_refused(hours):
    with pytest.raises(ValueError, match=r"two times|all day"):
        QuietHours.parse(hours)

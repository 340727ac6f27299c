"""The part of each day in which a route sends nothing new."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Self
from zoneinfo import ZoneInfo

from shared.core.language import _

_DAY = 24 * 3600
# Clocks are changed only on a quarter of an hour.
_QUARTER = 900
_TIME = r"\s*([01]?[0-9]|2[0-3]|24(?![:.](?!00)))(?:[:.]([0-5][0-9]))?\s*"


@dataclass(frozen=True)
class QuietHours:
    """As the clock on the wall shows them, in seconds since midnight."""

    start: int
    end: int

    @classmethod
    def parse(cls, value: object) -> Self:
        if not (found := re.fullmatch(f"{_TIME}[-–—]{_TIME}", str(value))):
            raise ValueError(_('must be two times of day, such as "23:00-07:00"'))
        start, end = ((int(found[n]) * 3600 + int(found[n + 1] or 0) * 60) % _DAY for n in (1, 3))
        if start == end:
            raise ValueError(_("would last all day; `pressrelay pause` stops a route"))
        return cls(start, end)

    def __str__(self) -> str:
        return "-".join(f"{at // 3600:02}:{at // 60 % 60:02}" for at in (self.start, self.end))

    def over_at(self, moment: float, zone: tzinfo) -> float:
        """The first time from this one on that is not quiet."""
        while True:
            clock = datetime.fromtimestamp(second := int(moment), zone)
            since_start = (clock.hour * 3600 + clock.minute * 60 + clock.second - self.start) % _DAY
            if (left := (self.end - self.start) % _DAY - since_start) <= 0:
                return moment
            moment = second + min(left, _QUARTER - second % _QUARTER)


def parse_zone(value: object) -> tzinfo:
    name = str(value).strip()
    if name.upper() == "UTC":
        return UTC
    with suppress(ValueError):
        return datetime.strptime(name.removeprefix("UTC"), "%z").tzinfo or UTC
    with suppress(ValueError, LookupError, OSError):
        return ZoneInfo(name)
    raise ValueError(_("{name!r} is no time zone, such as Europe/Moscow or +03:00", name=name))

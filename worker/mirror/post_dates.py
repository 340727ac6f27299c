"""Learns the dates of a site's posts ahead of an import, to spare a search for each batch."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from weakref import WeakKeyDictionary

from shared.wordpress.client import PAGE_SIZE, WordPressClient
from worker.mirror.reconcile import EVERY_STATUS

_FRESH_SECONDS = 300
# The site sorts by its local time, which steps back in autumn.
_DISORDER_SECONDS = 2 * 3600


@dataclass(frozen=True)
class PostDateIndex:
    """The dates of all posts between `after` and `before`."""

    after: float
    before: float
    dates: list[float]
    expires_at: float

    def covers(self, after: float, before: float) -> bool:
        return self.after <= after and before <= self.before and time.monotonic() < self.expires_at

    def rules_out(self, after: float, before: float) -> bool:
        return self.covers(after, before) and not any(after <= at <= before for at in self.dates)


_latest: WeakKeyDictionary[WordPressClient, dict[str, PostDateIndex]] = WeakKeyDictionary()


def date_index_of(site: WordPressClient, route: str, after: int, before: int) -> PostDateIndex:
    """The latest one if it covers these dates, or else a new one that starts with them.

    It may be minutes old: a post that the database has forgotten was there before this process.
    """
    by_route = _latest.setdefault(site, {})
    index = by_route.get(route)
    if index is None or not index.covers(after, before):
        index = by_route[route] = _take(site, route, after)
    return index


def iso_date(seconds: int) -> str:
    return datetime.fromtimestamp(max(seconds, 0), UTC).isoformat()


def _take(site: WordPressClient, route: str, after: int) -> PostDateIndex:
    found = site.find(
        route, ("id", "date_gmt"), status=EVERY_STATUS, after=iso_date(after), order="asc"
    )
    try:
        dates = [
            datetime.fromisoformat(f"{post.get('date_gmt')}Z").timestamp()
            for post in islice(found, PAGE_SIZE)
        ]
    except ValueError:
        # A post without a readable date could be anywhere.
        return PostDateIndex(after, after, [], 0)
    before = dates[-1] - _DISORDER_SECONDS if len(dates) == PAGE_SIZE else math.inf
    return PostDateIndex(after, before, dates, time.monotonic() + _FRESH_SECONDS)

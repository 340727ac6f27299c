"""Finds the articles behind a change in a site's count, wherever their dates and ids put them.

The site's history is cut into periods of a few hundred articles, and each one's count is kept.
When the total changes, halving finds the periods that differ, and only those are read. Counts are
only compared with earlier counts, so articles that a plugin drops after paging do not upset them.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from shared.settings.announce import AnnounceRoute
from shared.store.leases import Lease
from shared.store.tables import NamedLease
from shared.wordpress.articles import MOST_IDS_PER_REQUEST, Article
from shared.wordpress.paging import Listing
from worker.announce.record import Sightings, unrecorded
from worker.engine.relay import Relay

_MOST_PER_PERIOD = 400
_DAY = 24 * 3600
# Times are as the site's lists have them: local, in whichever zone it had. These two are open ends.
_FIRST, _LAST = 0, 2**40


class Period(NamedTuple):
    total: int = 0
    dropped: int = 0
    """Counted, but in no list."""


class Census:
    """Of one list of one post type, for one poll. It adds what it finds to `seen`."""

    def __init__(
        self,
        relay: Relay,
        routes: Sequence[AnnounceRoute],
        post_type: str,
        query: Mapping[str, Any],
        lease: Lease[NamedLease],
        seen: Sightings,
        saved: Mapping[str, Any] | None,
    ) -> None:
        self._relay, self._routes, self._type = relay, routes, post_type
        self._query, self._lease, self._seen = query, lease, seen
        self._reader = relay.site_reader(routes[0].site)
        self._keys = sorted(route.key for route in routes)
        # A route that took no part in earlier counts may lack what they found.
        if saved is None or not set(self._keys) <= set(saved["routes"]):
            saved = {"total": None, "periods": [[_FIRST]]}
        self._total: int | None = saved["total"]
        self._periods = {start: Period(*counts) for start, *counts in saved["periods"]}
        self._read: set[int] = set()

    def saved(self) -> dict[str, Any]:
        periods = [[start, *period] for start, period in sorted(self._periods.items())]
        return {"routes": self._keys, "total": self._total, "periods": periods}

    def account_for(self, total: int | None) -> None:
        """Costs nothing while the total is the last one, or unknown."""
        if total is not None and total != self._total:
            self._total = None
            self._compare(_FIRST, _LAST)
            self._total = total

    def find_revealed(self) -> None:
        """An article whose paywall is lifted changes no count, so its period is yet to be read."""
        if not any(period.dropped for period in self._periods.values()):
            return
        unknown, _ = unrecorded(self._relay, self._routes, self._seen.public.values())
        cuts = sorted(self._periods)
        for start, end in zip(cuts, [*cuts[1:], _LAST], strict=True):
            is_in_doubt = self._periods[start].dropped and start not in self._read
            if is_in_doubt and any(start <= _local_time(article) < end for article in unknown):
                self._read_period(start, end, self._count(start, end))

    def _compare(self, start: int, end: int) -> None:
        cuts = sorted(cut for cut in self._periods if start <= cut < end)
        total = self._count(start, end)
        if total == sum(self._periods[cut].total for cut in cuts):
            return
        middle = cuts[len(cuts) // 2] if len(cuts) > 1 else self._split(start, end, total)
        if middle is None:
            self._read_period(start, end, total)
        else:
            self._compare(middle, end)
            self._compare(start, middle)

    def _within(self, start: int, end: int) -> dict[str, Any]:
        return {**self._query, **_between(start, end)}

    def _count(self, start: int, end: int) -> int:
        """With the dropped ones, though some plugins take those of the page off its total."""
        self._lease.check()
        query: dict[str, Any] = self._within(start, end) | {"orderby": "id", "order": "asc"}

        def ask(offset: int, size: int) -> Listing[Article]:
            return self._reader.listing(self._type, offset, size, **query)

        first = ask(offset=0, size=1)
        if first.articles or not first.total:
            return first.total or 0
        both = ask(offset=0, size=2)
        if both.articles:
            return ask(offset=1, size=1).total or 0
        return first.total + ((both.total or 0) < first.total)

    def _split(self, start: int, end: int, total: int) -> int | None:
        if total <= _MOST_PER_PERIOD:
            return None
        query: dict[str, Any] = self._within(start, end) | {"orderby": "date", "order": "asc"}
        page = self._reader.listing(self._type, total // 2, MOST_IDS_PER_REQUEST, **query)
        # At noon, an hour that no change of the clocks skips.
        noons = (_local_time(article) // _DAY * _DAY + _DAY // 2 for article in page.articles)
        cut = next((noon for noon in noons if start < noon < end), None)
        if cut is not None:
            self._periods[start] = self._periods[cut] = Period()
        return cut

    def _read_period(self, start: int, end: int, total: int) -> None:
        """`total` was taken first, so that what is published meanwhile shows in the next."""
        listed, unknown_ids = 0, list[int]()
        for page in self._reader.every_in(self._type, **self._within(start, end)):
            self._lease.check()
            unknown, changed = unrecorded(self._relay, self._routes, page)
            self._seen.public |= {article.id: article for article in (*unknown, *changed)}
            unknown_ids += (article.id for article in unknown)
            listed += len(page)
        before, now = self._periods[start], Period(total, max(0, total - listed))
        revealed = min(before.dropped - now.dropped, len(unknown_ids) - (total - before.total))
        self._seen.revealed.update(sorted(unknown_ids)[: max(0, revealed)])
        self._periods[start] = now
        self._read.add(start)


def _local_time(article: Article) -> int:
    return (
        max(_FIRST, int(article.date.replace(tzinfo=UTC).timestamp())) if article.date else _FIRST
    )


def _between(start: int, end: int) -> dict[str, Any]:
    """WordPress leaves out both ends, and takes a time without a zone as it is."""
    ends = {"after": start - 1} if start != _FIRST else {}
    ends |= {"before": end} if end != _LAST else {}
    return {
        name: datetime.fromtimestamp(moment, UTC).replace(tzinfo=None).isoformat()
        for name, moment in ends.items()
    }

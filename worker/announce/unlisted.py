"""Finds the articles that a plugin keeps out of visitors' lists, though their pages are public.

The site's feed and the login's lists name them, and each is then asked for by its id. One that is
in neither is meant to be found by nobody.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from shared.core.errors import RemoteError
from shared.settings.announce import AnnounceRoute
from shared.store.leases import Lease
from shared.store.tables import NamedLease
from worker.announce.record import Sightings, unrecorded
from worker.engine.relay import Relay

_SECONDS_BETWEEN_LOOKS = 600
"""On a site that has shown no such article yet."""
_CHECKED_PER_POLL = 10
_MOST_REMEMBERED = 1000


class Unlisted:
    """Of one post type, for one poll. It adds what it finds to `seen`."""

    def __init__(
        self,
        relay: Relay,
        routes: Sequence[AnnounceRoute],
        post_type: str,
        lease: Lease[NamedLease],
        seen: Sightings,
        saved: Mapping[str, Any] | None,
        now: float,
    ) -> None:
        self._relay, self._routes, self._type = relay, routes, post_type
        self._lease, self._seen = lease, seen
        self._reader = relay.site_reader(routes[0].site)
        # The first scan has just looked.
        saved = saved or {"looks": 0, "at": now, "ids": ()}
        self._now, self._looked_at = now, float(saved["at"])
        self._looks: int = saved["looks"]
        self._ids: set[int] = set(saved["ids"])

    @property
    def is_due(self) -> bool:
        return bool(self._ids) or not 0 <= self._now - self._looked_at < _SECONDS_BETWEEN_LOOKS

    def saved(self) -> dict[str, Any]:
        ids = sorted(self._ids)[-_MOST_REMEMBERED:]
        return {"looks": self._looks, "at": self._looked_at, "ids": ids}

    def find(self) -> None:
        """After the lists have been read."""
        seen = self._seen
        self._ids -= seen.public.keys()
        if not (self.is_due or seen.noticed.keys() - seen.public.keys()):
            return
        self._lease.check()
        self._looks, self._looked_at = self._looks + 1, self._now
        named = self._reader.named_elsewhere(self._type, seen.public.values())
        seen.public |= {article.id: article for article in self._reader.among(self._type, named)}
        self._ask_about(named)
        if self._ids:
            self._recheck(seen.asked_about - seen.public.keys() - seen.noticed.keys() - named)

    def _recheck(self, absent: set[int]) -> None:
        """For `retract`, to which all of them look hidden. Each costs a request, so in turn."""
        known = sorted(absent & self._ids)
        start = self._looks * _CHECKED_PER_POLL % max(1, len(known))
        some = {*(known * 2)[start : start + _CHECKED_PER_POLL]}
        rest = set(known) - some
        self._ask_about(absent - rest)
        if some <= self._ids:
            self._seen.asked_about -= rest
        else:
            # Many may have gone at once, and only their number tells an accident.
            self._ask_about(rest)

    def _ask_about(self, post_ids: Collection[int]) -> None:
        for post_id in sorted(set(post_ids) - self._seen.public.keys()):
            self._lease.check()
            article = self._reader.by_id(self._type, post_id)
            self._ids.discard(post_id)
            if article is None:
                continue
            is_known = not any(unrecorded(self._relay, self._routes, [article]))
            # One page that is down must hold up no other article.
            with suppress(RemoteError):
                if is_known or self._reader.has_public_page(article):
                    self._seen.public[post_id] = article
                    self._ids.add(post_id)

"""Tells from one request that a site has nothing new.

The request gives the site's count and its last saved articles, and nearly all that an editor does
changes one or the other. A whole poll now and then finds the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from typing import Any

from shared.settings.announce import AnnounceRoute
from shared.wordpress.articles import Article
from shared.wordpress.paging import Listing

GLANCE_SIZE = 10
POLLS_IN_A_ROUND = 10
"""A whole poll comes at least once in the time of this many."""


@dataclass(frozen=True)
class Glance:
    at: float
    digest: str | None
    """None if a change might not show."""
    total: int
    is_settled: bool = False
    """It has been recorded since it last changed, so the same again needs no record."""

    @classmethod
    def of(
        cls, pages: Sequence[Listing[Article]], routes: Sequence[AnnounceRoute], now: float
    ) -> "Glance":
        """From the first page of each list, the last saved first."""
        shown = repr((sorted(route.key for route in routes), pages)).encode()
        is_telling = all(_is_telling(page, now) for page in pages)
        total = sum(page.total or 0 for page in pages)
        return cls(now, sha256(shown).hexdigest() if is_telling else None, total)

    @classmethod
    def restored(cls, saved: Mapping[str, Any] | None) -> "Glance":
        return cls(**saved) if saved else cls(0, None, 0)

    def is_like(self, last: "Glance", poll_seconds: float) -> bool:
        """`last` is that of the last whole poll that went well."""
        is_recent = 0 <= self.at - last.at < POLLS_IN_A_ROUND * poll_seconds
        return is_recent and self.digest is not None and self.digest == last.digest


def _is_telling(page: Listing[Article], now: float) -> bool:
    """Not if a plugin has taken the count, dropped articles, or put them in its own order."""
    if page.total is None or len(page.articles) < min(page.total, GLANCE_SIZE):
        return False
    saves = [article.modified_at for article in page.articles]
    # A full page of dates in the future would keep a new save off it.
    has_room = page.is_last or saves[-1] <= now
    return has_room and all(later >= earlier for later, earlier in pairwise(saves))

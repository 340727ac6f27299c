"""Tells an old article that a route's first scan did not see from a new one with an old date."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from shared.core.language import _
from shared.store.outbox.tables import Feed
from shared.wordpress.articles import Article

_CLOCK_ERROR_SECONDS = 3600
_WEEK = 7 * 24 * 3600
_MAY_BE_OLD = _("it is dated before the route began, and may be an old article that was hidden")
_LONG_MISSED = _("it was over a week old when the upgrade found it")


@dataclass(frozen=True)
class FirstScan:
    at: float
    top_id: int | None
    """The highest id that it found. None while that is not known."""
    saw_all: bool | None = None
    """False if the site showed signs of hidden articles, and None if nothing told."""
    repeated_at: float | None = None
    """An upgrade repeats it."""

    @classmethod
    def of(cls, feed: Feed, post_type: str) -> "FirstScan | None":
        saved = (feed.first_looks or {}).get(post_type)
        return cls(**saved) if saved else None

    def missed(self, article: Article, now: float) -> bool:
        """Whether nothing about the article says that it came after this scan."""
        was_saved = article.modified_at > self.at - _CLOCK_ERROR_SECONDS
        return not (was_saved or self._was_created(article) or self._is_dated_after(article, now))

    def doubt(self, article: Article, now: float, *, is_noticed: bool) -> str | None:
        """Why only a person can say whether an article that this scan did not see is news."""
        if self.repeated_at and article.modified_at < self.repeated_at and not is_noticed:
            saved_at = article.modified_at if self._was_created(article) else 0
            if max(article.published_at, saved_at) < self.repeated_at - _WEEK:
                return _LONG_MISSED
        if self.saw_all or self._is_dated_after(article, now):
            return None
        # `wp_publish_post()` leaves no more trace than a paywall that is lifted with no save.
        is_traceless = self.missed(article, now) and not is_noticed
        return _MAY_BE_OLD if is_traceless or self.saw_all is False else None

    def _was_created(self, article: Article) -> bool:
        return self.top_id is not None and article.id > self.top_id

    def _is_dated_after(self, article: Article, now: float) -> bool:
        # WP-Cron publishes late without touching either date.
        was_due = max(article.modified_at, now - _WEEK) <= article.published_at
        return was_due or article.published_at > self.at - _CLOCK_ERROR_SECONDS


def saw_all(
    listed: Collection[Sequence[int]], counts: Mapping[int, int], *, with_login: bool
) -> bool | None:
    """From each listed article's categories. Their own `counts` take in the hidden ones too."""
    seen = Counter(category for categories in listed for category in categories)
    if any(count > seen[category] for category, count in counts.items()):
        return False
    return True if with_login or (counts and all(listed) and seen == Counter(counts)) else None

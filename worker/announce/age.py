"""Tells an old article that a route's first look did not see from a new one with an old date."""

from dataclasses import dataclass

from shared.store.announce_tables import Feed
from worker.announce.articles import Article

_CLOCK_ERROR_SECONDS = 3600
_LATEST_CRON_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class FirstLook:
    at: float
    top_id: int | None
    """The highest id that it found. None while that is not known."""

    @classmethod
    def of(cls, feed: Feed, post_type: str) -> "FirstLook | None":
        saved = (feed.first_looks or {}).get(post_type)
        return cls(**saved) if saved else None

    def missed(self, article: Article, now: float) -> bool:
        """Whether nothing about the article says that it came after this look."""
        was_created = self.top_id is not None and article.id > self.top_id
        was_saved = max(article.published_at, article.modified_at) > self.at - _CLOCK_ERROR_SECONDS
        # WP-Cron publishes late without touching either date.
        was_due = max(article.modified_at, now - _LATEST_CRON_SECONDS) <= article.published_at
        return not (was_created or was_saved or was_due)

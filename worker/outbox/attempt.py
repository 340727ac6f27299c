"""One worker's turn at a channel: one announcement, and at most one message."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum

import structlog

from shared.core.errors import PressrelayError, RemoteError, as_failure
from shared.core.reasons import Fault
from shared.core.retry import backoff_seconds, rest_seconds
from shared.store.database import Session, clock
from shared.store.health.history import record_attempts, record_success
from shared.store.leases import Lease
from shared.store.outbox.claims import DeliveryClaim, locked_channel
from shared.store.outbox.feeds import last_notice_at, lock_feeds
from shared.store.outbox.tables import Channel, Delivery, DeliveryState, Feed
from shared.store.tables import AttemptRecord
from worker.announce.articles import Article, site_reader
from worker.announce.filters import Terms
from worker.engine.relay import Relay
from worker.outbox.messengers import asks_to_wait, chat_of

log = structlog.get_logger()

TRIES_IN_ORDER = 3
"""How often an article's own trouble may hold up the ones after it."""
_SAME_SECOND = 2
_JUST_SAVED = "its article was saved a moment ago"


class Outcome(StrEnum):
    SENT = "sent"
    EDITED = "edited"
    RETRACTED = "retracted"
    OUTDATED = "outdated"
    UNCHANGED = "unchanged"
    TOO_FRESH = "too_fresh"
    SKIPPED = "skipped"
    COVER_REFUSED = "cover_refused"
    RATE_LIMITED = "rate_limited"
    WILL_RETRY = "will_retry"
    UNCERTAIN = "uncertain"
    FAILED = "failed"


_SUCCESSES = (Outcome.SENT, Outcome.EDITED, Outcome.RETRACTED)
_UNREMARKABLE = (Outcome.UNCHANGED, Outcome.TOO_FRESH)
_TROUBLES = (Outcome.WILL_RETRY, Outcome.UNCERTAIN, Outcome.FAILED, Outcome.OUTDATED)


@dataclass(frozen=True)
class Locked:
    session: Session
    channel: Channel
    feed: Feed
    row: Delivery
    now: float


class DeliveryAttempt:
    def __init__(self, relay: Relay, claim: DeliveryClaim) -> None:
        self.relay, self.settings = relay, relay.settings
        self.lease, self.route, self.claimed = claim.lease, claim.route, claim.row
        self.claimed_at = claim.claimed_at
        self.chat = chat_of(relay, claim.route)
        self.reader = site_reader(relay, claim.route.site)
        self.terms = Terms(self.reader)
        self.outcome = Outcome.UNCHANGED
        self.modified_at: float | None = None
        """What to store as the article's version."""
        self._channel = claim.channel
        free_at = claim.channel.free_at(for_new_message=claim.row.is_to_send)
        self._allowed_at = time.monotonic() + free_at - claim.claimed_at
        self._site_answered = False

    def read_article(self) -> Article | None:
        began = time.time()
        article = self.reader.read(self.claimed.post_type, self.claimed.post_id)
        self._site_answered = True
        # WordPress counts whole seconds, so another save in this one would look like no change.
        if article and abs(began - article.modified_at) > _SAME_SECOND:
            self.modified_at = article.modified_at
        return article

    def end_if_too_fresh(self, article: Article) -> bool:
        """Plugins save their boxes after Publish, so a text counts only once it has lain still.

        The article then waits alone, and the others pass it.
        """
        wait = self.settings.worker.article_wait_seconds
        if not wait:
            return False
        with self.saving() as locked:
            row = locked.row
            row.see(article.modified_at, locked.now)
            noticed_at = last_notice_at(locked.session, row.site, row.post_id)
            ready_at = max(row.seen_at or 0, noticed_at) + wait
        if ready_at <= self.claimed_at:
            return False
        with self.ending() as locked:
            row, self.outcome = locked.row, Outcome.TOO_FRESH
            if row.due_at is not None or row.state == DeliveryState.SENT:
                row.due_at = max(row.due_at or 0, ready_at)
            if self.is_untouched(row) and row.state != DeliveryState.SENT:
                row.reason, row.failing_since = _JUST_SAVED, None
        return True

    def keep_pace(self) -> None:
        time.sleep(max(0, self._allowed_at - time.monotonic()))
        self.lease.check()

    @contextmanager
    def saving(self, *, even_late: bool = False) -> Iterator[Locked]:
        with self.relay.database.transaction() as session:
            channel = locked_channel(session, self._channel.key)
            if not even_late:
                self.lease.locked(session, [channel.id])
            feed = lock_feeds(session, [self.route.key])[self.route.key]
            row = session.get_one(Delivery, self.claimed.id)
            if self._site_answered:
                feed.clear_failures()
            yield Locked(session, channel, feed, row, clock(session))

    @contextmanager
    def ending(self, *, even_late: bool = False) -> Iterator[Locked]:
        """The turn's last transaction. The block sets `outcome`."""
        with self.saving(even_late=even_late) as locked:
            yield locked
            if locked.channel.lease_token == self.lease.token:
                Lease.release(locked.channel)
            self._record(locked)
        row = locked.row
        if self.outcome not in _UNREMARKABLE:
            say = log.warning if self.outcome in _TROUBLES else log.info
            facts = {"reason": row.reason, "warning": row.warning}
            given = {name: value for name, value in facts.items() if value}
            say(f"announce.{self.outcome}", item=f"a{row.id}", route=row.route, **given)

    def is_untouched(self, row: Delivery) -> bool:
        """No person and no flood has decided otherwise since the claim."""
        return row.state == self.claimed.state

    def note_message(self, locked: Locked) -> None:
        """A message was sent or changed, or may have been, so the next keeps its distance."""
        channel, interval = locked.channel, self.route.interval_seconds
        pace = self.chat.interval if interval is None else min(interval, self.chat.interval)
        channel.not_before = max(channel.not_before, locked.now + pace)
        if interval and self.claimed.is_to_send:
            channel.interval_until = max(channel.interval_until, locked.now + interval)

    def note_channel_answered(self, locked: Locked) -> None:
        locked.channel.clear_failures()

    def rest_channel(self, locked: Locked, error: RemoteError) -> None:
        """Everything for this channel waits, so its order is kept."""
        channel, now = locked.channel, locked.now
        if channel.needs_setup != (error.fault is Fault.SETUP):
            # Days of waiting for a person must not count as days of an outage.
            channel.failing_since = None
        channel.note_failure(error, now)
        rest = rest_seconds(channel.failures, self.settings.worker.retry_base_seconds)
        if asks_to_wait(error):
            channel.not_before = max(channel.not_before, now + (error.retry_after or rest))
            self.outcome = Outcome.RATE_LIMITED
        else:
            channel.retry_at = now + rest
            self.outcome = Outcome.WILL_RETRY

    def back_off(self, locked: Locked, reason: str) -> None:
        """This announcement alone waits."""
        row, now = locked.row, locked.now
        row.failures += 1
        row.failing_since, row.reason, row.updated_at = row.failing_since or now, reason, now
        if row.due_at is not None:
            row.due_at = now + backoff_seconds(
                row.failures, self.settings.worker.retry_base_seconds
            )
        self.outcome = Outcome.WILL_RETRY

    def end_on_site_trouble(self, error: RemoteError) -> None:
        """While the site is down its route waits as a whole, however long that takes."""
        self._site_answered = error.status != 429 and self._site_answers()
        with self.ending() as locked:
            row, feed, now = locked.row, locked.feed, locked.now
            self.outcome = Outcome.WILL_RETRY
            if not self._site_answered:
                feed.rest(error, now, self.settings.worker.retry_base_seconds)
            elif self.is_untouched(row):
                due_at = row.due_at
                self.back_off(locked, str(error))
                if row.state == DeliveryState.SENT:
                    return
                if row.failures < TRIES_IN_ORDER:
                    row.due_at, feed.retry_at = due_at, row.due_at or 0
                elif row.failures >= self.settings.worker.announce_max_attempts:
                    self.fail(locked, str(error))

    def fail(self, locked: Locked, reason: str) -> None:
        locked.row.become(DeliveryState.FAILED, locked.now, reason)
        self.outcome = Outcome.FAILED

    def _site_answers(self) -> bool:
        """For any of the route's post types, since the article's own may be gone."""
        for post_type in self.route.post_types:
            self.lease.check()
            with suppress(RemoteError):
                self.reader.listing(post_type, 0, 1, orderby="id")
                return True
        return False

    def _record(self, locked: Locked) -> None:
        row, now = locked.row, locked.now
        if self.outcome in _UNREMARKABLE:
            return
        if self.outcome in _SUCCESSES:
            record_success(locked.session, row.route, now)
        trouble = locked.feed.explanation or locked.channel.explanation
        record = AttemptRecord(
            kind="announcement",
            item_id=row.id,
            route=row.route,
            ended_at=now,
            seconds=now - self.claimed_at,
            outcome="error" if self.outcome is Outcome.WILL_RETRY else self.outcome,
            reply=row.reason or trouble or f"message {row.message_id}",
        )
        record_attempts(locked.session, [record])


def explain(error: Exception) -> str:
    if not isinstance(error, PressrelayError):
        log.error("unexpected error", exc_info=error)
    return str(as_failure(error))

"""Sends one announcement, at most once."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from shared.core.errors import DatabaseUnavailableError, LeaseLostError, RemoteError
from shared.core.reasons import Fault
from shared.destinations.max.client import MAX
from shared.store.database import lock_name
from shared.store.loop_guard import mirrored_posts, text_digest, twin_of
from shared.store.outbox.claims import make_uncertain, paused_routes
from shared.store.outbox.tables import CoverRefusal, DeliveryState
from shared.telegram.client import TELEGRAM
from worker.announce.articles import Article
from worker.announce.covers import Cover
from worker.announce.filters import CAME_FROM_HERE, NOT_PUBLIC, came_from
from worker.outbox.attempt import TRIES_IN_ORDER, DeliveryAttempt, Locked, Outcome, explain
from worker.outbox.find import find_in_channel, note_sent
from worker.outbox.messengers import MaxChat, Receipt, asks_to_wait
from worker.outbox.parcels import Prepared, pack, story_of, without_cover

_LONGEST_OUTAGE_SECONDS = 24 * 3600
_DATABASE_PAUSE_SECONDS = 0.5


class Send:
    def __init__(self, turn: DeliveryAttempt) -> None:
        self.turn, self.route, self.claimed = turn, turn.route, turn.claimed
        self._cover_refusal: CoverRefusal | None = None
        """What it would mean if the messenger refused the image now."""
        self._is_uploading = False
        self._uploaded: dict[str, Any] | None = None

    def run(self) -> None:
        try:
            request = self._get_ready()
        except (LeaseLostError, DatabaseUnavailableError):
            raise
        except Exception as error:  # One article's trouble must not stop the others.
            self._end_before_sending(error)
            return
        if request is None:
            return
        answer: Receipt | Exception
        try:
            self.turn.lease.check()
            answer = request()
        except Exception as error:  # Whatever it is, the row must leave `sending`.
            answer = error
        self._store_patiently(answer)

    def _get_ready(self) -> Callable[[], Receipt] | None:
        """Commits `sending` and gives the request, or else ends the turn."""
        turn, claimed = self.turn, self.claimed
        if self._landed_after_all():
            return None
        article = turn.read_article()
        if article and turn.end_if_too_fresh(article):
            return None
        reason = turn.terms.reason_to_skip(self.route, article) if article else NOT_PUBLIC
        if article is None or reason:
            with turn.ending() as locked:
                self._skip(locked, article, reason)
            return None
        story = story_of(self.route, article, turn.reader, turn.terms)
        cover_id = 0 if claimed.cover_refusal == CoverRefusal.IMAGE else article.cover_id
        turn.lease.check()
        is_last_try = claimed.failures + 1 >= TRIES_IN_ORDER
        parcel = pack(self.route, story, turn.reader, cover_id, is_last_try=is_last_try)
        turn.lease.check()
        chat_id = turn.chat.id()
        request = self._request_for(parcel)
        turn.lease.check()
        # A cover can take minutes, in which an editor may have thought better of it.
        latest = turn.reader.among(article.type, [article.id]) if cover_id else [article]
        if not latest:
            with turn.ending() as locked:
                self._skip(locked, None, NOT_PUBLIC)
            return None
        if turn.end_if_too_fresh(latest[0]):
            return None
        turn.keep_pace()
        with turn.saving() as locked:
            may_send = turn.is_untouched(locked.row) and not self._is_paused(locked)
            reason = self._reason_not_here(locked, chat_id) if may_send else None
            if may_send and reason is None:
                self._begin(locked, article, parcel, chat_id)
                return request
        with turn.ending() as locked:
            if reason:
                self._skip(locked, article, reason)
        return None

    def _landed_after_all(self) -> bool:
        """Before a resend, one more look: the first may have come since the person looked."""
        receipt = None
        if self.claimed.sent_at is not None:
            with suppress(RemoteError):
                receipt = find_in_channel(self.turn)
        if receipt:
            with self.turn.ending() as locked:
                note_sent(self.turn, locked, receipt)
        return receipt is not None

    def _request_for(self, parcel: Prepared) -> Callable[[], Receipt]:
        chat, cover = self.turn.chat, parcel.cover
        self._cover_refusal = CoverRefusal.IMAGE if cover else None
        if not isinstance(chat, MaxChat):
            return partial(chat.send, parcel.draft, cover)
        if cover and cover.public_url and self.claimed.cover_refusal is None:
            self._cover_refusal = CoverRefusal.ADDRESS
            return partial(chat.send, parcel.draft, {"url": cover.public_url})
        if cover:
            self._uploaded = self.claimed.uploaded_cover or self._upload(cover)
        return partial(chat.send, parcel.draft, self._uploaded)

    def _upload(self, cover: Cover) -> dict[str, Any]:
        client = self.turn.relay.max
        address = client.upload_address()
        # Up to here a failure is MAX's as a whole; from here it may be the image's alone.
        self._is_uploading = True
        return client.upload_image(address, cover.file)

    def _is_paused(self, locked: Locked) -> bool:
        return self.route.key in paused_routes(locked.session)

    def _reason_not_here(self, locked: Locked, chat_id: int) -> str | None:
        session, row = locked.session, locked.row
        sites = self.turn.settings.names_of_site(row.site)
        origin = mirrored_posts(session, sites, [row.post_id]).get(row.post_id)
        if came_from(origin, self.route, chat_id):
            return CAME_FROM_HERE
        lock_name(session, f"announce:{row.messenger}:{chat_id}")
        twin = twin_of(session, row, sites, chat_id)
        return f"it is in this chat already, as a{twin.id}" if twin else None

    def _begin(self, locked: Locked, article: Article, parcel: Prepared, chat_id: int) -> None:
        row = locked.row
        row.state, row.due_at, row.updated_at = DeliveryState.SENDING, None, locked.now
        row.send_token, row.sent_at, row.chat_id = self.turn.lease.token, locked.now, chat_id
        row.title, row.url, row.modified_at = article.title, article.url, self.turn.modified_at
        row.link, row.text_digest = parcel.draft.link, text_digest(parcel.draft.text.plain)
        row.words_digest, row.has_cover = parcel.story.digest, parcel.cover is not None
        if row.cover_refusal != CoverRefusal.IMAGE:
            row.warning = parcel.warning
        # Already now, in case this worker does not live to hear the answer.
        self.turn.note_message(locked)

    def _skip(self, locked: Locked, article: Article | None, reason: str | None) -> None:
        row = locked.row
        # A version that was found during this turn may not be found again, so it gets the next.
        is_stale = (
            row.state == DeliveryState.PENDING and row.modified_at != self.claimed.modified_at
        )
        if self.turn.is_untouched(row) and not is_stale:
            # An old article must not come back as a new one.
            row.become(
                DeliveryState.ARCHIVE if row.is_archive else DeliveryState.SKIPPED,
                locked.now,
                reason,
            )
            row.terms = article.terms if article else None
            self.turn.outcome = Outcome.SKIPPED

    def _end_before_sending(self, error: Exception) -> None:
        turn = self.turn
        if isinstance(error, RemoteError) and error.service not in (TELEGRAM, MAX):
            turn.end_on_site_trouble(error)
            return
        with turn.ending() as locked:
            if not turn.is_untouched(locked.row):
                return
            if not isinstance(error, RemoteError):
                turn.fail(locked, explain(error))
            elif not self._is_uploading or asks_to_wait(error):
                self._not_sent(locked, error)
            elif error.fault is Fault.PASSING and locked.row.failures + 1 < TRIES_IN_ORDER:
                locked.row.failures += 1
                self._not_sent(locked, error)
            else:
                self._leave_cover(locked, error)

    def _store_patiently(self, answer: Receipt | Exception) -> None:
        """The answer is nowhere else, so it is worth waiting for a database that is restarting."""
        deadline = time.monotonic() + self.turn.settings.worker.request_timeout_seconds
        while True:
            try:
                with self.turn.ending(even_late=True) as locked:
                    self._store(locked, answer)
            except DatabaseUnavailableError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_DATABASE_PAUSE_SECONDS)
            else:
                return

    def _store(self, locked: Locked, answer: Receipt | Exception) -> None:
        turn, row = self.turn, locked.row
        if row.send_token != turn.lease.token:
            return
        if isinstance(answer, Receipt):
            turn.note_message(locked)
            turn.note_channel_answered(locked)
            if row.message_id is None:
                note_sent(turn, locked, answer)
        elif row.state not in (DeliveryState.SENDING, DeliveryState.UNCERTAIN):
            return
        elif isinstance(answer, LeaseLostError):
            self._take_back(locked)
        elif isinstance(answer, RemoteError) and not answer.maybe_done:
            self._take_back(locked)
            self._not_sent(locked, answer)
        else:
            turn.note_message(locked)
            if isinstance(answer, RemoteError) and asks_to_wait(answer):
                turn.rest_channel(locked, answer)
            make_uncertain(row, turn.settings, locked.now, explain(answer))
            turn.outcome = Outcome.UNCERTAIN

    def _take_back(self, locked: Locked) -> None:
        """It provably did not go out. An earlier send still may have, so its traces return."""
        row, claimed = locked.row, self.claimed
        row.state, row.updated_at = claimed.state, locked.now
        # The clock may have been set back since the claim.
        row.due_at = min(claimed.due_at or locked.now, locked.now)
        row.send_token, row.sent_at = claimed.send_token, claimed.sent_at
        row.link, row.text_digest = claimed.link, claimed.text_digest
        row.words_digest, row.has_cover = claimed.words_digest, claimed.has_cover
        row.doubt_until = None
        if locked.channel.lease_token == self.turn.lease.token:
            locked.channel.not_before = locked.channel.interval_until = locked.now

    def _not_sent(self, locked: Locked, error: RemoteError) -> None:
        turn, row, channel = self.turn, locked.row, locked.channel
        if asks_to_wait(error):
            turn.rest_channel(locked, error)
            row.rate_limits += 1
            row.reason, row.uploaded_cover = str(error), self._uploaded
            if row.rate_limits >= turn.settings.worker.announce_max_attempts:
                turn.fail(locked, f"{error} ({row.rate_limits} times)")
        elif error.fault is Fault.SETUP:
            turn.rest_channel(locked, error)
            row.reason = str(error)
        elif error.status is None or error.fault is Fault.PASSING:
            turn.rest_channel(locked, error)
            # `updated_at` is when it joined the queue, so those behind it do not each wait a day.
            row.failing_since = row.failing_since or self.claimed.updated_at
            row.reason, since = str(error), max(channel.failing_since or 0, row.failing_since)
            if row.state == DeliveryState.PENDING and locked.now - since > _LONGEST_OUTAGE_SECONDS:
                turn.fail(locked, f"{error} (for a day)")
        elif self._cover_refusal and turn.chat.blames_image(error):
            self._leave_cover(locked, error)
        else:
            turn.note_channel_answered(locked)
            turn.fail(locked, str(error))

    def _leave_cover(self, locked: Locked, error: RemoteError) -> None:
        row = locked.row
        row.cover_refusal, row.uploaded_cover = self._cover_refusal, None
        row.reason, row.failures = str(error), 0
        if row.cover_refusal is CoverRefusal.IMAGE:
            row.warning = without_cover(error)
        self.turn.outcome = Outcome.COVER_REFUSED

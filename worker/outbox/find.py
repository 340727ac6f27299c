"""Settles an uncertain send: by a repeat that the service recognises, or by finding its message."""

from itertools import islice

from shared.core.errors import PressrelayError, RemoteError
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.destinations.interface import MOST_SEARCHED, Findable
from shared.destinations.messages import FoundMessage, Prepared, Receipt
from shared.store.loop_guard import text_digest
from shared.store.outbox.deliveries import unknown_messages
from shared.store.outbox.pieces import Piece
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.outbox.attempt import DeliveryAttempt, Locked
from worker.outbox.decide import Step

_CLOCK_SKEW_SECONDS = 600
_SMALL_SKEW_SECONDS = 60
_SEARCH_SECONDS = 3600


def repeat(attempt: DeliveryAttempt) -> None:
    """The first request may have been lost, so this one too must show nothing that is hidden."""
    piece = attempt.claimed.pieces[-1]
    try:
        is_public = attempt.ask_source() is not None
    except RemoteError as error:
        attempt.end_on_source_trouble(error)
        return
    if not is_public:
        find(attempt)
        return
    attempt.resolve_chat()
    attempt.keep_pace()
    with attempt.saving() as locked:
        may_repeat = attempt.next_step(locked.row, locked.now) is Step.REPEAT
        if may_repeat:
            # The first sender may yet wake, and must not take back what this one may send.
            locked.row.send_token = attempt.lease.token
    receipts, failure = None, None
    try:
        if may_repeat:
            receipts = attempt.destination.send(Prepared(piece.body), key=piece.key)
    except RemoteError as error:
        failure = error
    with attempt.ending() as locked:
        row = locked.row
        attempt.note_request(locked)
        if receipts is not None and not row.pieces[-1].receipts:
            row.note_sent(locked.now, receipts)
            attempt.note_sent(locked)
        elif failure and attempt.is_untouched(row):
            attempt.back_off(locked, _after_cause(row, _("a repeat failed too"), failure))
            if failure.code is ReasonCode.RATE_LIMITED:
                attempt.rest_channel(locked, failure)
            if failure.fault in (Fault.ITEM, Fault.FILE):
                row.repeat_until = None


def find(attempt: DeliveryAttempt) -> None:
    """Not finding it proves nothing, since the request may still land. So it stays uncertain."""
    receipt, error = None, None
    try:
        receipt = find_in_channel(attempt)
    except RemoteError as refusal:
        error = refusal
    with attempt.ending() as locked:
        row, now = locked.row, locked.now
        if not attempt.is_untouched(row):
            return
        row.repeat_until = None
        if receipt:
            row.note_sent(now, [receipt])
            attempt.note_sent(locked)
        elif not isinstance(attempt.destination, Findable):
            row.due_at = None
        elif error:
            reason = _after_cause(row, _("the channel cannot be read"), error)
            if error.fault in (Fault.PASSING, Fault.SETUP):
                attempt.back_off(locked, reason)
            else:
                row.become(DeliveryState.UNCERTAIN, now, reason)
        else:
            if attempt.claimed_at >= (row.doubt_until or 0):
                row.doubt_until = None
            reason = _after_cause(row, _("it is not in the channel"))
            row.become(DeliveryState.UNCERTAIN, now, reason, due_at=_next_search(attempt, locked))


def find_in_channel(attempt: DeliveryAttempt) -> Receipt | None:
    row, piece = attempt.claimed, attempt.claimed.unanswered
    if not (piece and (piece.link or row.is_crosspost) and row.sent_at):
        return None
    attempt.resolve_chat()
    if not isinstance(attempt.destination, Findable):
        return None
    if piece.link:
        found = attempt.destination.find(piece.link, since=row.sent_at - _CLOCK_SKEW_SECONDS)
    else:
        # A person may have posted the same words, so only what came after the send counts.
        newest = attempt.destination.history(since=row.sent_at - _SMALL_SKEW_SECONDS)
        found = [message for message in islice(newest, MOST_SEARCHED) if _shows(message, piece)]
    with attempt.relay.database.reading() as session:
        return next((m.receipt for m in unknown_messages(session, piece.messenger, found)), None)


def _shows(message: FoundMessage, piece: Piece) -> bool:
    uploads = tuple(file.upload for file in piece.sent_files if file.kind)
    if message.text.strip():
        return text_digest(message.text) == piece.text_digest and len(message.uploads) == len(
            uploads
        )
    return bool(uploads) and None not in uploads and message.uploads == uploads


def _after_cause(row: Delivery, news: str, error: RemoteError | None = None) -> PressrelayError:
    """Why it became uncertain, and what has been learnt since."""
    detail = "; ".join(filter(None, [row.pieces[-1].reason if row.pieces else None, news]))
    if error is None:
        return PressrelayError(detail, ReasonCode.NO_ANSWER)
    return PressrelayError(f"{detail}: {error.detail}", error.code)


def _next_search(attempt: DeliveryAttempt, locked: Locked) -> float | None:
    """Each wait is as long as all before it."""
    row, now = locked.row, locked.now
    age = now - (row.sent_at or 0)
    if row.doubt_until is None and age > _SEARCH_SECONDS:
        return None
    moment = now + max(age, attempt.settings.worker.retry_base_seconds)
    return min(moment, row.doubt_until or moment)

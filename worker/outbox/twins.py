"""After a resend, deletes the message of an earlier request that has landed after all."""

import structlog

from shared.core.errors import BadInputError, RemoteError
from shared.core.language import _
from shared.core.reasons import Fault
from shared.store.outbox.deliveries import may_be_anothers, remember_messages
from shared.store.outbox.pieces import Piece
from worker.outbox.attempt import DeliveryAttempt
from worker.outbox.delete import delete_messages
from worker.outbox.look import SEARCH_SECONDS, Likeness, Sighting, look

log = structlog.get_logger()

_LONGEST_TRY_SECONDS = 24 * 3600


def delete_twins(attempt: DeliveryAttempt) -> None:
    """Each wait for the next look is as long as all before it."""
    claimed, has_failed = attempt.claimed, False
    pieces = [piece for piece in claimed.pieces if piece.lost_sends and piece.receipts]
    try:
        for piece in pieces:
            for twin in _twins(attempt, piece):
                _delete(attempt, piece, twin)
    except RemoteError as error:
        has_failed = True
        log.warning("announce.cannot_look_for_twin", item=f"a{claimed.id}", reason=str(error))
    with attempt.ending() as locked:
        row, base = locked.row, attempt.settings.worker.retry_base_seconds
        age = locked.now - (row.sent_at or 0)
        is_over = age > (_LONGEST_TRY_SECONDS if has_failed else SEARCH_SECONDS)
        is_open = any(piece.lost_sends for piece in row.pieces) and not is_over
        row.twin_due_at = locked.now + min(max(age, base), SEARCH_SECONDS) if is_open else None


def _twins(attempt: DeliveryAttempt, piece: Piece) -> list[Sighting]:
    sends = piece.lost_sends
    same = [each for each in look(attempt, piece, sends) if each.likeness is Likeness.SAME]
    with attempt.relay.database.reading() as session:
        own = [each for each in same if not may_be_anothers(session, piece, each.send)]
    # One request makes one message, so any more are people's.
    return own[: len(sends)]


def _delete(attempt: DeliveryAttempt, piece: Piece, twin: Sighting) -> None:
    receipts = twin.message.receipts
    news = _("an earlier request arrived after all, and its message was deleted")
    attempt.keep_pace()
    try:
        delete_messages(attempt, receipts)
    except (BadInputError, RemoteError) as error:
        if error.fault in (Fault.PASSING, Fault.SETUP):
            raise
        news = _(
            "an earlier request arrived after all; delete its message by hand: {error}",
            error=error.detail,
        )
    with attempt.saving() as locked:
        row = locked.row
        attempt.note_request(locked)
        remember_messages(locked.session, piece.messenger, receipts)
        row.piece(piece.id).forget_send(twin.send)
        row.twin_at, row.warning = locked.now, news
    log.warning("announce.twin", item=f"a{row.id}", route=row.route, reason=news)

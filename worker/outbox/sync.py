"""Keeps sent messages in step with their document, as far as the route asks."""

from shared.core.errors import BadInputError, PressrelayError, RemoteError
from shared.core.reasons import Fault, ReasonCode
from shared.destinations.interface import Deletable, Editable
from shared.destinations.messages import Outgoing
from shared.document.document import Document
from shared.store.outbox.pieces import Piece, PieceState
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.outbox.attempt import DeliveryAttempt, Locked, Outcome
from worker.outbox.source import version_of

_NO_MESSAGE_ID = "its message's id is not known"
_OUTDATED = "outdated: its title or description has changed"
_NOT_EDITED = _OUTDATED + ", and it could not be edited: {}"


def sync(attempt: DeliveryAttempt) -> None:
    route, source = attempt.route, attempt.source
    if not attempt.claimed.shown:
        # A person called it sent, and nothing of ours went out.
        _leave_as_it_is(attempt)
        return
    try:
        modified_at = attempt.ask_source()
        if modified_at and route.sync_edits and attempt.end_if_too_fresh(modified_at):
            return
        document = source.read_for_edit(attempt.claimed) if modified_at else None
        must_go = document is None and route.retract and source.is_gone()
    except RemoteError as error:
        attempt.end_on_source_trouble(error)
        return
    if document:
        _bring_up_to_date(attempt, document)
    elif must_go:
        retract(attempt)
    else:
        _leave_as_it_is(attempt)


def _leave_as_it_is(attempt: DeliveryAttempt) -> None:
    with attempt.ending() as locked:
        _finish(attempt, locked, locked.row.failure or locked.row.reason)


def retract(attempt: DeliveryAttempt) -> None:
    """A message in each attempt, from the last. One without an id is left to the end."""
    claimed = attempt.claimed
    piece = max(claimed.shown, key=lambda piece: (bool(piece.receipts), piece.position))
    error = _change(attempt, piece, None, is_retraction=True)
    with attempt.ending() as locked:
        row = locked.row
        if _must_wait(attempt, locked, error):
            maybe_done = isinstance(error, RemoteError) and error.maybe_done
            row.is_retracting = claimed.is_retracting or maybe_done
        elif error:
            row.is_retracting, row.is_outdated, row.is_stranded = False, True, True
            row.modified_at, attempt.outcome = None, Outcome.OUTDATED
            reason = error.within("its article is no longer public; delete it by hand: {}")
            _finish(attempt, locked, reason)
        else:
            _same(row, piece).state = PieceState.DELETED
            attempt.outcome = Outcome.PIECE_DONE if row.shown else Outcome.RETRACTED
            if not row.shown:
                row.retractions += 1
                row.become(DeliveryState.RETRACTED, locked.now, "its article is no longer public")
                row.is_retracting = row.is_outdated = row.is_stranded = False


def _bring_up_to_date(attempt: DeliveryAttempt, document: Document) -> None:
    version = version_of(document.title, document.excerpt)
    shown = attempt.claimed.shown
    stale = [piece for piece in shown if piece.version != version]
    edits = bool(stale) and attempt.route.sync_edits
    error: PressrelayError | None = None
    if edits:
        try:
            messages = attempt.destination.render(document)
        except BadInputError as too_long:
            error = too_long
        else:
            # Sent pieces keep their places. Those past the document's new end are deleted.
            place = shown.index(stale[0])
            message = messages[place] if place < len(messages) else None
            error = _change(attempt, stale[0], message)
    with attempt.ending() as locked:
        row, now = locked.row, locked.now
        if edits and _must_wait(attempt, locked, error):
            return
        if edits and error is None:
            piece = _same(row, stale.pop(0))
            piece.version, piece.state = version, piece.state if message else PieceState.DELETED
            attempt.outcome = Outcome.PIECE_DONE if stale else Outcome.EDITED
            if stale:
                return
            row.shown[-1].is_last = len(messages) <= len(row.shown)
        row.is_outdated, row.is_stranded = bool(stale), False
        row.url, row.modified_at = document.url, attempt.modified_at
        row.title = row.title if stale else document.title
        if not row.shown[-1].is_last:
            due_at = now + attempt.settings.worker.retry_base_seconds
            row.become(DeliveryState.PENDING, now, due_at=due_at)
            row.new_at = None
        elif stale:
            before = row.reason
            _finish(attempt, locked, error.within(_NOT_EDITED) if error else _OUTDATED)
            attempt.outcome = Outcome.UNCHANGED if row.reason == before else Outcome.OUTDATED
        else:
            _finish(attempt, locked, None)


def _change(
    attempt: DeliveryAttempt, piece: Piece, message: Outgoing | None, *, is_retraction: bool = False
) -> PressrelayError | None:
    """Edits the piece into the message, or deletes it if there is none."""
    destination, receipts = attempt.destination, piece.remote_messages
    if not receipts:
        return BadInputError(_NO_MESSAGE_ID)
    attempt.keep_pace()
    # If the answer is lost and the document is changed back, the work must still be finished.
    with attempt.saving() as locked:
        if is_retraction:
            locked.row.is_retracting = True
        else:
            _same(locked.row, piece).version = ""
    try:
        if message and isinstance(destination, Editable):
            destination.edit(receipts, message)
        elif not message and isinstance(destination, Deletable):
            for receipt in receipts:
                destination.delete(receipt)
        else:
            return BadInputError(f"{destination.title} cannot delete a message")
    except RemoteError as error:
        return error
    return None


def _same(row: Delivery, claimed: Piece) -> Piece:
    return next(piece for piece in row.pieces if piece.id == claimed.id)


def _must_wait(attempt: DeliveryAttempt, locked: Locked, error: Exception | None) -> bool:
    """An edit or a delete may be repeated, so a passing failure only delays it."""
    attempt.note_request(locked)
    row = locked.row
    if isinstance(error, RemoteError):
        if error.code is ReasonCode.RATE_LIMITED or error.fault is Fault.SETUP:
            attempt.rest_channel(locked, error)
            row.set_reason(error)
            row.failing_since = row.failing_since or locked.now
            return True
        is_put_off = error.code is ReasonCode.PUT_OFF
        row.rate_limits += is_put_off
        may_pass = is_put_off and row.rate_limits < attempt.settings.worker.announce_max_attempts
        if may_pass or error.fault is Fault.PASSING:
            # The bot's earlier trouble may be over, and the next request will tell.
            if locked.channel.needs_setup:
                locked.channel.clear_failures()
            attempt.back_off(locked, error)
            return True
    locked.channel.clear_failures()
    return False


def _finish(attempt: DeliveryAttempt, locked: Locked, reason: PressrelayError | str | None) -> None:
    row, before = locked.row, locked.row.reason
    # A change that was noticed during this attempt leaves it due.
    due_at = None if row.due_at == attempt.claimed.due_at else row.due_at
    row.become(DeliveryState.SENT, row.updated_at, reason, due_at=due_at)
    if row.reason != before or attempt.outcome is not Outcome.UNCHANGED:
        row.updated_at = locked.now

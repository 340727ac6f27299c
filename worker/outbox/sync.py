"""Keeps sent messages in step with their document, as far as the route or a person asks."""

from shared.core.errors import BadInputError, PressrelayError, RemoteError
from shared.core.language import _
from shared.document.document import Document
from shared.store.outbox.tables import DeliveryState
from worker.outbox.attempt import DeliveryAttempt, Locked, Outcome
from worker.outbox.decide import (
    Change,
    Correction,
    Edition,
    changes_in,
    may_edit,
    next_correction,
    why_outdated,
)
from worker.outbox.delete import delete
from worker.outbox.edit import Edit, HiddenMeanwhileError
from worker.outbox.mass_retraction import end_if_held

_NOTHING_TO_SHOW = _("it could not be updated, as its article is not public")


def sync(attempt: DeliveryAttempt) -> None:
    route, source, claimed = attempt.route, attempt.source, attempt.claimed
    if not claimed.standing:
        # A person called it sent, and nothing of ours went out.
        _leave_as_it_is(attempt)
        return
    try:
        modified_at = attempt.ask_source()
        if modified_at and may_edit(claimed, route) and attempt.end_if_too_fresh(modified_at):
            return
        document = source.read_for_edit(claimed) if modified_at and claimed.shown else None
        # Asking for an update must not delete a message that was kept.
        may_go = route.retract and not (claimed.is_stranded and claimed.is_to_update)
        absence = source.absence() if modified_at is None and may_go else None
        if absence and end_if_held(attempt, absence):
            return
    except RemoteError as error:
        attempt.end_on_source_trouble(error)
        return
    if absence:
        delete(attempt)
    elif document is None:
        _leave_as_it_is(attempt)
    elif correction := next_correction(claimed, route, Edition.of(document)):
        _correct(attempt, correction, document)
    else:
        with attempt.ending() as locked:
            if not attempt.is_overtaken(locked.row):
                _conclude(attempt, locked, document)


def _leave_as_it_is(attempt: DeliveryAttempt) -> None:
    with attempt.ending() as locked:
        row = locked.row
        if attempt.is_overtaken(row):
            return
        reason = row.failure or row.reason
        if attempt.claimed.is_to_update:
            row.is_outdated, row.modified_at = True, None
            reason, attempt.outcome = _NOTHING_TO_SHOW, Outcome.OUTDATED
        attempt.leave_sent(locked, reason)


def _correct(attempt: DeliveryAttempt, correction: Correction, document: Document) -> None:
    edit = Edit(attempt, correction, document)
    error: PressrelayError | None = None
    try:
        edit.run()
    except HiddenMeanwhileError:
        # It stays due, and the next attempt finds it hidden.
        with attempt.ending():
            return
    except (BadInputError, RemoteError) as failure:
        if isinstance(failure, RemoteError) and failure.service != attempt.destination.title:
            attempt.end_on_source_trouble(failure)
            return
        error = failure
    with attempt.ending() as locked:
        row = locked.row
        if attempt.is_overtaken(row):
            attempt.note_request(locked)
            return
        if attempt.must_wait(locked, error):
            edit.note_waiting(row, error)
            return
        row.saved = None
        if error is None:
            edit.note_done(row)
        if edit.made:
            following = next_correction(row, attempt.route, Edition.of(document))
            is_hopeless = following and following.changes is Change.COVER and edit.cover_trouble
            if following and not is_hopeless:
                attempt.outcome = Outcome.PIECE_DONE
                return
            attempt.outcome = Outcome.EDITED
        _conclude(attempt, locked, document, error or edit.cover_trouble)


def _conclude(
    attempt: DeliveryAttempt,
    locked: Locked,
    document: Document,
    trouble: PressrelayError | None = None,
) -> None:
    """No more can be edited, so the row says how its messages stand."""
    row, now, edition = locked.row, locked.now, Edition.of(document)
    for piece in row.shown:
        # What was never recorded of a piece is compared from here on.
        piece.url = row.url if piece.url is None else piece.url
        piece.cover = edition.cover if piece.cover is None else piece.cover
    changes = changes_in(row, edition)
    row.is_outdated, row.is_stranded = bool(changes or trouble), False
    row.note_public(now)
    row.url, row.modified_at = document.url, attempt.modified_at
    row.title = row.title if Change.TEXT in changes else document.title
    if not (row.shown[-1].is_last or row.is_to_delete):
        due_at = now + attempt.settings.worker.retry_base_seconds
        row.become(DeliveryState.PENDING, now, due_at=due_at)
        row.new_at = None
        return
    before = row.reason
    attempt.leave_sent(locked, _reason(changes, trouble))
    if row.is_outdated and row.reason != before:
        attempt.outcome = Outcome.OUTDATED


def _reason(changes: Change, trouble: PressrelayError | None) -> PressrelayError | str | None:
    if trouble is None:
        return why_outdated(changes) if changes else None
    if changes:
        return trouble.saying(
            _(
                "{reason}, and it could not be edited: {error}",
                reason=why_outdated(changes),
                error=trouble.detail,
            )
        )
    return trouble.saying(_("it could not be updated in full: {error}", error=trouble.detail))

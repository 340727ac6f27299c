"""Keeps sent messages in step with their document, as far as the route or a person asks."""

from shared.core.errors import BadInputError, PressrelayError, RemoteError
from shared.core.language import _
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.outbox.attempt import DeliveryAttempt, Locked, Outcome
from worker.outbox.decide import (
    Change,
    Correction,
    changes_in,
    may_edit,
    may_retract,
    next_correction,
    why_outdated,
)
from worker.outbox.delete import delete
from worker.outbox.edit import Edit, HiddenMeanwhileError
from worker.outbox.mass_retraction import end_if_held
from worker.outbox.render import Rendering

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
        may_go = may_retract(claimed, route) and not (claimed.is_stranded and claimed.is_to_update)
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
    else:
        _compare(attempt, attempt.rendering(document))


def _compare(attempt: DeliveryAttempt, rendering: Rendering) -> None:
    if correction := next_correction(attempt.claimed, attempt.route, rendering.editions):
        if not _end_if_in_doubt(attempt):
            _correct(attempt, correction, rendering)
        return
    with attempt.ending() as locked:
        if not attempt.is_overtaken(locked.row):
            _conclude(attempt, locked, rendering)


def _end_if_in_doubt(attempt: DeliveryAttempt) -> bool:
    """An edit whose answer was lost may still land, and would undo a newer one."""
    ends_at = attempt.claimed.doubt_until or 0
    if not attempt.claimed.is_crosspost or ends_at <= attempt.claimed_at:
        return False
    with attempt.ending() as locked:
        if attempt.is_untouched(locked.row):
            locked.row.due_at, attempt.outcome = ends_at, Outcome.TOO_FRESH
    return True


def _leave_as_it_is(attempt: DeliveryAttempt) -> None:
    with attempt.ending() as locked:
        row = locked.row
        if attempt.is_overtaken(row):
            return
        reason = row.failure or row.reason
        if row.is_crosspost and row.standing and attempt.source.why_hidden:
            reason = _("outdated: {reason}", reason=attempt.source.gone)
            row.is_outdated, attempt.outcome = True, Outcome.OUTDATED
        elif attempt.claimed.is_to_update:
            row.is_outdated, row.modified_at = True, None
            reason = attempt.source.gone if row.is_crosspost else _NOTHING_TO_SHOW
            attempt.outcome = Outcome.OUTDATED
        attempt.leave_sent(locked, reason)


def _correct(attempt: DeliveryAttempt, correction: Correction, rendering: Rendering) -> None:
    edit = Edit(attempt, correction, rendering)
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
        if row.is_crosspost and row.doubt_until != attempt.claimed.doubt_until:
            may_land = isinstance(error, RemoteError) and error.maybe_done
            row.doubt_until = attempt.lands_by(locked.now) if may_land else None
        if attempt.must_wait(locked, error):
            edit.note_waiting(row, error)
            return
        row.saved = None
        if error is None:
            edit.note_done(row)
        if edit.made:
            following = next_correction(row, attempt.route, rendering.editions)
            is_hopeless = following and following.changes is Change.FILES and edit.file_trouble
            if following and not is_hopeless:
                attempt.outcome = Outcome.PIECE_DONE
                return
            attempt.outcome = Outcome.EDITED
        _conclude(attempt, locked, rendering, error or edit.file_trouble)


def _conclude(
    attempt: DeliveryAttempt,
    locked: Locked,
    rendering: Rendering,
    trouble: PressrelayError | None = None,
) -> None:
    """No more can be edited, so the row says how its messages stand."""
    row, now, document, editions = locked.row, locked.now, rendering.document, rendering.editions
    for piece in row.shown:
        # What was never recorded of a piece is compared from here on.
        piece.url = row.url if piece.url is None else piece.url
        piece.cover = editions[piece.id].cover if piece.cover is None else piece.cover
    changes = changes_in(row, editions)
    row.is_outdated, row.is_stranded = bool(changes or trouble), False
    if row.revision == attempt.claimed.revision:
        row.note_public(now)
    row.url, row.modified_at = document.url, attempt.modified_at
    row.title = row.title if Change.TEXT in changes else document.title
    has_more = not (row.shown and row.shown[-1].is_last)
    if rendering.is_whole:
        more = rendering.messages[len(editions) :]
        is_allowed = may_edit(attempt.claimed, attempt.route) or any(m.attachments for m in more)
        # After words that were not edited, the rest of a text would repeat or lose some.
        has_more = bool(more) and is_allowed and Change.TEXT not in changes
        if more and not has_more:
            changes, row.is_outdated = changes | Change.TEXT, True
    if has_more and not row.is_to_delete:
        row.shown_revision = attempt.claimed.revision
        due_at = now if rendering.is_whole else now + attempt.settings.worker.retry_base_seconds
        row.become(DeliveryState.PENDING, now, due_at=due_at)
        row.new_at = None
        return
    before = row.reason
    attempt.leave_sent(locked, _reason(row, changes, trouble))
    if row.is_outdated and row.reason != before:
        attempt.outcome = Outcome.OUTDATED


def _reason(
    row: Delivery, changes: Change, trouble: PressrelayError | None
) -> PressrelayError | str | None:
    if trouble is None:
        return why_outdated(row, changes) if changes else None
    if changes:
        return trouble.saying(
            _(
                "{reason}, and it could not be edited: {error}",
                reason=why_outdated(row, changes),
                error=trouble.detail,
            )
        )
    return trouble.saying(_("it could not be updated in full: {error}", error=trouble.detail))

"""Keeps a sent announcement in step with its article, as far as its route asks."""

from shared.core.errors import BadInputError, RemoteError
from shared.core.reasons import Fault
from shared.store.loop_guard import note_retracted
from shared.store.outbox.tables import DeliveryState
from worker.announce.articles import Article
from worker.outbox.attempt import DeliveryAttempt, Locked, Outcome
from worker.outbox.compose import Story, compose
from worker.outbox.messengers import asks_to_wait
from worker.outbox.parcels import story_for_edit, story_of

_NO_MESSAGE_ID = "its message's id is not known"


def follow(turn: DeliveryAttempt) -> None:
    row = turn.claimed
    if row.is_delete_unanswered and turn.route.retract:
        _retract(turn)
        return
    try:
        article = turn.read_article()
        if article and turn.route.sync_edits and turn.end_if_too_fresh(article):
            return
        story = story_of(turn.route, article, turn.reader, turn.terms) if article else None
        edited = story_for_edit(story, row.title, row.words_digest) if story else None
        must_go = (
            article is None
            and turn.route.retract
            and turn.reader.is_surely_hidden(row.post_type, row.post_id)
        )
    except RemoteError as error:
        turn.end_on_site_trouble(error)
        return
    if article and edited:
        _bring_up_to_date(turn, article, edited)
    elif must_go:
        _retract(turn)
    else:
        with turn.ending() as locked:
            _finish(turn, locked, locked.row.reason)


def _bring_up_to_date(turn: DeliveryAttempt, article: Article, story: Story) -> None:
    differs = story.digest != turn.claimed.words_digest
    edits = differs and turn.route.sync_edits
    error = _edit(turn, story) if edits else None
    with turn.ending() as locked:
        row = locked.row
        if edits and _must_wait(turn, locked, error):
            return
        reason = None
        if edits and error is None:
            row.words_digest, differs, turn.outcome = story.digest, False, Outcome.EDITED
        elif differs:
            reason = "outdated: its title or description has changed"
            reason += f", and it could not be edited: {error}" if error else ""
            turn.outcome = Outcome.UNCHANGED if reason == row.reason else Outcome.OUTDATED
        row.is_outdated, row.is_stranded = differs, False
        row.url, row.modified_at = article.url, turn.modified_at
        if not differs:
            row.title = article.title
        _finish(turn, locked, reason)


def _edit(turn: DeliveryAttempt, story: Story) -> BadInputError | RemoteError | None:
    row = turn.claimed
    if row.chat_id is None or row.message_id is None:
        return BadInputError(_NO_MESSAGE_ID)
    try:
        draft = compose(turn.route, story, has_cover=row.has_cover)
        turn.keep_pace()
        with turn.saving() as locked:
            # If the answer is lost and the article is changed back, it still needs an edit.
            locked.row.words_digest = ""
        turn.chat.edit(row.chat_id, row.message_id, draft, has_cover=row.has_cover)
    except (BadInputError, RemoteError) as error:
        return error
    return None


def _retract(turn: DeliveryAttempt) -> None:
    error = _delete(turn)
    with turn.ending() as locked:
        row = locked.row
        if _must_wait(turn, locked, error):
            maybe_done = isinstance(error, RemoteError) and error.maybe_done
            row.is_delete_unanswered = turn.claimed.is_delete_unanswered or maybe_done
            return
        row.is_delete_unanswered = False
        if error is None:
            note_retracted(locked.session, row)
            row.retractions += 1
            row.become(DeliveryState.RETRACTED, locked.now, "its article is no longer public")
            row.is_outdated, row.is_stranded, turn.outcome = False, False, Outcome.RETRACTED
            return
        row.is_outdated, row.is_stranded, row.modified_at = True, True, None
        turn.outcome = Outcome.OUTDATED
        _finish(turn, locked, f"its article is no longer public; delete it by hand: {error}")


def _delete(turn: DeliveryAttempt) -> BadInputError | RemoteError | None:
    row = turn.claimed
    if row.chat_id is None or row.message_id is None:
        return BadInputError(_NO_MESSAGE_ID)
    turn.keep_pace()
    with turn.saving() as locked:
        locked.row.is_delete_unanswered = True
    try:
        turn.chat.delete(row.chat_id, row.message_id)
    except RemoteError as error:
        return error
    return None


def _must_wait(turn: DeliveryAttempt, locked: Locked, error: Exception | None) -> bool:
    """An edit or a delete may be repeated, so a passing failure only delays it."""
    turn.note_message(locked)
    row = locked.row
    if isinstance(error, RemoteError):
        if asks_to_wait(error) or error.fault is Fault.SETUP:
            turn.rest_channel(locked, error)
            row.reason, row.failing_since = str(error), row.failing_since or locked.now
            return True
        # MAX's `success: false` does not say whether it will pass.
        row.rate_limits += error.status == 200
        may_pass = error.status == 200 and (
            row.rate_limits < turn.settings.worker.announce_max_attempts
        )
        if may_pass or error.fault is Fault.PASSING:
            # The bot's earlier trouble may be over, and the next request will tell.
            if locked.channel.needs_setup:
                turn.note_channel_answered(locked)
            turn.back_off(locked, str(error))
            return True
    turn.note_channel_answered(locked)
    return False


def _finish(turn: DeliveryAttempt, locked: Locked, reason: str | None) -> None:
    row = locked.row
    # A change that was noticed during this turn leaves it due.
    due_at = None if row.due_at == turn.claimed.due_at else row.due_at
    changed = reason != row.reason or turn.outcome is not Outcome.UNCHANGED
    row.become(DeliveryState.SENT, locked.now if changed else row.updated_at, reason, due_at=due_at)

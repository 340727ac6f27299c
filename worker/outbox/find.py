"""Settles an uncertain send by finding its message in the MAX channel."""

from shared.core.errors import RemoteError
from shared.core.reasons import Fault
from shared.store.outbox.deliveries import claimed_message_ids
from shared.store.outbox.tables import DeliveryState
from worker.outbox.attempt import DeliveryAttempt, Locked, Outcome
from worker.outbox.messengers import MaxChat, Receipt

_CLOCK_SKEW_SECONDS = 600
_LOOKING_SECONDS = 3600
_NOT_FOUND = "; it is not in the channel"
_UNREADABLE = "; the channel cannot be read: "


def read_back(turn: DeliveryAttempt) -> None:
    """Not finding it proves nothing, since the request may still land. So it stays uncertain."""
    receipt, error = None, None
    try:
        receipt = find_in_channel(turn)
    except RemoteError as refusal:
        error = refusal
    with turn.ending() as locked:
        row, now = locked.row, locked.now
        if not turn.is_untouched(row):
            return
        cause = (row.reason or "").removesuffix(_NOT_FOUND).partition(_UNREADABLE)[0]
        if receipt:
            note_sent(turn, locked, receipt)
        elif error and error.fault in (Fault.PASSING, Fault.SETUP):
            turn.back_off(locked, f"{cause}{_UNREADABLE}{error}")
        elif error:
            row.become(DeliveryState.UNCERTAIN, now, f"{cause}{_UNREADABLE}{error}")
        else:
            if turn.claimed_at >= (row.doubt_until or 0):
                row.doubt_until = None
            row.become(
                DeliveryState.UNCERTAIN, now, cause + _NOT_FOUND, due_at=_next_look(turn, locked)
            )


def find_in_channel(turn: DeliveryAttempt) -> Receipt | None:
    chat, row = turn.chat, turn.claimed
    if not (isinstance(chat, MaxChat) and row.link and row.sent_at):
        return None
    found = list(chat.messages_with_button(row.link, since=row.sent_at - _CLOCK_SKEW_SECONDS))
    with turn.relay.database.reading() as session:
        taken = claimed_message_ids(session, chat.id(), [receipt.message_id for receipt in found])
    return next((receipt for receipt in found if receipt.message_id not in taken), None)


def note_sent(turn: DeliveryAttempt, locked: Locked, receipt: Receipt) -> None:
    row = locked.row
    row.become(DeliveryState.SENT, locked.now)
    row.message_id, row.message_url = receipt.message_id, receipt.url
    row.doubt_until = row.uploaded_cover = None
    turn.outcome = Outcome.SENT


def _next_look(turn: DeliveryAttempt, locked: Locked) -> float | None:
    """Each wait is as long as all before it."""
    row, now = locked.row, locked.now
    age = now - (row.sent_at or 0)
    if row.doubt_until is None and age > _LOOKING_SECONDS:
        return None
    moment = now + max(age, turn.settings.worker.retry_base_seconds)
    return min(moment, row.doubt_until or moment)

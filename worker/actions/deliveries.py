"""What an operator can do to announcements. The commands and the console both come here.

Each action takes any number of ids, passes over those that it does not apply to, and returns the
rows that it changed.
"""

from collections.abc import Callable, Collection
from enum import StrEnum

from shared.store.database import clock
from shared.store.outbox.claims import channel_of, doubt_abandoned_sends, locked_channel
from shared.store.outbox.deliveries import each_announcement, id_pages, locked_announcements
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.engine.relay import Relay
from worker.engine.task_names import DELIVER_TASK


class Resolution(StrEnum):
    SENT = "sent"
    RESEND = "resend"
    DROP = "drop"


RETRIABLE = (DeliveryState.FAILED, DeliveryState.PENDING, DeliveryState.SENT)
RESOLVABLE = (
    DeliveryState.UNCERTAIN,
    DeliveryState.HELD,
    DeliveryState.FAILED,
    DeliveryState.PENDING,
    DeliveryState.ARCHIVE,
)


def ids_in_state(relay: Relay, state: str, route: str | None = None) -> list[int]:
    return [row.id for row in each_announcement(relay.database, state=state, route=route)]


def retry(relay: Relay, ids: Collection[int]) -> list[Delivery]:
    """Make failed and waiting ones due now. A sent one is compared with its article again."""

    def change(row: Delivery, now: float) -> bool:
        if row.state == DeliveryState.SENT and row.sent_at is not None:
            row.due_at = now
        elif row.state in (DeliveryState.FAILED, DeliveryState.PENDING):
            queue(row, now)
        else:
            return False
        return True

    return change_each(relay, ids, change)


def resolve(relay: Relay, ids: Collection[int], verdict: Resolution) -> list[Delivery]:
    """Settle uncertain or held ones, or any others that are unsent."""

    def change(row: Delivery, now: float) -> bool:
        if row.state not in RESOLVABLE:
            return False
        if verdict is Resolution.RESEND:
            queue(row, now)
        elif verdict is Resolution.SENT:
            row.become(DeliveryState.SENT, now, "an operator marked it as sent")
        else:
            row.become(DeliveryState.DROPPED, now, "an operator dropped it")
        return True

    doubt_abandoned_sends(relay.database, relay.settings)
    return change_each(relay, ids, change)


def send_again(relay: Relay, ids: Collection[int]) -> list[Delivery]:
    """Give retracted ones a new message."""

    def change(row: Delivery, now: float) -> bool:
        if row.state != DeliveryState.RETRACTED:
            return False
        row.forget_message()
        queue(row, now)
        return True

    return change_each(relay, ids, change)


def queue(row: Delivery, now: float) -> None:
    """A person asks for it, so it waits for no delay and no flood holds it."""
    row.become(DeliveryState.PENDING, now, due_at=now)
    row.new_at = row.cover_refusal = row.uploaded_cover = row.warning = None


def change_each(
    relay: Relay, ids: Collection[int], change: Callable[[Delivery, float], bool]
) -> list[Delivery]:
    changed = []
    for page in id_pages(ids):
        with relay.database.transaction() as session:
            (rows, feeds), now = locked_announcements(session, page), clock(session)
            for row in rows:
                was_held = row.state == DeliveryState.HELD
                if change(row, now):
                    changed.append(row)
                    feeds[row.route].retry_at = 0
                    if was_held:
                        feeds[row.route].flood_settled_at = now
    for key in {channel_of(row) for row in changed if row.due_at is not None}:
        with relay.database.transaction() as session:
            locked_channel(session, key).retry_at = 0
        relay.enqueue(DELIVER_TASK, key)
    return changed

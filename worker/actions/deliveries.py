"""What an operator can do to announcements. The commands and the console both come here.

Each action takes any number of ids, passes over those that it does not apply to, and returns the
rows that it changed.
"""

from collections.abc import Collection
from enum import StrEnum

from shared.store.outbox.claims import make_abandoned_uncertain
from shared.store.outbox.deliveries import each_delivery
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.engine.relay import Relay
from worker.outbox.changes import change_each, queue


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
    return [row.id for row in each_delivery(relay.database, state=state, route=route)]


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


def resolve(relay: Relay, ids: Collection[int], resolution: Resolution) -> list[Delivery]:
    """Settle uncertain or held ones, or any others that are unsent."""

    def change(row: Delivery, now: float) -> bool:
        if row.state not in RESOLVABLE:
            return False
        if resolution is Resolution.RESEND:
            queue(row, now)
        elif resolution is Resolution.SENT:
            row.note_sent(now, reason="an operator marked it as sent")
        else:
            row.become(DeliveryState.DROPPED, now, "an operator dropped it")
        return True

    make_abandoned_uncertain(relay.database, relay.settings)
    return change_each(relay, ids, change)


def send_again(relay: Relay, ids: Collection[int]) -> list[Delivery]:
    """Give retracted ones a new message."""

    def change(row: Delivery, now: float) -> bool:
        if row.state != DeliveryState.RETRACTED:
            return False
        row.start_generation()
        queue(row, now)
        return True

    return change_each(relay, ids, change)

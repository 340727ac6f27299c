"""Changes deliveries because a person has asked, and wakes their channels."""

from collections.abc import Callable, Collection

from shared.store.database import clock
from shared.store.outbox.claims import locked_channel
from shared.store.outbox.deliveries import id_pages, locked_deliveries
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.engine.relay import Relay
from worker.engine.task_names import DELIVER_TASK


def queue(row: Delivery, now: float) -> None:
    """A person asks for it, so it waits for no delay and no flood holds it."""
    row.become(DeliveryState.PENDING, now, due_at=now)
    row.new_at = row.cover_refusal = row.saved = row.warning = None


def change_each(
    relay: Relay, ids: Collection[int], change: Callable[[Delivery, float], bool]
) -> list[Delivery]:
    changed = []
    for page in id_pages(ids):
        with relay.database.transaction() as session:
            (rows, feeds), now = locked_deliveries(session, page), clock(session)
            for row in rows:
                was_held = row.state == DeliveryState.HELD
                if change(row, now):
                    changed.append(row)
                    feeds[row.route].retry_at = 0
                    if was_held:
                        feeds[row.route].flood_settled_at = now
    for key in {row.channel for row in changed if row.due_at is not None}:
        with relay.database.transaction() as session:
            locked_channel(session, key).retry_at = 0
        relay.enqueue(DELIVER_TASK, key)
    return changed

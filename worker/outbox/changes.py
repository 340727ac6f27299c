"""Changes deliveries because a person has asked, and wakes their channels."""

from collections.abc import Callable, Collection

from shared.store.database import clock
from shared.store.health.actions import record_action
from shared.store.health.causes import end_idle_failures
from shared.store.outbox.claims import locked_channel
from shared.store.outbox.deliveries import id_pages, locked_deliveries
from shared.store.outbox.floods import OLD_SECONDS
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.engine.relay import Relay
from worker.engine.task_names import DELIVER_TASK


def queue(row: Delivery, now: float) -> None:
    """A person asks for it, so it waits for no delay and no flood holds it."""
    row.become(DeliveryState.PENDING, now, due_at=now)
    row.new_at = row.saved = None
    row.is_routine = False
    # What is sent of a crosspost was laid out around these.
    if not row.shown:
        row.refusals = row.warning = None


def change_each(
    relay: Relay,
    ids: Collection[int],
    change: Callable[[Delivery, float], bool],
    action: str | None,
) -> list[Delivery]:
    """`action` names it in the item's history, if it is a deed of its own."""
    changed: list[Delivery] = []
    for page in id_pages(ids):
        with relay.database.transaction() as session:
            (rows, feeds), now = locked_deliveries(session, page), clock(session)
            earlier = len(changed)
            for row in rows:
                was_held = row.state == DeliveryState.HELD and not row.is_retraction_held
                if change(row, now):
                    changed.append(row)
                    feeds[row.route].retry_at = 0
                    if was_held:
                        feeds[row.route].flood_settled_at = now
                    is_old = row.published_at < row.created_at - OLD_SECONDS
                    if was_held and is_old and row.state == DeliveryState.PENDING:
                        feeds[row.route].import_released_at = now
            if action:
                record_action(session, action, relay.user, changed[earlier:])
    if any(row.due_at is None for row in changed):
        end_idle_failures(relay.database, relay.settings)
    for key in {row.channel for row in changed if row.due_at is not None}:
        with relay.database.transaction() as session:
            locked_channel(session, key).retry_at = 0
        relay.enqueue(DELIVER_TASK, key)
    return changed

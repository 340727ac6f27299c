"""What an operator can do to announcements. The commands and the console both come here.

Each action takes any number of ids, passes over those that it does not apply to, and returns the
rows that it changed.
"""

from collections.abc import Callable, Collection
from enum import StrEnum

from shared.store.announce_tables import Announcement, State
from shared.store.announcements import each_announcement, id_pages, locked_announcements
from shared.store.channels import channel_of, doubt_abandoned_sends, locked_channel
from shared.store.database import clock
from worker.relay import DELIVER_TASK, Relay


class Verdict(StrEnum):
    SENT = "sent"
    RESEND = "resend"
    DROP = "drop"


RETRIABLE = (State.FAILED, State.PENDING, State.SENT)
RESOLVABLE = (State.UNCERTAIN, State.HELD, State.FAILED, State.PENDING, State.ARCHIVE)


def ids_in_state(relay: Relay, state: str, route: str | None = None) -> list[int]:
    return [row.id for row in each_announcement(relay.database, state=state, route=route)]


def retry(relay: Relay, ids: Collection[int]) -> list[Announcement]:
    """Make failed and waiting ones due now. A sent one is compared with its article again."""

    def change(row: Announcement, now: float) -> bool:
        if row.state == State.SENT and row.sent_at is not None:
            row.due_at = now
        elif row.state in (State.FAILED, State.PENDING):
            queue(row, now)
        else:
            return False
        return True

    return change_each(relay, ids, change)


def resolve(relay: Relay, ids: Collection[int], verdict: Verdict) -> list[Announcement]:
    """Settle uncertain or held ones, or any others that are unsent."""

    def change(row: Announcement, now: float) -> bool:
        if row.state not in RESOLVABLE:
            return False
        if verdict is Verdict.RESEND:
            queue(row, now)
        elif verdict is Verdict.SENT:
            row.become(State.SENT, now, "an operator marked it as sent")
        else:
            row.become(State.DROPPED, now, "an operator dropped it")
        return True

    doubt_abandoned_sends(relay.database, relay.settings)
    return change_each(relay, ids, change)


def send_again(relay: Relay, ids: Collection[int]) -> list[Announcement]:
    """Give retracted ones a new message."""

    def change(row: Announcement, now: float) -> bool:
        if row.state != State.RETRACTED:
            return False
        row.forget_message()
        queue(row, now)
        return True

    return change_each(relay, ids, change)


def queue(row: Announcement, now: float) -> None:
    """A person asks for it, so it waits for no delay and no flood holds it."""
    row.become(State.PENDING, now, due_at=now)
    row.new_at = row.cover_refusal = row.uploaded_cover = row.warning = None


def change_each(
    relay: Relay, ids: Collection[int], change: Callable[[Announcement, float], bool]
) -> list[Announcement]:
    changed = []
    for page in id_pages(ids):
        with relay.database.transaction() as session:
            (rows, feeds), now = locked_announcements(session, page), clock(session)
            for row in rows:
                was_held = row.state == State.HELD
                if change(row, now):
                    changed.append(row)
                    feeds[row.route].retry_at = 0
                    if was_held:
                        feeds[row.route].flood_settled_at = now
    for key in {channel_of(row) for row in changed if row.due_at is not None}:
        with relay.database.transaction() as session:
            locked_channel(session, key).retry_at = 0
        relay.ring(DELIVER_TASK, key)
    return changed

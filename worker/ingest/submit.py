"""Stores the updates that `submit` is given."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from shared.core.errors import BadInputError
from shared.store.database import Session
from shared.store.inbox.parts import Stored
from shared.store.mirror.claims import Snapshot, snapshots
from shared.store.mirror.tables import Publication
from shared.store.outbox.crossposts import messages_in, parts_of
from shared.store.outbox.tables import Delivery
from shared.telegram.to_document.filters import Verbatim
from worker.engine.relay import Relay
from worker.ingest.update_files import Entry
from worker.ingest.updates import store_update


@dataclass
class Submission:
    ids: set[int] = field(default_factory=set)
    crossposts: dict[int, Delivery] = field(default_factory=dict)
    """Those that it has changed, by id."""
    known_crossposts: set[int] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)
    ignored: int = 0
    would_change: list[Snapshot] = field(default_factory=list)
    """Filled in a dry run only."""
    would_skip: dict[int, str | None] = field(default_factory=dict)
    """The same: why each crosspost's filter leaves it out, if it does."""


def submit_entries(relay: Relay, entries: Iterable[Entry]) -> Submission:
    submission = Submission()
    database = relay.database
    if database.dry_run:
        # One transaction, so that an edit sees its original before both are rolled back.
        with database.transaction() as session:
            stored = list(_store(relay, session, entries, submission))
            rows = dict.fromkeys(item.row for item in stored if item.changed)
            changed = [row for row in rows if isinstance(row, Publication)]
            submission.would_change = snapshots(session, changed)
            routes = {route.key: route for route in relay.settings.crosspost}
            for row in submission.crossposts.values():
                words = Verbatim(messages_in(parts_of(session, row)), routes[row.route])
                submission.would_skip[row.id] = words.reason_to_skip()
        return submission
    # One at a time: a transaction that locked several chats or rows could deadlock with a worker.
    for entry in entries:
        with database.transaction() as session:
            list(_store(relay, session, [entry], submission))
    return submission


def _store(
    relay: Relay, session: Session, entries: Iterable[Entry], submission: Submission
) -> Iterator[Stored]:
    for place, update in entries:
        try:
            if isinstance(update, BadInputError):
                raise update
            stored = store_update(session, relay.settings, update)
            submission.ignored += not stored
            for item in stored:
                if isinstance(item.row, Publication):
                    submission.ids.add(item.row.id)
                elif item.changed:
                    submission.crossposts[item.row.id] = item.row
                else:
                    submission.known_crossposts.add(item.row.id)
                yield item
        except BadInputError as error:
            submission.errors.append(f"{place}: {error}")

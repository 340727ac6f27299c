"""Asks for the posts of one import to be moved to the trash."""

from itertools import islice

from shared.store.mirror.claims import Selection
from shared.store.mirror.imports import NOT_ON_SITE
from shared.store.mirror.publications import each_publication
from shared.store.mirror.tables import Publication, RequestedAction
from worker.engine.relay import Relay
from worker.mirror.backlog import Work

_ROWS_PER_TRANSACTION = 200


def ask_to_undo(relay: Relay, import_id: int) -> Work:
    """Whoever publishes next does the rest, and spares what a person has edited."""
    work = Work()
    rows = each_publication(relay.database, Selection(import_id=import_id))
    while ids := [row.id for row in islice(rows, _ROWS_PER_TRANSACTION)]:
        work.make_due(relay, ids, _ask_for_undo)
    return work


def _ask_for_undo(row: Publication) -> bool:
    if can_be_undone := row.requested != RequestedAction.RETIRE and row.state not in NOT_ON_SITE:
        row.requested = RequestedAction.UNDO
    return can_be_undone

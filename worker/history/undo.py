"""Asks for the posts of one import to be moved to the trash."""

from collections import Counter
from itertools import islice

from shared.store.mirror.claims import Selection
from shared.store.mirror.imports import NOT_ON_SITE
from shared.store.mirror.publications import each_publication
from shared.store.mirror.tables import Publication, RequestedAction
from worker.engine.relay import Relay
from worker.mirror.backlog import Work
from worker.mirror.lost_routes import end_pauses, why_out_of_reach

_ROWS_PER_TRANSACTION = 200


def ask_to_undo(relay: Relay, import_id: int) -> tuple[Work, Counter[str]]:
    """Whoever publishes next does the rest, and spares what a person has edited.

    Also counts the posts that are out of reach, by the reason.
    """
    work, out_of_reach = Work(), Counter[str]()
    rows = each_publication(relay.database, Selection(import_id=import_id))
    while page := list(islice(rows, _ROWS_PER_TRANSACTION)):
        reasons = {row: why_out_of_reach(relay.settings, row.site) for row in page}
        out_of_reach.update(why for row, why in reasons.items() if why and _can_be_undone(row))
        within_reach = [row for row, why in reasons.items() if not why]
        work.make_due(relay, [row.id for row in within_reach], _ask_for_undo)
        end_pauses(relay, within_reach)
    return work, out_of_reach


def _can_be_undone(row: Publication) -> bool:
    return row.requested != RequestedAction.RETIRE and row.state not in NOT_ON_SITE


def _ask_for_undo(row: Publication) -> bool:
    if can_be_undone := _can_be_undone(row):
        row.requested = RequestedAction.UNDO
    return can_be_undone

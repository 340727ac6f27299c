"""What an operator can do to publications. The commands and the console both come here."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import structlog

from shared.core.errors import BadInputError, DatabaseError, DatabaseUnavailableError
from shared.store.database import Session
from shared.store.inbox.chat_names import accept
from shared.store.mirror.publications import drop_publication, locked_publications, stop_resting
from shared.store.mirror.tables import WITHDRAWALS, Publication, PublicationState, RequestedAction
from worker.engine.relay import Relay
from worker.engine.task_names import PUBLISH_TASK
from worker.ingest.updates import store_update

log = structlog.get_logger()


def retry(relay: Relay, ids: Collection[int], *, accept_held: bool = True) -> list[Publication]:
    """Make publications due now, with another chance for files that could not be had.

    Returns those that exist. An update that is understood at last gives its new publications.
    """
    retried: list[Publication] = []
    for publication_id in ids:
        with _unless_refused(publication_id), relay.database.transaction() as session:
            rows, now = locked_publications(session, [publication_id])
            for row in rows:
                if row.unread_update is not None:
                    retried += _read_again(relay, session, row)
                    continue
                if row.state == PublicationState.HELD and not accept_held:
                    continue
                accept(row)
                row.make_due(now)
                row.failures, row.missing_files, row.file_failures = 0, {}, {}
                retried.append(row)
    _wake(relay, retried)
    return retried


@contextmanager
def _unless_refused(publication_id: int) -> Iterator[None]:
    """An update that the database refuses again stays failed, and does not stop the others."""
    try:
        yield
    except DatabaseUnavailableError:
        raise
    except DatabaseError as error:
        log.error("telegram.not_understood", item=f"p{publication_id}", reason=str(error))


def retire(relay: Relay, ids: Collection[int]) -> list[Publication]:
    """Have the posts moved to the trash. No edit or import brings them back."""
    with relay.database.transaction() as session:
        rows, now = locked_publications(session, ids)
        for row in rows:
            row.requested = RequestedAction.RETIRE
            if row.unread_update is None:
                row.make_due(now)
            else:
                row.state = PublicationState.RETIRED
    _wake(relay, rows)
    return rows


def has_conflict(row: Publication) -> bool:
    return (
        bool(row.conflicts)
        and row.requested not in WITHDRAWALS
        and row.state != PublicationState.HELD
    )


def resolve(relay: Relay, ids: Collection[int], choice: RequestedAction) -> list[Publication]:
    """Say whose change stands where the author's and an editor's collide."""
    with relay.database.transaction() as session:
        locked, now = locked_publications(session, ids)
        rows = list(filter(has_conflict, locked))
        for row in rows:
            row.requested = choice
            row.make_due(now)
    _wake(relay, rows)
    return rows


def _read_again(relay: Relay, session: Session, row: Publication) -> list[Publication]:
    try:
        stored = store_update(session, relay.settings, row.unread_update, first_route=row.route)
        if not stored:
            raise BadInputError("its chat has no [[mirror]] route")
    except BadInputError as error:
        row.set_reason(error)
        return [row]
    drop_publication(session, row)
    return [item.publication for item in stored]


def _wake(relay: Relay, rows: Collection[Publication]) -> None:
    sites = {row.site for row in rows}
    stop_resting(relay.database, sites)
    for site in sites:
        relay.enqueue(PUBLISH_TASK, site)

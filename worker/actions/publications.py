"""What an operator can do to publications. The commands and the console both come here."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import structlog

from shared.core.errors import BadInputError, DatabaseError, DatabaseUnavailableError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.database import Session
from shared.store.health.actions import record_action
from shared.store.inbox.chat_names import accept
from shared.store.inbox.deletions import bring_back_post, settle_post
from shared.store.inbox.tables import Deletion
from shared.store.mirror.publications import drop_publication, locked_publications, stop_resting
from shared.store.mirror.tables import WITHDRAWALS, Publication, PublicationState, RequestedAction
from shared.store.outbox.tables import Delivery
from shared.store.outbox.withdrawn import announcements_of, crossposts_of
from worker.engine.relay import Relay
from worker.engine.task_names import PUBLISH_TASK
from worker.ingest.updates import store_update
from worker.mirror.lost_routes import end_pauses, has_route, may_have_post, why_out_of_reach

log = structlog.get_logger()

_WITHOUT_POST = (ReasonCode.POST_LOST, ReasonCode.POST_DELETED, ReasonCode.POST_DOUBTFUL)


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
                    retried += (read := _read_again(relay, session, row))
                    record_action(
                        session, "retry", relay.user, (r for r in read if r.site == row.site)
                    )
                    continue
                is_lost = row.reason_code in _WITHOUT_POST
                if (is_lost or row.state == PublicationState.HELD) and not accept_held:
                    continue
                if is_lost and row.requested not in WITHDRAWALS and not row.is_outdated:
                    row.requested, row.is_archive = RequestedAction.RESTORE, True
                action = "accept" if row.state == PublicationState.HELD else "retry"
                record_action(session, action, relay.user, [row])
                bring_back_post(session, row)
                accept(row)
                if row.state == PublicationState.SKIPPED and row.requested is None:
                    row.requested, row.is_unseen_edit = RequestedAction.PUBLISH, False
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
        locked, now = locked_publications(session, ids)
        rows = [row for row in locked if not why_not_retire(relay, row)]
        for row in rows:
            row.requested = RequestedAction.RETIRE
            if row.unread_update is not None:
                row.state = PublicationState.RETIRED
            elif has_route(relay.settings, row) or may_have_post(row):
                row.make_due(now)
            else:
                _drop(row, now)
        record_action(session, "retire", relay.user, rows)
    end_pauses(relay, [row for row in rows if row.due_at is not None])
    _wake(relay, rows)
    return rows


def is_deletion_held(row: Publication) -> bool:
    return row.state == PublicationState.HELD and row.reason_code == ReasonCode.DELETION_HELD


def settle_deletions(relay: Relay, ids: Collection[int], *, follow: bool) -> list[Publication]:
    """Of posts that are held because their messages are gone."""
    with relay.database.transaction() as session:
        locked, now = locked_publications(session, ids)
        rows = list(filter(is_deletion_held, locked))
        for row in rows:
            settle_post(session, row, Deletion.GONE if follow else Deletion.KEPT, now)
        record_action(session, "follow" if follow else "keep", relay.user, rows)
    _wake(relay, rows)
    return rows


def left_by_retiring(
    relay: Relay, rows: Collection[Publication]
) -> tuple[list[Delivery], list[Delivery]]:
    """The posts' announcements: those that stay in their channels, and those that are retracted."""
    with relay.database.reading() as session:
        found = announcements_of(session, relay.settings, rows)
    retracting = {route.key for route in relay.settings.announce if route.retract}
    going = [row for row in found if row.route in retracting and not row.is_detached]
    return [row for row in found if row not in going], going


def crossposts_left(relay: Relay, rows: Collection[Publication]) -> list[Delivery]:
    """They copy the Telegram post, which retiring leaves as it is."""
    with relay.database.reading() as session:
        return crossposts_of(session, rows)


def why_not_retire(relay: Relay, row: Publication) -> str | None:
    return why_out_of_reach(relay.settings, row.site) if may_have_post(row) else None


def drop(relay: Relay, ids: Collection[int]) -> list[Publication]:
    """Give up what waits on routes that have left the settings. Posts stay as they are."""
    with relay.database.transaction() as session:
        locked, now = locked_publications(session, ids)
        rows = [row for row in locked if not has_route(relay.settings, row)]
        for row in rows:
            _drop(row, now)
        record_action(session, "drop", relay.user, rows)
    return rows


def _drop(row: Publication, now: float) -> None:
    row.clear_failures()
    row.revision += 1
    row.due_at, row.conflicts, row.updated_at = None, None, now
    if row.post_id is None:
        row.state, row.requested = PublicationState.RETIRED, RequestedAction.RETIRE
        row.reason = _("an operator dropped it")
    elif row.state in (PublicationState.FAILED, PublicationState.HELD):
        row.state = row.progress


def has_conflict(row: Publication) -> bool:
    return (
        (bool(row.conflicts) or row.reason_code == ReasonCode.POST_DOUBTFUL)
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
        record_action(session, choice, relay.user, rows)
    _wake(relay, rows)
    return rows


def _read_again(relay: Relay, session: Session, row: Publication) -> list[Publication]:
    try:
        stored = store_update(session, relay.settings, row.unread_update, first_route=row.route)
        if not stored:
            raise BadInputError(_("no route takes its posts"))
    except BadInputError as error:
        row.set_reason(error)
        return [row]
    drop_publication(session, row)
    # The sweep finds its crossposts.
    return [item.row for item in stored if isinstance(item.row, Publication)]


def _wake(relay: Relay, rows: Collection[Publication]) -> None:
    sites = {row.site for row in rows}
    stop_resting(relay.database, sites)
    for site in sites:
        relay.enqueue(PUBLISH_TASK, site)

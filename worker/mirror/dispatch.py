"""Hands due publications to a worker's threads."""

import time
from collections.abc import Sequence

import structlog

from shared.store.inbox.chat_names import accept_routed
from shared.store.mirror.claims import (
    ALBUMS,
    EVERYTHING,
    Selection,
    claim_due,
    due_albums,
    has_work,
    sites_with_work,
)
from shared.store.mirror.tables import Publication
from worker.engine.relay import Relay
from worker.engine.task_names import PUBLISH_TASK
from worker.mirror.drain import await_results
from worker.mirror.publish import publish

log = structlog.get_logger()


def publish_next(relay: Relay, site: str) -> None:
    """Do one claim's work, then queue again behind the other sites."""
    if site not in relay.settings.sites:
        return
    with relay.lanes.thread_for(PUBLISH_TASK, site) as granted:
        claim = claim_due(relay.database, relay.settings, site) if granted else None
        if claim is None:
            return
        if claim.room_for_more:
            relay.enqueue(PUBLISH_TASK, site)
        publish(relay, claim)
    if has_work(relay.database, site):
        relay.enqueue(PUBLISH_TASK, site)


def sweep(relay: Relay, selection: Selection = EVERYTHING) -> None:
    accept_routed(relay.database, relay.settings)
    for site in sites_with_work(relay.database, selection):
        relay.enqueue(PUBLISH_TASK, site)


def flush_albums(relay: Relay, *, dry_run: bool) -> None:
    if not dry_run:
        sweep(relay, ALBUMS)
        return
    for album in due_albums(relay.database):
        log.info("wordpress.would_flush", item=f"p{album.row.id}", parts=len(album.parts))


def await_other_workers(relay: Relay, rows: Sequence[Publication]) -> None:
    """For a task sent by name: report `wordpress.deferred` if another worker keeps its item."""
    if held := [row.id for row in rows if row.lease_until > time.time()]:
        await_results(relay, Selection(ids=held))

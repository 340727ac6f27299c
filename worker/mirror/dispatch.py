"""Gives due publications to the runner, for a worker or for a command."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import structlog

from shared.store.inbox.chat_names import accept_routed
from shared.store.mirror.claims import (
    ALBUMS,
    EVERYTHING,
    Locked,
    Selection,
    claim_due,
    due_albums,
    has_work,
    sites_with_work,
)
from shared.store.mirror.publications import (
    each_publication,
    end_item_backoff,
    retry_routed,
    stop_resting,
)
from shared.store.mirror.tables import Publication, PublicationState
from worker.engine.relay import Relay
from worker.engine.runner import Claim, Claimed, Later, run_here, run_next
from worker.engine.site_names import follow_latecomers
from worker.engine.task_names import PUBLISH_TASK
from worker.mirror.probe import claim_probe, probe
from worker.mirror.publish import publish
from worker.mirror.respelling import follow_mirror_routes

log = structlog.get_logger()

_IDS_PER_QUERY = 1000
_LOCKED_SECONDS = 0.25


def publish_next(relay: Relay, site: str) -> None:
    if site in relay.settings.sites:
        claim = partial(claim_site, relay, site, EVERYTHING)
        run_next(relay, PUBLISH_TASK, site, claim, has_work=partial(has_work, relay.database, site))
    else:
        follow_latecomers(relay, site)


def sweep(relay: Relay) -> None:
    follow_mirror_routes(relay)
    accept_routed(relay.database, relay.settings)
    retry_routed(relay.database, relay.settings)
    relay.wake_all(PUBLISH_TASK, sites_with_work(relay.database))


def flush_albums(relay: Relay, dry_run: bool = False) -> None:
    if not dry_run:
        relay.wake(PUBLISH_TASK, sites_with_work(relay.database, ALBUMS), first=True)
        return
    for album in due_albums(relay.database):
        log.info("wordpress.would_flush", item=f"p{album.row.id}", parts=len(album.parts))


def site_claims(relay: Relay, selection: Selection) -> list[Claim[object]]:
    sites = sites_with_work(relay.database, selection)
    return [partial(claim_site, relay, s, selection) for s in sites if s in relay.settings.sites]


def claim_site(relay: Relay, site: str, selection: Selection) -> Claimed[object] | Later | None:
    follow_mirror_routes(relay, site)
    # In turns, or under a stream of newer posts an old video's would never come.
    oldest_first = site in relay.passed_over
    batch = claim_due(relay.database, relay.settings, site, selection, oldest_first)
    if isinstance(batch, Locked):
        return Later(_LOCKED_SECONDS)
    if batch:
        (relay.passed_over.add if batch.passed_over else relay.passed_over.discard)(site)
        return Claimed(partial(publish, relay, batch), batch.room_for_more)
    return Claimed(partial(probe, relay, site)) if claim_probe(relay, site) else None


def publish_now(relay: Relay, ids: Collection[int]) -> list[Publication]:
    """Give these publications a try whatever their backoff, and return them as they are then."""
    end_backoff(relay, ids)
    rows = []
    for selection in selections(ids):
        rows += _settle(relay, selection, partial(site_claims, relay, selection))
    return rows


def await_other_workers(relay: Relay, rows: Sequence[Publication]) -> None:
    """For a task sent by name: report `wordpress.deferred` if another worker keeps its item."""
    if held := [row.id for row in rows if row.lease_until > time.time()]:
        _settle(relay, Selection(ids=held), find_claims=list)


def _settle(
    relay: Relay, selection: Selection, find_claims: Callable[[], list[Claim[object]]]
) -> list[Publication]:
    """Also waits a little for the publications that other workers have, or are about to take."""
    rows: list[Publication] = []

    def is_settled(waited: float) -> bool:
        rows[:] = each_publication(relay.database, selection)
        awaited = (row.lease_token or not row.failures for row in filter(is_unfinished, rows))
        return waited >= relay.settings.worker.publication_wait_seconds or not any(awaited)

    run_here(relay, find_claims, is_settled=is_settled)
    for row in filter(is_unfinished, rows):
        if row.lease_token:
            log.info("wordpress.deferred", item=f"p{row.id}", site=row.site, key=row.key)
    return rows


def end_backoff(relay: Relay, ids: Collection[int]) -> None:
    """Of these publications, and of their sites."""
    sites = {
        site
        for selection in selections(ids)
        for site in end_item_backoff(relay.database, selection)
    }
    stop_resting(relay.database, sites)


def selections(ids: Collection[int]) -> Iterator[Selection]:
    ordered = sorted(set(ids))
    for start in range(0, len(ordered), _IDS_PER_QUERY):
        yield Selection(ids=ordered[start : start + _IDS_PER_QUERY])


def is_unfinished(row: Publication) -> bool:
    """It has work waiting, other than an album's quiet time or a recheck."""
    if row.due_at is None or row.state == PublicationState.FAILED:
        return False
    is_quiet_time = row.is_album and row.due_at > time.time()
    return row.failures > 0 or not (is_quiet_time or row.due_at == row.recheck_at)

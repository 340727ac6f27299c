"""Publishes in the calling process, for the commands that need no broker."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

import structlog

from shared.store.mirror.claims import PublicationBatch, Selection, claim_due, sites_with_work
from shared.store.mirror.publications import each_publication, hurry, stop_resting
from shared.store.mirror.tables import Publication, PublicationState
from worker.engine.relay import Relay
from worker.mirror.job import Job
from worker.mirror.publish import publish

log = structlog.get_logger()

_IDS_PER_QUERY = 1000
_WAIT_STEP_SECONDS = 0.1
_CLAIM_AGAIN_SECONDS = 1


def drain(
    relay: Relay,
    selection: Selection,
    on_progress: Callable[[Sequence[Job]], None] = lambda jobs: None,
) -> list[int]:
    """Publish until nothing more can be claimed, and return the ids that were worked on.

    Ctrl-C lets the attempts that are under way finish.
    """
    threads = relay.settings.worker.concurrency
    worked_on: list[int] = []
    running: set[Future[list[Job]]] = set()
    sites: deque[str] = deque()
    with ThreadPoolExecutor(threads) as pool:
        while True:
            if not running:
                due = sites_with_work(relay.database, selection)
                sites = deque(site for site in due if site in relay.settings.sites)
            for claim in islice(_claims(relay, selection, sites), threads - len(running)):
                worked_on.extend(item.row.id for item in claim.items)
                running.add(pool.submit(publish, relay, claim))
            if not running:
                return worked_on
            # Also wakes by itself: another process may have given up its share of a site.
            done, running = wait(running, _CLAIM_AGAIN_SECONDS, FIRST_COMPLETED)
            for future in done:
                on_progress(future.result())


def _claims(relay: Relay, selection: Selection, sites: deque[str]) -> Iterator[PublicationBatch]:
    """All that can be claimed now, from each site in turn."""
    exhausted: set[str] = set()
    while len(exhausted) < len(sites):
        sites.rotate()
        if (site := sites[0]) in exhausted:
            continue
        claim = claim_due(relay.database, relay.settings, site, selection)
        if claim is None or not claim.room_for_more:
            exhausted.add(site)
        if claim:
            yield claim


def publish_now(relay: Relay, ids: Collection[int]) -> list[Publication]:
    """Give these publications a try whatever their backoff, and return them as they are then."""
    ordered = sorted(ids)
    chunks = [
        Selection(ids=ordered[start : start + _IDS_PER_QUERY])
        for start in range(0, len(ordered), _IDS_PER_QUERY)
    ]
    sites = {site for chunk in chunks for site in hurry(relay.database, chunk)}
    stop_resting(relay.database, sites)
    return [row for chunk in chunks for row in publish_selection(relay, chunk)]


def publish_selection(relay: Relay, selection: Selection) -> list[Publication]:
    drain(relay, selection)
    return await_results(relay, selection, meanwhile=lambda: drain(relay, selection))


def await_results(
    relay: Relay, selection: Selection, meanwhile: Callable[[], object] = lambda: None
) -> list[Publication]:
    """Wait a little for the publications that other workers have, or are about to take."""
    deadline = time.monotonic() + relay.settings.worker.publication_wait_seconds
    while True:
        rows = list(each_publication(relay.database, selection))
        others = [row for row in rows if is_unfinished(row) and row.lease_token]
        untried = [row for row in rows if is_unfinished(row) and not row.failures]
        if not (others or untried) or time.monotonic() >= deadline:
            break
        time.sleep(_WAIT_STEP_SECONDS)
        meanwhile()
    for row in others:
        log.info("wordpress.deferred", item=f"p{row.id}", site=row.site, key=row.key)
    return rows


def is_unfinished(row: Publication) -> bool:
    """It has work waiting, other than an album's quiet time or a recheck."""
    if row.due_at is None or row.state == PublicationState.FAILED:
        return False
    is_quiet_time = row.is_album and row.due_at > time.time()
    return row.failures > 0 or not (is_quiet_time or row.due_at == row.recheck_at)

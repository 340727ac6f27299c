"""Publishes in the calling process, for the commands that need no broker."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

import structlog

from shared.store.claims import Selection, claim_due, sites_with_work
from shared.store.mirror_tables import Publication, State
from shared.store.publications import each_publication, hurry, stop_resting
from worker.mirror.job import Job
from worker.mirror.publishing import publish
from worker.relay import Relay

log = structlog.get_logger()

_IDS_PER_QUERY = 1000
_WAIT_STEP_SECONDS = 0.1


def drain(
    relay: Relay,
    selection: Selection,
    on_progress: Callable[[Sequence[Job]], None] = lambda jobs: None,
) -> list[int]:
    """Publish until nothing more can be claimed, and return the ids that were worked on.

    Ctrl-C lets the attempts that are under way finish.
    """
    settings = relay.settings
    worked_on: list[int] = []
    stop, reopened = threading.Event(), threading.Event()

    def work(site: str) -> None:
        while not stop.is_set() and (claim := claim_due(relay.database, settings, site, selection)):
            jobs = publish(relay, claim)
            worked_on.extend(item.row.id for item in claim.items)
            on_progress(jobs)
            # A probe that succeeded has opened the site to the threads that found it closed.
            if claim.is_probe and any(job.outcome for job in jobs):
                reopened.set()
                return

    reopened.set()
    with ThreadPoolExecutor(settings.worker.concurrency) as pool:
        try:
            while reopened.is_set():
                reopened.clear()
                sites = [
                    s for s in sites_with_work(relay.database, selection) if s in settings.sites
                ]
                turns = max((settings.sites[site].max_requests for site in sites), default=0)
                for future in [pool.submit(work, site) for _ in range(turns) for site in sites]:
                    future.result()
        finally:
            stop.set()
    return worked_on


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
    if row.due_at is None or row.state == State.FAILED:
        return False
    is_quiet_time = row.is_album and row.due_at > time.time()
    return row.failures > 0 or not (is_quiet_time or row.due_at == row.recheck_at)

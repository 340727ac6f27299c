"""Backs off from a failing site, and sizes batches to what it can take."""

from collections.abc import Collection

from shared.backoff import backoff_seconds
from shared.errors import Fault, RemoteError
from shared.store.mirror_tables import FULL_LOAD, SiteState
from worker.mirror.attempt import Attempt, is_site_trouble
from worker.mirror.job import Job

# In units of retry_base_seconds: by default a probe a minute, and a try at a batch every five.
_LONGEST_REST = 12
_BATCH_PAUSE = 60
_SLOW_SHARE_OF_TIMEOUT = 0.25


def is_suspect(job: Job, site: SiteState) -> bool:
    """It fails while others succeed, so its failure says nothing about the site."""
    since = job.row.failing_since
    if since is None or (isinstance(job.error, RemoteError) and _is_away(job.error)):
        return False
    return (site.last_success_at or 0) > since


def update_site(attempt: Attempt, site: SiteState, suspects: Collection[Job], now: float) -> None:
    base = attempt.settings.worker.retry_base_seconds
    troubles = {
        job: job.error
        for job in attempt.jobs
        if isinstance(job.error, RemoteError) and is_site_trouble(job.error)
    }
    for error in troubles.values():
        site.not_before = max(site.not_before, now + (error.retry_after or 0))
    blamed = [error for job, error in troubles.items() if job not in suspects]
    if any(job.outcome and (job.notes.wrote or job.post) for job in attempt.jobs):
        site.last_success_at = now
        site.failures, site.failing_since, site.problem, site.retry_at = 0, None, None, 0
        site.needs_setup = False
    elif blamed:
        site.problem, site.needs_setup = str(blamed[0]), blamed[0].fault is Fault.SETUP
        site.failing_since = site.failing_since or now
        # Workers that fail together count once.
        if site.retry_at <= attempt.claim.claimed_at:
            site.failures += 1
            site.retry_at = now + backoff_seconds(site.failures, base, base * _LONGEST_REST)
    _size_batches(attempt, site, now)


def _is_away(error: RemoteError) -> bool:
    """No one item can cause these."""
    return error.status in (401, 429, 503) or (error.status is None and not error.maybe_done)


def _size_batches(attempt: Attempt, site: SiteState, now: float) -> None:
    worker = attempt.settings.worker
    slowest = max(attempt.batch_seconds, default=0)
    slow = worker.request_timeout_seconds * _SLOW_SHARE_OF_TIMEOUT
    is_slow = slowest > slow
    # A site that refuses single writes too has another problem.
    refused = attempt.batch_refused and any(j.notes.wrote or j.unanswered for j in attempt.jobs)
    if refused or ((attempt.batch_failed or is_slow) and site.batch_size <= 2):
        site.no_batches_until = now + worker.retry_base_seconds * _BATCH_PAUSE
    elif attempt.batch_failed or is_slow:
        site.batch_size = max(2, site.batch_size // 2)
    elif attempt.batch_seconds and slowest < slow / 2:
        site.batch_size = min(FULL_LOAD, site.batch_size + site.batch_size // 2)

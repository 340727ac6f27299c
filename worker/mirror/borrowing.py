"""Lets one claim make several requests at once, within what the site and the worker allow."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from shared.store.mirror.claims import borrow_requests
from worker.engine.task_names import PUBLISH_TASK
from worker.mirror.attempt import Attempt
from worker.mirror.job import Job


@contextmanager
def requests_at_once(attempt: Attempt, job: Job, wanted: int) -> Iterator[int]:
    """How many the job may make in this block. One is always its own, and it waits for no other."""
    settings, site = attempt.settings, attempt.claim.site
    # The site's last request stays free for a new post.
    most = min(wanted, settings.worker.concurrency, settings.sites[site].max_requests - 1) - 1
    with ExitStack() as lanes:

        def reserve(count: int) -> int:
            thread = partial(attempt.relay.lanes.thread_for, (PUBLISH_TASK, site))
            return sum(lanes.enter_context(thread()) for _ in range(count))

        borrow = partial(borrow_requests, attempt.database, settings, attempt.claim, job.id)
        borrowed = borrow(most, reserve) if most > 0 else 0
        # After a failure they stay borrowed to the end of the lease.
        yield 1 + borrowed
    if borrowed:
        with attempt.saving([job]):
            job.row.borrowed_requests = 0

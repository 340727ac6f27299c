"""Cleanup: settles the uploads and drafts that no attempt has accounted for."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import structlog

from shared.core.errors import LeaseLostError
from shared.store.mirror.ledger import UNSETTLED, CleanupSteps, claim_for_cleanup, find_cleanup
from shared.store.mirror.ledger_tables import UploadState
from shared.store.mirror.publications import site_states
from worker.engine.relay import Relay
from worker.engine.task_names import PUBLISH_TASK
from worker.mirror.abandoned import discard_draft, is_abandoned
from worker.mirror.attempt import Attempt, SiteTroubleError, is_site_trouble
from worker.mirror.orphans import apply_actions, choose_actions
from worker.mirror.parents import give_parent

log = structlog.get_logger()


@dataclass(frozen=True)
class CleanupResult:
    item: str
    site: str
    slug: str
    outcome: str
    failed: bool = False
    noun: str = "upload"


def clean_up_and_log(
    relay: Relay,
    older_than: float | None = None,
    limit: int | None = None,
    lease: float | None = None,
) -> None:
    """For a run that nobody watches."""
    event = "wordpress.would_clean" if relay.database.dry_run else "wordpress.cleaned"
    for found in clean_up(relay, older_than, limit, lease, spare_failing_sites=True):
        log.info(event, item=found.item, upload=found.slug, outcome=found.outcome)


def clean_up(
    relay: Relay,
    older_than: float | None = None,
    limit: int | None = None,
    lease: float | None = None,
    *,
    spare_failing_sites: bool = False,
) -> Iterator[CleanupResult]:
    """Do a bounded number of steps. If the relay is a dry run's, only judge them."""
    defaults = relay.settings.worker
    states = site_states(relay.database).values() if spare_failing_sites else ()
    failing_sites = {state.name for state in states if state.failures}
    candidates = find_cleanup(
        relay.database,
        [site for site in relay.settings.sites if site not in failing_sites],
        older_than=defaults.orphan_media_cleanup_after_seconds
        if older_than is None
        else older_than,
        limit=defaults.orphan_media_cleanup_limit if limit is None else limit,
    )
    for (site, publication_id), steps in candidates.items():
        if site in failing_sites:
            continue
        claim = claim_for_cleanup(relay.database, relay.settings, site, publication_id, lease)
        if claim is None:
            continue
        attempt = Attempt(relay, claim)
        yield from _clean_publication(attempt, steps)
        # A post may have found the site's last request taken.
        relay.enqueue(PUBLISH_TASK, site)
        if is_site_trouble(attempt.jobs[0].error):
            failing_sites.add(site)


def _clean_publication(attempt: Attempt, steps: CleanupSteps) -> list[CleanupResult]:
    (job,) = attempt.jobs
    outcomes: dict[str, str | None] = {}
    try:
        if attempt.database.dry_run:
            _do_steps(attempt, steps, outcomes)
        else:
            with attempt.under_lease():
                _do_steps(attempt, steps, outcomes)
                with attempt.saving([job]):
                    attempt.lease.release(job.row)
    except LeaseLostError as error:
        job.error = error
    return [
        CleanupResult(
            f"p{job.id}",
            job.row.site,
            slug,
            outcome or str(job.error),
            failed=outcome is None,
            noun="draft" if slug == job.row.slug else "upload",
        )
        for slug, outcome in outcomes.items()
    ]


def _do_steps(attempt: Attempt, steps: CleanupSteps, outcomes: dict[str, str | None]) -> None:
    """Fills `outcomes` by slug. What a failure has kept from being done stays None."""
    (job,) = attempt.jobs
    # Read again under the lease: a worker may have settled some since they were listed.
    abandoned = steps.is_abandoned and is_abandoned(job.row)
    unsettled = [
        upload
        for upload in job.uploads
        if (upload.slug in steps.unsettled and upload.state in UNSETTLED)
        or (abandoned and upload.state == UploadState.REVIEW)
    ]
    without_parent = [u for u in job.uploads if u.slug in steps.without_parent and not u.parent_id]
    outcomes |= dict.fromkeys(upload.slug for upload in [*unsettled, *without_parent])
    if abandoned:
        outcomes[str(job.row.slug)] = None
    with suppress(SiteTroubleError), attempt.blaming([job]):
        attempt.open_site()
        outcomes |= give_parent(attempt, job, without_parent)
        actions = dict(choose_actions(attempt, job, unsettled))
        if actions and not attempt.database.dry_run:
            apply_actions(attempt, job, actions, forget_absent=job.recheck_at is None)
        outcomes |= {upload.slug: action for upload, action in actions.items()}
        if abandoned:
            outcomes[str(job.row.slug)] = discard_draft(attempt, job)

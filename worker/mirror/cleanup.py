"""Cleanup: settles old uploads that no attempt has accounted for."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from shared.errors import LeaseLostError
from shared.store.ledger import UNSETTLED, claim_for_cleanup, orphan_candidates
from shared.store.ledger_tables import Upload
from shared.store.publications import site_states
from worker.mirror.attempt import Attempt, SiteTroubleError, is_site_trouble
from worker.mirror.orphans import Verdict, carry_out, judge
from worker.relay import Relay


@dataclass(frozen=True)
class Finding:
    item: str
    site: str
    slug: str
    outcome: str
    failed: bool = False


def clean_up(
    relay: Relay,
    older_than: float | None = None,
    limit: int | None = None,
    lease: float | None = None,
    *,
    spare_failing_sites: bool = False,
) -> Iterator[Finding]:
    """Settle a bounded number of old uploads. If the relay is a dry run's, only judge them."""
    defaults = relay.settings.worker
    states = site_states(relay.database).values() if spare_failing_sites else ()
    failing_sites = {state.name for state in states if state.failures}
    candidates = orphan_candidates(
        relay.database,
        [site for site in relay.settings.sites if site not in failing_sites],
        older_than=defaults.orphan_media_cleanup_after_seconds
        if older_than is None
        else older_than,
        limit=defaults.orphan_media_cleanup_limit if limit is None else limit,
    )
    for (site, publication_id), slugs in candidates.items():
        if site in failing_sites:
            continue
        claim = claim_for_cleanup(relay.database, relay.settings, publication_id, lease)
        if claim is None:
            continue
        attempt = Attempt(relay, claim)
        yield from _clean_publication(attempt, slugs)
        if is_site_trouble(attempt.jobs[0].error):
            failing_sites.add(site)


def _clean_publication(attempt: Attempt, slugs: set[str]) -> list[Finding]:
    (job,) = attempt.jobs
    # Read again under the lease: a worker may have settled some since they were listed.
    uploads = [u for u in job.uploads if u.slug in slugs and u.state in UNSETTLED]
    verdicts: dict[Upload, Verdict] = {}
    try:
        if attempt.database.dry_run:
            with suppress(SiteTroubleError), attempt.blaming([job]):
                verdicts = dict(judge(attempt, job, uploads))
        else:
            verdicts = _settle(attempt, uploads)
    except LeaseLostError as error:
        job.error = error
    return [
        Finding(
            f"p{job.id}",
            job.row.site,
            upload.slug,
            str(job.error or verdicts[upload]),
            failed=job.error is not None,
        )
        for upload in uploads
    ]


def _settle(attempt: Attempt, uploads: list[Upload]) -> dict[Upload, Verdict]:
    (job,) = attempt.jobs
    verdicts: dict[Upload, Verdict] = {}
    with attempt.under_lease():
        with suppress(SiteTroubleError), attempt.blaming([job]):
            verdicts = dict(judge(attempt, job, uploads))
            carry_out(attempt, job, verdicts, forget_absent=job.recheck_at is None)
        with attempt.saving([job]):
            attempt.lease.release(job.row)
    return verdicts

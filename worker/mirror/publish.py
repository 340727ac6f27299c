"""The one flow that makes WordPress agree with the parts, for one post or for a batch."""

import time
from contextlib import suppress
from functools import partial

import structlog

from shared.core.errors import BadInputError, LeaseLostError
from shared.store.mirror.claims import PublicationBatch
from shared.store.mirror.post_links import note_links
from shared.wordpress.client import Resource
from worker.engine.relay import Relay
from worker.mirror import reconcile
from worker.mirror.abandoned import finish_discard
from worker.mirror.admission import admit
from worker.mirror.adopted import fit_to_post, leave_outdated, match_files
from worker.mirror.attempt import Attempt, SiteTroubleError, note_settled
from worker.mirror.fields import keyed_creates, note_written
from worker.mirror.job import Job, plan_for
from worker.mirror.keys import can_rely_on_key
from worker.mirror.lost_routes import why_out_of_reach
from worker.mirror.media import next_to_upload, upload_files
from worker.mirror.orphans import recover_uploads
from worker.mirror.outcomes import record_outcomes
from worker.mirror.parents import hide_old_uploads
from worker.mirror.post_reader import read_posts
from worker.mirror.post_types import fit_to_type
from worker.mirror.render import render_job
from worker.mirror.site_zone import site_zone
from worker.mirror.tag_addresses import follow_moved_tags
from worker.mirror.tags import recall_tags, resolve_tags, unknown_tags
from worker.mirror.trash import is_withdrawn, prepare_restore, withdraw
from worker.mirror.twins import leave_to_twins
from worker.mirror.updates import notice_deleted_tags, update_posts
from worker.mirror.writes import write_posts

log = structlog.get_logger()

_SECONDS_TO_NOTICE_A_DRAFT = 5


def publish(relay: Relay, claim: PublicationBatch) -> list[Job]:
    """Work on the claimed publications, store how each fared, and release them."""
    attempt = Attempt(relay, claim)
    try:
        with attempt.under_lease():
            with suppress(SiteTroubleError), attempt.blaming(attempt.jobs):
                _recover(attempt)
                admit(attempt)
                _prepare(attempt)
                _add_files(attempt, new=_create_posts(attempt))
                update_posts(attempt)
            record_outcomes(attempt)
    except LeaseLostError as error:
        items = " ".join(f"p{job.id}" for job in attempt.jobs)
        log.warning("wordpress.lease_lost", item=items, reason=str(error))
        return []
    return attempt.jobs


def _recover(attempt: Attempt) -> None:
    attempt.open_site()
    attempt.each(_plan)
    leave_to_twins(attempt)
    reconcile.end_open_writes(attempt)
    attempt.each(finish_discard)
    reconcile.find_lost_posts(attempt)
    attempt.each(prepare_restore)
    reconcile.find_forgotten_posts(attempt)
    attempt.each(match_files)
    attempt.each(recover_uploads)
    attempt.each(reconcile.finish_recheck)
    attempt.each(hide_old_uploads, filter(is_withdrawn, attempt.jobs))
    attempt.each(withdraw, filter(is_withdrawn, attempt.jobs))
    attempt.each(leave_outdated)


def _plan(attempt: Attempt, job: Job) -> None:
    if why := why_out_of_reach(attempt.settings, job.row.site):
        raise BadInputError(why)
    zone_of, fit = partial(site_zone, attempt.relay), partial(fit_to_type, attempt.relay)
    job.plan = plan_for(attempt.settings, job.item, zone_of, fit)
    attempt.route_of(job)


def _prepare(attempt: Attempt) -> None:
    """Get what the posts need, other than files."""
    recall_tags(attempt)
    # Nothing is made for a post that a person has trashed.
    read_posts(attempt, (j for j in attempt.open_jobs() if next_to_upload(j) or unknown_tags(j)))
    attempt.each(resolve_tags)
    links = {job: job.plan.document for job in attempt.open_jobs()}
    if linked := {j: a.linked_message_ids for j, a in links.items() if a and a.linked_message_ids}:
        with attempt.saving(list(linked)) as (session, _):
            for job, message_ids in linked.items():
                note_links(session, job.row, message_ids)


def _add_files(attempt: Attempt, new: list[Job]) -> None:
    """Upload the files as children of their posts, and render the posts as they should be."""
    started = time.monotonic()
    uploading = [job for job in attempt.open_jobs() if next_to_upload(job)]
    # A create may have led to an older post.
    read_posts(attempt, uploading)
    attempt.each(hide_old_uploads)
    attempt.each(upload_files, uploading)
    # A person may trash or change a post while files are on their way, so it is read again.
    is_slow = time.monotonic() - started > _SECONDS_TO_NOTICE_A_DRAFT
    for job in attempt.open_jobs():
        if is_slow or (job in uploading and job not in new):
            job.post = None
    attempt.each(_render, (job for job in attempt.jobs if job in uploading or job not in new))
    attempt.each(fit_to_post)


def _render(attempt: Attempt, job: Job) -> None:
    render_job(attempt.database, job)


def _create_posts(attempt: Attempt) -> list[Job]:
    attempt.each(_render, (job for job in attempt.jobs if job.row.post_id is None))
    creates = {
        job: {**job.notes.fields, "status": _first_status(attempt, job)}
        for job in attempt.open_jobs()
        if job.row.post_id is None
    }
    # The plugin stops its own create only if our draft is there first, so look once that is.
    raced = {job for job in creates if keyed_creates(job.row)}

    def record(job: Job, post: Resource) -> None:
        if can_rely_on_key(attempt, job) or (post.get("slug") == job.row.slug and job not in raced):
            job.row.take_post(post["id"])
            note_written(job.row, creates[job], post)
            note_settled(job)

    write_posts(attempt, creates, record)
    reconcile.take_existing_posts(attempt, creates)
    attempt.each(reconcile.settle_taken_slug, creates)
    attempt.each(match_files, creates)
    attempt.each(notice_deleted_tags, creates)
    attempt.each(follow_moved_tags, creates)
    for post in filter(None, (job.post for job in creates)):
        attempt.notice_link(post)
    return [job for job in creates if job.post]


def _first_status(attempt: Attempt, job: Job) -> str:
    """A draft, if its create can land twice, or if it has files, which need a hidden parent."""
    is_whole = can_rely_on_key(attempt, job) and not (job.uploads or next_to_upload(job))
    return str(job.notes.fields["status"]) if is_whole else "draft"

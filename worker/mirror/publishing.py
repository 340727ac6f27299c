"""The one flow that makes WordPress agree with the parts, for one post or for a batch."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import structlog

from shared.errors import LeaseLostError, RemoteError
from shared.store.claims import Claim
from shared.store.mirror_tables import State
from shared.store.post_links import note_links, public_urls
from shared.store.tags import forget_tags
from shared.wordpress.client import Resource, is_gone
from worker.mirror import reconcile
from worker.mirror.article import Assets
from worker.mirror.attempt import Attempt, SiteTroubleError, land
from worker.mirror.fields import (
    BODY_FIELDS,
    changed_fields,
    note_written,
    site_value,
    wanted_fields,
)
from worker.mirror.forgotten import find_forgotten_posts
from worker.mirror.job import Job, plan_for
from worker.mirror.media import attachment_of, next_to_upload, upload_files, uploads_in_use
from worker.mirror.orphans import recover_uploads
from worker.mirror.outcomes import record_outcomes
from worker.mirror.reading import read_posts
from worker.mirror.rendering import render
from worker.mirror.tags import recall_tags, resolve_tags, unknown_tags
from worker.mirror.withdrawing import is_withdrawn, prepare_restore, withdraw
from worker.mirror.writes import write_posts
from worker.relay import Relay

log = structlog.get_logger()


def publish(relay: Relay, claim: Claim) -> list[Job]:
    """Work on the claimed publications, store how each fared, and release them."""
    attempt = Attempt(relay, claim)
    try:
        with attempt.under_lease():
            with suppress(SiteTroubleError), attempt.blaming(attempt.jobs):
                _recover(attempt)
                _prepare(attempt)
                _create_drafts(attempt)
                _update_posts(attempt)
            record_outcomes(attempt)
    except LeaseLostError as error:
        items = " ".join(f"p{job.id}" for job in attempt.jobs)
        log.warning("wordpress.lease_lost", item=items, reason=str(error))
        return []
    return attempt.jobs


def _recover(attempt: Attempt) -> None:
    attempt.each(_plan)
    reconcile.find_lost_posts(attempt)
    find_forgotten_posts(attempt)
    attempt.each(recover_uploads)
    attempt.each(reconcile.finish_recheck)
    attempt.each(withdraw, filter(is_withdrawn, attempt.jobs))
    attempt.each(prepare_restore)


def _plan(attempt: Attempt, job: Job) -> None:
    job.plan = plan_for(attempt.settings, job.item)
    attempt.route_of(job)


def _prepare(attempt: Attempt) -> None:
    """Get what the posts need, and render them."""
    for job in attempt.open_jobs():
        if job.plan.article is None and job.row.post_id is None:
            job.outcome = State.SKIPPED
    recall_tags(attempt)
    # Nothing is made for a post that a person has trashed.
    read_posts(attempt, (j for j in attempt.open_jobs() if next_to_upload(j) or unknown_tags(j)))
    attempt.each(resolve_tags)
    attempt.each(upload_files)
    links = {job: job.plan.article for job in attempt.open_jobs()}
    if linked := {j: a.linked_message_ids for j, a in links.items() if a and a.linked_message_ids}:
        with attempt.saving(list(linked)) as (session, _):
            for job, message_ids in linked.items():
                note_links(session, job.row, message_ids)
    attempt.each(_render)


def _render(attempt: Attempt, job: Job) -> None:
    article = job.plan.article
    if article is None:
        # Telegram reports no deletions, so failing the filter is how an author retracts.
        job.notes.fields = {"status": "draft"}
        return
    uploads = uploads_in_use(job)
    assets = Assets(
        attachments={key: attachment_of(upload) for key, upload in uploads.items()},
        tag_urls={key: tag.url for key, tag in job.notes.tags.items() if tag.url},
        post_urls=public_urls(attempt.database, job.row, article.linked_message_ids),
    )
    job.notes.fields = wanted_fields(job, render(article, assets))
    job.notes.shown_uploads = {upload.id for upload in uploads.values()}


def _create_drafts(attempt: Attempt) -> None:
    """A create can land twice, so it makes a draft. Only a stored id is ever published."""
    drafts = {
        job: {**job.notes.fields, "status": "draft"}
        for job in attempt.open_jobs()
        if job.row.post_id is None
    }

    def record(job: Job, draft: Resource) -> None:
        if draft.get("slug") == job.row.slug:
            job.row.post_id, job.row.state = draft["id"], State.REMOTE_CREATED
            note_written(job.row, drafts[job], draft)
            land(job)

    write_posts(attempt, drafts, record)
    attempt.each(reconcile.settle_taken_slug, drafts)
    attempt.each(_notice_deleted_tags, drafts)


def _update_posts(attempt: Attempt) -> None:
    """Send what differs from the last write. For a new draft, that is its status."""
    read_posts(attempt, (job for job in attempt.open_jobs() if changed_fields(job)))
    changes = {job: _changes(job) for job in attempt.open_jobs()}
    _accept_what_is_there(attempt, changes)
    changes = {job: fields for job in changes if (fields := _changes(job))}

    def record(job: Job, post: Resource) -> None:
        note_written(job.row, changes[job], post)
        land(job)

    try:
        write_posts(attempt, changes, record)
        attempt.each(_notice_deleted_tags, (job for job in changes if "tags" in changes[job]))
    finally:
        for job in attempt.jobs:
            if isinstance(job.error, RemoteError) and is_gone(job.error):
                job.error, job.outcome = None, State.REMOVED
            elif job.is_open and not _changes(job):
                job.outcome = State.MAPPED if job.plan.article else State.RETRACTED


def _changes(job: Job) -> dict[str, Any]:
    held = BODY_FIELDS if job.notes.body_kept else ()
    return {name: value for name, value in changed_fields(job).items() if name not in held}


def _accept_what_is_there(attempt: Attempt, changes: Mapping[Job, Mapping[str, Any]]) -> None:
    """A write whose reply was lost has often worked, and then need not be sent again."""
    agreed = {
        job: (job.post, same)
        for job, fields in changes.items()
        if job.post and (same := {k: v for k, v in fields.items() if site_value(job.post, k) == v})
    }
    if agreed:
        with attempt.saving(list(agreed)) as (_, now):
            for job, (post, fields) in agreed.items():
                # It counts as written now: a late write may yet change it.
                job.row.written_at = job.row.written_at | dict.fromkeys(fields, now)
                note_written(job.row, fields, post)


def _notice_deleted_tags(attempt: Attempt, job: Job) -> None:
    """WordPress drops an unknown tag id in silence, so its reply is the only sign."""
    if job.post is None or "tags" not in job.post:
        return
    dropped = set(job.notes.fields.get("tags", ())) - set(job.post["tags"])
    if stale := dropped & job.notes.remembered_tag_ids:
        forget_tags(attempt.database, attempt.claim.site, stale)
        job.notes.again = True

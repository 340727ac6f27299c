"""Updates posts by id, with the fields that differ from the last write."""

from collections.abc import Mapping
from typing import Any

from shared.core.errors import RemoteError
from shared.store.mirror.tables import PublicationState
from shared.store.mirror.tags import forget_tags
from shared.wordpress.client import Resource, is_gone
from worker.mirror.attempt import Attempt, note_settled
from worker.mirror.corrections import check_page
from worker.mirror.fields import changed_fields, note_answered, note_values, site_value
from worker.mirror.job import Job
from worker.mirror.moves import use_new_addresses
from worker.mirror.post_reader import read_posts
from worker.mirror.site_edits import plan_update
from worker.mirror.slow_clock import has_our_date, keeping_public, publish_scheduled
from worker.mirror.writes import write_posts


def update_posts(attempt: Attempt) -> None:
    """Send what differs from the last write. For a new draft, that is its status."""
    read_posts(attempt, (job for job in attempt.open_jobs() if changed_fields(job)))
    changes: dict[Job, dict[str, Any]] = {}
    agreed: dict[Job, dict[str, Any]] = {}

    def plan(_: Attempt, job: Job) -> None:
        # Only the post's own link may have shown that the site has moved.
        use_new_addresses(job)
        update = plan_update(job)
        job.notes.old_body = job.row.own_values.get("content")
        job.notes.bases, job.notes.conflicts = update.bases, update.conflicts
        for name, value in keeping_public(job, update.values).items():
            is_there = job.post is not None and site_value(job.post, name) == value
            (agreed if is_there else changes).setdefault(job, {})[name] = value

    def record(job: Job, post: Resource) -> None:
        note_answered(job.row)
        note_values(job.row, changes[job], job.notes.bases, post)
        note_settled(job)

    attempt.each(plan)
    _accept_what_is_there(attempt, agreed)
    for job, fields in changes.items():
        _renew_mark(job, fields)
    dated_by_us = [job for job in attempt.open_jobs() if has_our_date(job)]
    try:
        write_posts(attempt, changes, record)
        publish_scheduled(attempt, dated_by_us)
        attempt.each(notice_deleted_tags, (job for job in changes if "tags" in changes[job]))
        attempt.each(check_page)
    finally:
        for job in attempt.jobs:
            if job.row.post_id and isinstance(job.error, RemoteError) and is_gone(job.error):
                job.error, job.outcome = None, PublicationState.REMOVED
            elif job.is_open and changed_fields(job).keys() <= job.notes.conflicts:
                job.outcome = (
                    PublicationState.MAPPED if job.plan.document else PublicationState.RETRACTED
                )


def _renew_mark(job: Job, fields: dict[str, Any]) -> None:
    """It lies in the body, which is sent for that alone only if no person has worked on it."""
    row, body = job.row, site_value(job.post or {}, "content")
    is_stale = row.mapped_at and row.marked_at and fields.keys() & {"title", "excerpt", "status"}
    is_ours = body == row.own_values.get("content", "") and "content" not in changed_fields(job)
    if is_stale and is_ours and "content" not in fields:
        fields["content"] = job.notes.bases["content"] = job.notes.fields.get("content", body)


def _accept_what_is_there(attempt: Attempt, agreed: Mapping[Job, Mapping[str, Any]]) -> None:
    """A write whose reply was lost has often worked, and then need not be sent again."""
    if not agreed:
        return
    with attempt.saving(list(agreed)) as (_, now):
        for job, values in agreed.items():
            # It counts as written now: a late write may yet change it.
            job.row.written_at = job.row.written_at | dict.fromkeys(values, now)
            note_values(job.row, values, job.notes.bases, job.post or {})


def notice_deleted_tags(attempt: Attempt, job: Job) -> None:
    """WordPress drops an unknown tag id in silence, so its reply is the only sign."""
    if job.post is None or "tags" not in job.post:
        return
    dropped = set(job.notes.fields.get("tags", ())) - set(job.post["tags"])
    if stale := dropped & job.notes.remembered_tag_ids:
        forget_tags(attempt.database, attempt.claim.site, stale)
        job.notes.again = True

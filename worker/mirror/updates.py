"""Updates posts by id, with the fields that differ from the last write."""

from collections.abc import Mapping
from typing import Any

from shared.errors import RemoteError
from shared.store.mirror_tables import State
from shared.store.tags import forget_tags
from shared.wordpress.client import Resource, is_gone
from worker.mirror.attempt import Attempt, land
from worker.mirror.fields import (
    BODY_FIELDS,
    changed_fields,
    note_written,
    site_value,
)
from worker.mirror.job import Job
from worker.mirror.reading import read_posts
from worker.mirror.writes import write_posts


def update_posts(attempt: Attempt) -> None:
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
        attempt.each(notice_deleted_tags, (job for job in changes if "tags" in changes[job]))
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


def notice_deleted_tags(attempt: Attempt, job: Job) -> None:
    """WordPress drops an unknown tag id in silence, so its reply is the only sign."""
    if job.post is None or "tags" not in job.post:
        return
    dropped = set(job.notes.fields.get("tags", ())) - set(job.post["tags"])
    if stale := dropped & job.notes.remembered_tag_ids:
        forget_tags(attempt.database, attempt.claim.site, stale)
        job.notes.again = True

"""Deletes the draft of a publication that failed, or was filtered out, before it was ever out."""

from shared.store.mirror.ledger_tables import UploadState
from shared.store.mirror.tables import Publication, PublicationState
from worker.mirror.attempt import Attempt
from worker.mirror.fields import is_untouched_draft
from worker.mirror.job import Job
from worker.mirror.media import FILE_STATUSES

# The delete may land late, so this draft is never published.
_DOOMED = "deleting"
_FIELDS = ("id", "status", "date_gmt", "modified_gmt")


def is_abandoned(row: Publication) -> bool:
    """It stopped at its draft, and no request of its own can still land."""
    return (
        row.state in (PublicationState.FAILED, PublicationState.RETRACTED)
        and row.post_id is not None
        and row.mapped_at is row.due_at is row.recheck_at is None
    )


def finish_discard(attempt: Attempt, job: Job) -> None:
    if job.row.post_status == _DOOMED:
        discard_draft(attempt, job)


def discard_draft(attempt: Attempt, job: Job) -> str:
    """Says how the draft fared. A retry or an edit makes a new one."""
    post = attempt.read_post(job, _FIELDS)
    reason = None
    if post is None:
        reason = None if job.row.post_status == _DOOMED else "deleted by a person"
    elif not is_untouched_draft(post):
        reason = "kept, as it has been changed"
    elif any(upload.state == UploadState.REVIEW for upload in job.uploads) or any(
        attempt.site.find("/wp/v2/media", ["id"], parent=post["id"], status=FILE_STATUSES)
    ):
        reason = "kept, as it hides files that wait for review"
    if attempt.database.dry_run:
        return reason or "deleted"
    with attempt.saving([job]) as (_, now):
        # Cleanup looks again when this is old.
        job.row.updated_at = now
        job.row.post_status = (post or {}).get("status") if reason else _DOOMED
        if reason and post is None:
            job.row.state = PublicationState.REMOVED
    if reason:
        return reason
    attempt.delete(attempt.post_route(job), force=True)
    with attempt.saving([job]):
        job.row.forget_post()
        if job.row.state == PublicationState.PENDING and job.row.due_at is None:
            job.row.state = PublicationState.SKIPPED
    return "deleted"

"""Gives a parent to uploads that have none, which WordPress would list to anyone."""

from collections.abc import Sequence

import structlog

from shared.core.errors import RemoteError
from shared.core.reasons import Fault
from shared.store.mirror.ledger import save_upload
from shared.store.mirror.ledger_tables import Upload
from shared.wordpress.client import Resource, Write
from worker.mirror.attempt import Attempt
from worker.mirror.job import Job
from worker.mirror.orphans import OrphanAction, look_up
from worker.mirror.trash import is_withdrawn

log = structlog.get_logger()

_NOT_OURS = (403, "rest_cannot_edit")


def hide_old_uploads(attempt: Attempt, job: Job) -> None:
    """Those of a post that is public, and stays so, can wait for cleanup."""
    row = job.row
    stays_public = row.post_status == job.plan.status == "publish" and not is_withdrawn(job)
    if row.post_id is None or stays_public:
        return
    uploads = [u for u in job.uploads if u.attachment_id and u.parent_id != row.post_id]
    try:
        give_parent(attempt, job, uploads)
    except RemoteError as error:
        # A firewall that guards the media library must not keep the post itself public.
        if error.fault is Fault.PASSING:
            raise


def give_parent(attempt: Attempt, job: Job, uploads: Sequence[Upload]) -> dict[str, str]:
    """Attach to the job's post those that are attached to none. Says by slug how each fared."""
    attachments = look_up(attempt, uploads)
    outcomes = {}
    if attachments and job.post is None:
        # Raises if the id has passed to another post.
        attempt.read_post(job, ["id"])
    for upload in uploads:
        outcomes[upload.slug] = _attach(attempt, job, attachments.get(upload.slug))
        if not attempt.database.dry_run:
            with attempt.saving([job]) as (session, _):
                save_upload(session, upload)
                upload.parent_id = job.row.post_id
    return outcomes


def _attach(attempt: Attempt, job: Job, attachment: Resource | None) -> str:
    if attachment is None:
        return OrphanAction.ABSENT
    if attachment.get("post"):
        return "attached already"
    if not attempt.database.dry_run:
        attempt.lease.check()
        route = f"/wp/v2/media/{attachment['id']}"
        try:
            attempt.site.write(Write(route, {"post": job.row.post_id}, ["id"]))
        except RemoteError as error:
            # A refusal of this one file, such as another account's, must not hold up the rest.
            if error.fault is not Fault.ITEM and (error.status, error.service_code) != _NOT_OURS:
                raise
            log.warning("wordpress.not_attached", item=f"p{job.id}", reason=str(error))
            return f"left without a parent: {error}"
    return "attached to its post"

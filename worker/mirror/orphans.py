"""Settles the ledger rows that an interrupted attempt left behind."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum

from shared.store.ledger import drop_upload, save_upload
from shared.store.ledger_tables import Upload, UploadState
from shared.wordpress.client import Resource
from worker.mirror.attempt import Attempt
from worker.mirror.job import Job
from worker.mirror.media import MEDIA_FIELDS, needed_files, note_attachment, uploads_in_use
from worker.mirror.reconcile import EVERY_STATUS, is_recheck_due, own_posts

_SLUGS_PER_LOOK_UP = 50
_CLOCK_MARGIN_SECONDS = 300


class Verdict(StrEnum):
    REUSE = "reused"
    ABSENT = "never arrived"
    IN_USE = "in use"
    REVIEW = "left for review"
    DELETE = "deleted"


def recover_uploads(attempt: Attempt, job: Job) -> None:
    """Reuse the earlier uploads that exist and are needed, and dispose of the rest."""
    states = {UploadState.SENDING, UploadState.UPLOADED, UploadState.DOOMED}
    if is_recheck_due(attempt, job):
        states.add(UploadState.LOST)
    # One that was left for review, and is needed again, may have been deleted as advised.
    returning = [u for u in uploads_in_use(job).values() if u.state == UploadState.REVIEW]
    uploads = [upload for upload in job.uploads if upload.state in states or upload in returning]
    if not uploads:
        return
    served = {key for key, upload in uploads_in_use(job).items() if upload not in uploads}
    needed = {file.key for file in needed_files(job)} - served
    # One by one, so that a failed request does not cost what was found out before it.
    for upload, verdict in judge(attempt, job, uploads, needed):
        carry_out(attempt, job, {upload: verdict}, forget_absent=False)


def judge(
    attempt: Attempt, job: Job, uploads: Sequence[Upload], needed: Collection[str] = ()
) -> Iterator[tuple[Upload, Verdict]]:
    """What to do with each upload. Only reads."""
    attachments = _look_up(attempt, uploads)
    wanted = set(needed)
    for upload in uploads:
        attachment = attachments.get(upload.slug)
        if attachment is None:
            yield upload, Verdict.ABSENT
            continue
        note_attachment(upload, attachment)
        if upload.state == UploadState.DOOMED:
            yield upload, Verdict.DELETE
        elif upload.file_key in wanted:
            wanted.remove(upload.file_key)
            yield upload, Verdict.REUSE
        elif attachment.get("post") or _is_used(attempt, job, upload):
            yield upload, Verdict.IN_USE
        else:
            yield upload, Verdict.REVIEW if upload.for_update else Verdict.DELETE


def carry_out(
    attempt: Attempt, job: Job, verdicts: dict[Upload, Verdict], *, forget_absent: bool
) -> None:
    next_state = {
        Verdict.REUSE: UploadState.UPLOADED,
        Verdict.ABSENT: UploadState.LOST,
        Verdict.IN_USE: UploadState.ATTACHED,
        Verdict.REVIEW: UploadState.REVIEW,
        Verdict.DELETE: UploadState.DOOMED,
    }
    with attempt.saving([job]) as (session, _):
        for upload, verdict in verdicts.items():
            save_upload(session, upload)
            # One whose id was known has landed and been deleted, so it cannot land again.
            if verdict is Verdict.ABSENT and (forget_absent or upload.attachment_id):
                drop_upload(session, upload)
                job.uploads.remove(upload)
            else:
                upload.state = next_state[verdict]
    for upload, verdict in verdicts.items():
        if verdict is Verdict.DELETE:
            attempt.lease.check()
            attempt.site.delete(f"/wp/v2/media/{upload.attachment_id}", force=True)
            with attempt.saving([job]) as (session, _):
                drop_upload(session, upload)
            job.uploads.remove(upload)
            job.notes.moved_files = True


def _look_up(attempt: Attempt, uploads: Sequence[Upload]) -> dict[str, Resource]:
    found = {}
    for start in range(0, len(uploads), _SLUGS_PER_LOOK_UP):
        slugs = ",".join(upload.slug for upload in uploads[start : start + _SLUGS_PER_LOOK_UP])
        for attachment in attempt.site.find("/wp/v2/media", MEDIA_FIELDS, slug=slugs):
            found[attachment["slug"]] = attachment
    # A person or a plugin may have changed the slug of one whose id is known.
    for upload in uploads:
        if upload.attachment_id and upload.slug not in found:
            renamed = attempt.site.get(f"/wp/v2/media/{upload.attachment_id}", MEDIA_FIELDS)
            if renamed and renamed.get("source_url") == upload.url:
                found[upload.slug] = renamed
    return found


def _is_used(attempt: Attempt, job: Job, upload: Upload) -> bool:
    """Whether any post shows the file: first its own, then any that an editor put it in."""
    site = attempt.site
    attempt.lease.check()
    if _is_featured(upload, own_posts(attempt, job)):
        return True
    since = datetime.fromtimestamp(upload.created_at - _CLOCK_MARGIN_SECONDS, UTC)
    for post_type in dict.fromkeys([job.row.post_type or "post", "post", "page"]):
        attempt.lease.check()
        route = site.route_of_type(post_type)
        if any(site.find(route, ["id"], status=EVERY_STATUS, search=upload.slug)):
            return True
        # The REST API cannot filter by featured image.
        recent = site.find(
            route,
            ("id", "featured_media"),
            status=EVERY_STATUS,
            modified_after=since.isoformat(timespec="seconds"),
        )
        if _is_featured(upload, recent):
            return True
    return False


def _is_featured(upload: Upload, posts: Iterable[Resource]) -> bool:
    return any(post.get("featured_media") == upload.attachment_id for post in posts)

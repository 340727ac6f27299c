"""Reads posts before they are changed, to respect what people have done to them."""

from collections.abc import Iterable, Sequence

from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.alarms import raise_alarm
from shared.store.mirror.tables import PublicationState, RequestedAction
from shared.wordpress.client import Resource
from worker.mirror.attempt import Attempt
from worker.mirror.fields import EVERY_STATUS, READ_FIELDS, note_seen, site_value
from worker.mirror.found import (
    follow_newer,
    follow_older,
    is_ahead,
    is_behind,
    own_files,
    own_mark,
    read_files,
    shown_file_ids,
)
from worker.mirror.job import Job
from worker.mirror.moves import follow_replacement
from worker.mirror.own_values import learn_own_values, was_written
from worker.mirror.ownership import require_ours, revisions_of


def read_posts(attempt: Attempt, jobs: Iterable[Job]) -> None:
    """Fill in `job.post`. A job whose post is trashed or deleted ends here."""
    unread = (job for job in jobs if job.row.post_id is not None and job.post is None)
    for group in attempt.by_collection(unread):
        listed: dict[int | None, Resource] = {}
        if len(group) > 1:
            with attempt.blaming(group):
                listed = _list_posts(attempt, group)
        for job in group:
            if job.is_open:
                with attempt.blaming([job]):
                    if post := listed.get(job.row.post_id):
                        with attempt.doubting_site():
                            require_ours(attempt.site, job.row, post, is_vouched=job.is_vouched)
                    # Only a request by id can tell a deleted post from one that a list hides.
                    job.post = post or attempt.read_post(job, READ_FIELDS)
        attempt.each(_notice_restore, group)
        _take_note(attempt, [job for job in group if job.is_open])


def _list_posts(attempt: Attempt, jobs: Sequence[Job]) -> dict[int | None, Resource]:
    ids = ",".join(str(job.row.post_id) for job in jobs)
    posts = attempt.site.find(
        attempt.route_of(jobs[0]), READ_FIELDS, include=ids, status=EVERY_STATUS, context="edit"
    )
    return {post["id"]: attempt.notice_link(post) for post in posts}


def _notice_restore(attempt: Attempt, job: Job) -> None:
    """The site or the database has gone back to before a write. The job then starts again."""
    row, post = job.row, job.post
    if post is None or post["status"] == "trash":
        return
    mark = own_mark(row, post)
    is_newer = is_ahead(row, post)
    # The site's clock may have stepped back, so the mark must say so too.
    is_older = is_behind(row, post) and (mark.written_at if mark else 0) < int(row.marked_at or 0)
    if not (is_newer or is_older):
        return
    files = own_files(post, mark, read_files(attempt.site, shown_file_ids(post, mark)))
    with attempt.saving([job], with_chat=True) as (session, now):
        if is_older:
            follow_older(session, job.row, post)
        else:
            follow_newer(session, job.row, post, files, now)
    job.deferred = True
    code = ReasonCode.SITE_RESTORED if is_older else ReasonCode.UNKNOWN_WORK
    sign = (
        _("post {post_id} is older than the database knows it", post_id=row.post_id)
        if is_older
        else _("post {post_id} is newer than the database knows it", post_id=row.post_id)
    )
    raise_alarm(attempt.database, row.site, PressrelayError(sign, code))


def _take_note(attempt: Attempt, jobs: Sequence[Job]) -> None:
    if not jobs:
        return
    with attempt.saving(jobs):
        for job in jobs:
            row, post = job.row, job.post
            if post is None or (
                post["status"] == "trash" and job.requested != RequestedAction.RESTORE
            ):
                row.post_status = "trash" if post else None
                job.outcome = PublicationState.REMOVED
                continue
            follow_replacement(row, post, job.homes)
            if post["status"] != "trash":
                learn_own_values(row, post, job.plan.status, in_doubt=job.recheck_at is not None)
            note_seen(row, post)
    attempt.each(_recall_body, jobs)


def _recall_body(attempt: Attempt, job: Job) -> None:
    """Format 1 did not keep our body, which a merge needs. The post's revisions may have it."""
    row = job.row
    if "content" in row.own_values or not row.own_bodies:
        return
    bodies = (site_value(revision, "content") for revision in revisions_of(attempt.site, row))
    forms = (form for body in bodies for form in (body, *job.homes.earlier_forms(body or "")))
    body = next((form for form in forms if was_written(row, "content", form)), None)
    if body is not None:
        with attempt.saving([job]):
            job.row.own_values = job.row.own_values | {"content": body}

"""Reads posts before they are changed, to respect what people have done to them."""

from collections.abc import Iterable, Sequence

from shared.core.errors import RemoteError
from shared.store.mirror.tables import PublicationState, RequestedAction
from shared.wordpress.client import Resource
from worker.mirror.attempt import Attempt
from worker.mirror.fields import READ_FIELDS, note_seen, site_value
from worker.mirror.job import Job
from worker.mirror.own_values import learn_own_values, was_written
from worker.mirror.reconcile import EVERY_STATUS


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
                    # Only a request by id can tell a deleted post from one that a list hides.
                    job.post = listed.get(job.row.post_id) or attempt.read_post(job, READ_FIELDS)
        _take_note(attempt, [job for job in group if job.is_open])


def _list_posts(attempt: Attempt, jobs: Sequence[Job]) -> dict[int | None, Resource]:
    ids = ",".join(str(job.row.post_id) for job in jobs)
    posts = attempt.site.find(
        attempt.route_of(jobs[0]), READ_FIELDS, include=ids, status=EVERY_STATUS, context="edit"
    )
    return {post["id"]: post for post in posts}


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
            if post["status"] != "trash":
                learn_own_values(row, post, job.plan.status, in_doubt=job.recheck_at is not None)
            note_seen(row, post)
    attempt.each(_recall_body, jobs)


def _recall_body(attempt: Attempt, job: Job) -> None:
    """Format 1 did not keep our body, which a merge needs. The post's revisions may have it."""
    row = job.row
    if "content" in row.own_values or not row.own_bodies:
        return
    route = f"{attempt.post_route(job)}/revisions"
    try:
        revisions = attempt.site.find(route, ("id", "content"), context="edit")
        bodies = (site_value(revision, "content") for revision in revisions)
        body = next((body for body in bodies if was_written(row, "content", body)), None)
    except RemoteError as error:
        # This type of post keeps none, or the account may not read them.
        if error.status not in (403, 404):
            raise
        return
    if body is not None:
        with attempt.saving([job]):
            job.row.own_values = job.row.own_values | {"content": body}

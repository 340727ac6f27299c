"""Carries out an operator's wishes: to retire a post, to undo its import, or to restore it."""

from shared.store.mirror_tables import State, Wish
from worker.mirror.attempt import Attempt
from worker.mirror.fields import changed_on_site
from worker.mirror.job import Job
from worker.mirror.reading import read_post

_TRASHED_BY_US = "trashing"


def is_withdrawn(job: Job) -> bool:
    return job.wish in (Wish.RETIRE, Wish.UNDO)


def withdraw(attempt: Attempt, job: Job) -> None:
    """Move the post to the trash. The wish stays, so a recheck undoes a late publish."""
    row = job.row
    post = read_post(attempt, job) if row.post_id is not None else None
    is_there = post is not None and post["status"] != "trash"
    if job.wish == Wish.UNDO and row.post_id is not None and row.post_status != _TRASHED_BY_US:
        # What a person has trashed, another import must not bring back.
        if post is None or not is_there:
            _spare(attempt, job)
            job.outcome = State.REMOVED
            return
        if changed_on_site(row, post, in_doubt=job.recheck_at is not None):
            _spare(attempt, job)
            job.outcome = State.MAPPED
            return
    with attempt.saving([job]):
        job.row.post_status = _TRASHED_BY_US
    if is_there:
        attempt.lease.check()
        attempt.site.delete(f"{attempt.route_of(job)}/{row.post_id}", force=False)
        job.notes.wrote = True
    job.outcome = State.RETIRED if job.wish == Wish.RETIRE else State.UNDONE


def prepare_restore(attempt: Attempt, job: Job) -> None:
    """Have an undone post written whole again, or made anew if the trash has been emptied."""
    if job.wish != Wish.RESTORE or job.row.post_id is None:
        return
    post = read_post(attempt, job)
    with attempt.saving([job]):
        row = job.row
        row.written = dict.fromkeys(row.written)
        row.post_digest = None
        if post is None:
            row.post_id = row.post_url = row.post_status = row.mapped_at = None
            row.written, row.own_bodies = {}, []


def _spare(attempt: Attempt, job: Job) -> None:
    with attempt.saving([job]):
        job.row.edited_on_site = True
        if job.row.wish == Wish.UNDO:
            job.row.wish = None

"""Publishes a post that a site with a slow clock has scheduled, taking its date for the future."""

from collections.abc import Iterable, Mapping
from typing import Any

from shared.wordpress.client import Resource
from worker.mirror.attempt import Attempt, note_settled
from worker.mirror.fields import note_answered, note_values
from worker.mirror.job import Job
from worker.mirror.writes import write_posts


def has_our_date(job: Job) -> bool:
    """Else an editor may have scheduled it. A new draft's reply shows no date."""
    ours = job.notes.fields.get("date_gmt")
    return bool(ours and job.post and job.post.get("date_gmt", ours) == ours)


def keeping_public(job: Job, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Our date, sent again before the site's clock has reached it, would hide the post."""
    post = job.post or {}
    if post.get("status") == "publish" and values.get("date_gmt", "") > post["modified_gmt"]:
        return {**values, "date_gmt": post["date_gmt"]}
    return values


def publish_scheduled(attempt: Attempt, jobs: Iterable[Job]) -> None:
    """Date each by the site's own clock, which the time of its last change shows."""
    changes = {
        job: {"date_gmt": job.post["modified_gmt"], "status": "publish"}
        for job in jobs
        if job.is_open and job.post and job.post["status"] == "future"
        if job.notes.fields["status"] == "publish"
    }
    for job in changes:
        # The message's date counts as written, so that no later update sends it again.
        job.notes.bases |= {name: job.notes.fields[name] for name in changes[job]}

    def record(job: Job, post: Resource) -> None:
        note_answered(job.row)
        note_values(job.row, changes[job], job.notes.bases, post)
        job.row.own_values = job.row.own_values | changes[job]
        note_settled(job)

    write_posts(attempt, changes, record)

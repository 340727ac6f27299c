"""Finds posts that the database has no record of, as after it was restored or lost."""

from collections.abc import Sequence
from itertools import islice

from shared.store.loop_guard import mirrored_posts
from shared.wordpress.client import PAGE_SIZE, Resource
from worker.mirror.attempt import Attempt
from worker.mirror.job import Job
from worker.mirror.post_dates import date_index_of, iso_date
from worker.mirror.reconcile import EVERY_STATUS, adopt_best
from worker.mirror.slugs import is_slug_for, key_hash

_FIELDS = ("id", "slug", "status", "date_gmt")
_MARGIN_SECONDS = 61


def find_forgotten_posts(attempt: Attempt) -> None:
    """An edited or exported message may have a post under another title, and so another slug."""
    for jobs in attempt.by_collection(filter(_may_have_a_post, attempt.jobs)):
        jobs.sort(key=lambda job: job.date)
        route = attempt.route_of(jobs[0])
        with attempt.blaming(jobs):
            if doubtful := _not_ruled_out(attempt, route, jobs):
                _search(attempt, route, doubtful)


def _may_have_a_post(job: Job) -> bool:
    is_old = job.row.import_id or any(p.is_edit or not p.is_live for p in job.item.parts)
    return job.row.post_id is None and bool(is_old)


def _not_ruled_out(attempt: Attempt, route: str, jobs: Sequence[Job]) -> Sequence[Job]:
    # An index pays only when more claims follow in the order of their dates.
    if not jobs[0].row.is_backlog:
        return jobs
    index = date_index_of(attempt.site, route, *_span(jobs))
    return [job for job in jobs if not index.rules_out(*_span([job]))]


def _search(attempt: Attempt, route: str, jobs: Sequence[Job]) -> None:
    """One request for all of their dates, unless the site has too much between them."""
    with attempt.blaming(jobs):
        after, before = _span(jobs)
        found = attempt.site.find(
            route, _FIELDS, status=EVERY_STATUS, after=iso_date(after), before=iso_date(before)
        )
        can_split = before - after > 4 * _MARGIN_SECONDS
        posts = list(islice(found, PAGE_SIZE if can_split else None))
        if can_split and len(posts) == PAGE_SIZE:
            _search(attempt, route, jobs[: len(jobs) // 2])
            _search(attempt, route, jobs[len(jobs) // 2 :])
            return
        for job in jobs:
            mark = key_hash(job.row.key)
            ours = [post for post in posts if mark in post.get("slug", "")]
            adopt_best(attempt, job, ours or _same_album(attempt, job, posts))


def _same_album(attempt: Attempt, job: Job, posts: Sequence[Resource]) -> list[Resource]:
    """An export does not name albums, so the key of one that came live is not known."""
    document = job.plan.document
    if document is None or not job.row.is_album or any(part.is_live for part in job.item.parts):
        return []
    alike = [
        post
        for post in posts
        if post["status"] != "draft"
        and f"{post.get('date_gmt')}+00:00" == iso_date(job.date)
        and is_slug_for(post.get("slug", ""), document.title)
    ]
    if not alike:
        return []
    with attempt.database.reading() as session:
        taken = mirrored_posts(session, [job.row.site], [post["id"] for post in alike])
    return [post for post in alike if post["id"] not in taken]


def _span(jobs: Sequence[Job]) -> tuple[int, int]:
    return jobs[0].date - _MARGIN_SECONDS, jobs[-1].date + _MARGIN_SECONDS

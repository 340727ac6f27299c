"""Finds out what earlier writes did: for recovery, for the recheck and for cleanup."""

from collections.abc import Iterable, Sequence
from typing import cast

from shared.core.errors import RemoteError
from shared.wordpress.client import Resource
from worker.mirror.adopt import adopt, find_unrecorded_post, listed_ids
from worker.mirror.attempt import Attempt, note_settled
from worker.mirror.fields import (
    EVERY_STATUS,
    TEXT_FIELDS,
    digest,
    is_untouched_draft,
    keyed_creates,
    sent_drafts,
)
from worker.mirror.found import date_of, own_mark
from worker.mirror.job import Job
from worker.mirror.keys import (
    EXISTS,
    close_write,
    epoch_of,
    key_and_version,
    open_write,
    send_keyed,
)
from worker.mirror.marking import is_made_by
from worker.mirror.own_values import holds_sent_draft
from worker.mirror.post_index import read_among
from worker.mirror.slugs import slug_variants

_FOUND_FIELDS = ("id", "slug", "status", "date_gmt", "modified_gmt")
_DRAFT_FIELDS = ("id", "status", "title.raw", "content.raw", "excerpt.raw")
# Web servers refuse long addresses, and each job adds a dozen slugs.
_JOBS_PER_LOOK_UP = 4
# The plugin takes a call for five minutes, by a clock that may be as far behind.
_CALL_LIFE_SECONDS = 600


def end_open_writes(attempt: Attempt) -> None:
    """Have the plugin refuse them from now on. What is read afterwards can then be trusted."""
    jobs = [job for job in attempt.open_jobs() if job.row.open_version]
    if not (jobs and (epoch := epoch_of(attempt))):
        return
    with attempt.saving(jobs) as (_, now):
        for job in jobs:
            open_write(attempt, job, now)
    # One that lacks its key gets none here, since nobody has looked at its post yet.
    writes = [key_and_version(job.row) for job in jobs]
    with attempt.blaming(jobs):
        answers = send_keyed(attempt.relay, attempt.claim.site, epoch, writes)
        for job, answer in zip(jobs, answers, strict=True):
            with attempt.blaming([job]):
                if isinstance(answer, RemoteError):
                    raise answer
                _follow_key(attempt, job, answer)


def _follow_key(attempt: Attempt, job: Job, key: Resource) -> None:
    """It tells all that the creates of this epoch have done."""
    with attempt.saving([job]):
        row = job.row
        ended = [write for write in keyed_creates(row) if write["epoch"] == attempt.epoch]
        if ended and row.post_id is None and key["made"] >= (row.open_version or 0):
            # Even one that a person has deleted since, so that it does not come back.
            _take_sent(job, key["post"] or {"id": key["id"], "status": "trash"}, key["untouched"])
        if ended:
            row.unanswered_writes = [w for w in row.unanswered_writes if w not in ended]
            row.create_sent = bool(sent_drafts(row))
        close_write(job, and_earlier=True)
    if job.row.post_id is None and key["post"]:
        _take_existing(attempt, job, key["post"])


def take_existing_posts(attempt: Attempt, jobs: Iterable[Job]) -> None:
    """The plugin has refused a create, and named the post that the message has."""
    for job in jobs:
        error = job.error
        if isinstance(error, RemoteError) and error.service_code == EXISTS:
            job.error = None
            with attempt.blaming([job]):
                _take_existing(attempt, job, cast(Resource, error.data)["post"])


def _take_existing(attempt: Attempt, job: Job, post: Resource) -> None:
    if not sent_drafts(job.row):
        adopt(attempt, job, post["id"])
    if job.row.post_id is None:
        adopt_best(attempt, job, [post])


def find_lost_posts(attempt: Attempt) -> None:
    """Adopt the post of each job whose create was sent, but whose id is not known."""
    lost = (job for job in attempt.jobs if job.row.post_id is None and job.row.create_sent)
    for jobs in attempt.by_collection(lost):
        for start in range(0, len(jobs), _JOBS_PER_LOOK_UP):
            group = jobs[start : start + _JOBS_PER_LOOK_UP]
            with attempt.blaming(group):
                for job, copies in _look_up(attempt, group).items():
                    adopt_best(attempt, job, copies or _search_by_mark(attempt, job))
    attempt.each(_outwait_keyed_create)


def find_forgotten_posts(attempt: Attempt) -> None:
    """Adopt the post that each job's message has from an earlier life of the database."""
    for jobs in attempt.by_collection(job for job in attempt.jobs if job.row.post_id is None):
        listed = listed_ids(attempt, jobs)
        for job in sorted(jobs, key=lambda job: job.date):
            with attempt.blaming([job]):
                post = find_unrecorded_post(attempt, job, listed[job])
                if post and job.row.create_sent and _may_be_own_create(job, post):
                    # The index may be minutes old.
                    fresh = read_among(attempt.site, attempt.route_of(job), [post["id"]])
                    adopt_best(attempt, job, list(fresh))
                elif post:
                    adopt(attempt, job, post["id"])


def _may_be_own_create(job: Job, post: Resource) -> bool:
    """One that has landed since the look-up, or has another slug now. A clone has another date."""
    if post["slug"] in slug_variants(str(job.row.slug)):
        return True
    mark = own_mark(job.row, post)
    return mark is not None and is_made_by(mark, job.row) and date_of(post) == job.date


def _outwait_keyed_create(attempt: Attempt, job: Job) -> None:
    """The plugin is off and cannot end it. It may be back when that lands, and make it public."""
    row = job.row
    if row.post_id is None and row.open_version and keyed_creates(row):
        left = max(row.written_at.values()) + _CALL_LIFE_SECONDS - attempt.claim.claimed_at
        if left > 0:
            job.deferred = True
            job.wait_seconds = min(left, attempt.settings.worker.poll_site_seconds)


def settle_taken_slug(attempt: Attempt, job: Job) -> None:
    """The new draft came back under another slug, so this message may have a post already."""
    draft = job.post
    if draft is None or job.row.post_id is not None:
        return
    copies = {copy["id"]: copy for copy in _look_up(attempt, [job])[job]}
    adopt_best(attempt, job, list((copies | {draft["id"]: draft}).values()))


def is_recheck_due(attempt: Attempt, job: Job) -> bool:
    row = job.row
    # On a flaky site each further request lowers a post's chance, so strays wait until it is out.
    if row.mapped_at is None and row.failures and not row.strikes:
        return False
    return job.recheck_at is not None and job.recheck_at <= attempt.claim.claimed_at


def finish_recheck(attempt: Attempt, job: Job) -> None:
    """Delete the drafts that landed late, and doubt every field that a late write could undo."""
    if not is_recheck_due(attempt, job):
        return
    if job.row.create_sent and job.row.post_id is not None:
        _delete_spare_drafts(attempt, job, _look_up(attempt, [job])[job])
    with attempt.saving([job]):
        row = job.row
        if (since := row.doubt_since) is not None:
            doubted = [name for name, at in row.written_at.items() if at >= since]
            row.written = row.written | dict.fromkeys(doubted)
        # Unless a stale worker has asked for another one since the claim.
        if row.recheck_at == job.recheck_at:
            row.recheck_at = row.doubt_since = None


def _look_up(attempt: Attempt, jobs: Sequence[Job]) -> dict[Job, list[Resource]]:
    """A failure raises: it must never be taken for "absent"."""
    owners = {slug: job for job in jobs for slug in slug_variants(str(job.row.slug))}
    copies: dict[Job, list[Resource]] = {job: [] for job in jobs}
    for post in attempt.site.find(
        attempt.route_of(jobs[0]), _FOUND_FIELDS, status=EVERY_STATUS, slug=",".join(owners)
    ):
        if owner := owners.get(post.get("slug", "")):
            copies[owner].append(post)
    return copies


def _search_by_mark(attempt: Attempt, job: Job) -> list[Resource]:
    """The plugin may have made a public post and gone, and an editor may have changed the slug."""
    row = job.row
    if not keyed_creates(row):
        return []
    # The two times in its mark.
    times = f":{int(row.created_at)}:{int(row.marked_at or 0)}:"
    query = {"status": EVERY_STATUS, "context": "edit", "search": times}
    posts = attempt.site.find(attempt.route_of(job), (*_FOUND_FIELDS, "content.raw"), **query)
    return [post for post in posts if own_mark(row, post)]


def adopt_best(attempt: Attempt, job: Job, copies: Sequence[Resource]) -> None:
    if not copies:
        return
    best = min(copies, key=_rank)
    if not _may_be_sent_draft(attempt, job, best):
        adopt(attempt, job, best["id"])
    if job.row.post_id is None:
        # A post that was made public at once is a draft only by a person's hand.
        statuses = {write.get("status", "draft") for write in sent_drafts(job.row)} or {"draft"}
        with attempt.saving([job]):
            _take_sent(job, best, "draft" in statuses and is_untouched_draft(best))
    _delete_spare_drafts(attempt, job, copies)
    if job.unanswered:
        # Only now: had a delete failed, the create would have stayed in doubt for the recheck.
        with attempt.saving([job]):
            note_settled(job)


def _may_be_sent_draft(attempt: Attempt, job: Job, copy: Resource) -> bool:
    """Or else an earlier life of the database made it."""
    if job.post is not None and job.post["id"] == copy["id"]:
        return True
    row, post = job.row, attempt.read_post(job, _DRAFT_FIELDS, copy["id"])
    mark = own_mark(row, post) if post else None
    if job.post is None or len(sent_drafts(row)) > 1:
        return is_made_by(mark, row) if mark else copy["status"] != "publish"
    # Its one create was answered, but a gateway may have sent that twice.
    if mark:
        return is_made_by(mark, row) and mark.written_at == int(row.marked_at or 0)
    return post is not None and is_untouched_draft(copy) and holds_sent_draft(row, post)


def _take_sent(job: Job, copy: Resource, is_untouched: bool) -> None:
    """While saving."""
    row = job.row
    row.take_post(copy["id"])
    row.written = dict.fromkeys(row.written)
    job.post = None
    whole = [write for write in keyed_creates(row) if write["status"] != "draft"]
    # A person may have worked on it, whose changes are told from what was sent.
    if whole and not is_untouched:
        row.own_values = {n: value for n, value in whole[-1].items() if n not in ("slug", "epoch")}
    elif copy["status"] == "draft" and not is_untouched and sent_drafts(row):
        row.own_values = {name: sent_drafts(row)[0].get(name, "") for name in TEXT_FIELDS}
    if copy["status"] in ("private", "pending") and job.plan.status == "publish" and not whole:
        # A person has taken it down, since we created a draft.
        row.written = row.written | {"status": digest(job.plan.status)}


def _rank(post: Resource) -> tuple[int, int]:
    """A post that readers may have seen must win, and next one that a person has trashed."""
    return {"trash": 1, "draft": 2}.get(post["status"], 0), post["id"]


def _delete_spare_drafts(attempt: Attempt, job: Job, copies: Sequence[Resource]) -> None:
    """Only those that hold what we sent: an editor's clone has our slug too."""
    for copy in copies:
        if copy["id"] == job.row.post_id or not is_untouched_draft(copy):
            continue
        draft = attempt.read_post(job, _DRAFT_FIELDS, copy["id"])
        if draft and draft["status"] == "draft" and holds_sent_draft(job.row, draft):
            attempt.delete(attempt.post_route(job, copy["id"]), force=True)

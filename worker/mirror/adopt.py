"""Finds posts that the database has no record of, as after it was restored or lost."""

from collections.abc import Sequence
from dataclasses import replace

from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.inbox.parts import message_key
from shared.store.mirror.claims import snapshots
from shared.store.mirror.found import found_by_sign, publications_at
from shared.telegram.export.albums import MOST_ALBUM_ITEMS
from shared.wordpress.client import Resource
from shared.wordpress.marks import Mark, marks_in, message_sign, short_digest
from worker.mirror.attempt import Attempt
from worker.mirror.fields import READ_FIELDS, hashes_of, is_untouched_draft, keys_of, raw_body
from worker.mirror.found import date_of, own_files, read_files, shown_file_ids, take_over
from worker.mirror.job import Job
from worker.mirror.marking import is_made_by
from worker.mirror.ownership import NotOursError, bears_our_sign
from worker.mirror.post_index import index_at, read_among
from worker.mirror.slugs import hash_in, is_slug_for, key_hash
from worker.mirror.unknown_posts import alarm_about

# A message takes a moment to get from Telegram to a command that is given it.
_NEW_SECONDS = 5


def listed_ids(attempt: Attempt, jobs: Sequence[Job]) -> dict[Job, set[int]]:
    """Of the posts that a scan of the site has found with each job's signs."""
    with attempt.database.reading() as session:
        signs = [sign for job in jobs for sign in _signs(job)]
        listed = found_by_sign(session, attempt.claim.site, signs)
    return {job: {n for sign in _signs(job) for n in listed.get(sign, ())} for job in jobs}


def find_unrecorded_post(attempt: Attempt, job: Job, listed: set[int]) -> Resource | None:
    """A new post costs no request: only a message that an earlier run could have had does."""
    route = attempt.route_of(job)
    posts = list(read_among(attempt.site, route, listed))
    if not posts and _may_have_a_post(attempt, job):
        posts = index_at(attempt.relay, job.row.site, route, job.date).posts
    ours = [post for post in posts if _is_for(job, post)]
    return choose_post(ours or _same_album(attempt, job, posts))


def forgotten_post_of(attempt: Attempt, job: Job, place: tuple[int, int], date: int) -> int | None:
    """The id of the post of another message, which this job's forwards."""
    site, route = job.row.site, attempt.route_of(job)
    slug_hash, sign = key_hash(message_key(*place)), message_sign(short_digest(place[0]), place[1])
    with attempt.database.reading() as session:
        listed = found_by_sign(session, site, [slug_hash, sign])
    ids = {number for numbers in listed.values() for number in numbers}
    posts = list(read_among(attempt.site, route, ids))
    for post in posts or index_at(attempt.relay, site, route, date).posts:
        marks = marks_in(raw_body(post))
        if slug_hash in hashes_of(post) or any(sign in mark.signs for mark in marks):
            return int(post["id"])
    return None


def _may_have_a_post(attempt: Attempt, job: Job) -> bool:
    if job.row.import_id or any(part.is_edit or not part.is_live for part in job.item.parts):
        return True
    started_at = attempt.relay.started_at
    return job.date < started_at - _NEW_SECONDS or job.row.created_at < started_at


def _signs(job: Job) -> list[str]:
    chat = short_digest(job.row.chat_id)
    return [key_hash(job.row.key), *(message_sign(chat, p.message_id) for p in job.item.parts)]


def _is_for(job: Job, post: Resource) -> bool:
    return key_hash(job.row.key) in hashes_of(post) or _mark_for(job, post) is not None


def _mark_for(job: Job, post: Resource) -> Mark | None:
    signs = set(_signs(job))
    return next((mark for mark in marks_in(raw_body(post)) if signs & mark.signs), None)


def choose_post(posts: Sequence[Resource]) -> Resource | None:
    """Of those that bear one message's sign. An editor's clone does, but it has no key."""
    if len(keyed := [post for post in posts if keys_of(post)]) == 1:
        return keyed[0]
    ours = [post for post in posts if hash_in(post.get("slug"))]
    # Our own repeated creates are drafts that nobody has touched.
    rivals = [post for post in posts if not (post in ours and is_untouched_draft(post))]
    living = [post for post in rivals if post["status"] != "trash"]
    if len(living) > 1:
        ids = " and ".join(str(post["id"]) for post in living)
        raise NotOursError(_("posts {ids} both seem to be its post", ids=ids), ReasonCode.TWO_POSTS)
    # A clone does not stand in for a post that a person has trashed.
    best = [post for post in living if post in ours] or [post for post in rivals if post in ours]
    return next(iter(best or living or rivals or posts), None)


def adopt(attempt: Attempt, job: Job, post_id: int) -> None:
    post = attempt.read_post(job, READ_FIELDS, post_id)
    if post is None or _is_anothers(attempt, job, post):
        return
    mark = _mark_for(job, post)
    files = own_files(post, mark, read_files(attempt.site, shown_file_ids(post, mark)))
    with attempt.saving([job], with_chat=True) as (session, now):
        row = job.row
        row.post_type = row.post_type if row.create_sent else job.plan.rules.post_type
        take_over(session, row, post, mark, files, now)
        if not mark and row.is_album and all(part.is_live for part in job.item.parts):
            row.adopted_parts = min(max(2, len(files)), MOST_ALBUM_ITEMS)
        (fresh,) = snapshots(session, [row])
    job.item, job.uploads = replace(job.item, stubs=fresh.stubs), fresh.uploads
    job.post = None
    if job.plan.document:
        job.plan = replace(job.plan, status=job.plan.routing.status)
    if not (row.create_sent and mark and is_made_by(mark, row)):
        alarm_about(attempt.relay, row.site, post_id, mark)


def _is_anothers(attempt: Attempt, job: Job, post: Resource) -> bool:
    """An export may split an album that came live. Its post then shows these messages already."""
    with attempt.database.reading() as session:
        rows = publications_at(session, job.row.site, [post["id"]])
    owner = next((row for row in rows if row.id != job.id and bears_our_sign(row, post)), None)
    if owner and _mark_for(job, post):
        routing = replace(
            job.plan.routing, skip_reason=_("it is in the post of p{id}", id=owner.id)
        )
        job.plan = replace(job.plan, routing=routing, document=None)
    return owner is not None


def _same_album(attempt: Attempt, job: Job, posts: Sequence[Resource]) -> list[Resource]:
    """Format 1 left only the hash of an album's id, which an export does not give."""
    document = job.plan.document
    if document is None or not job.row.is_album or any(part.is_live for part in job.item.parts):
        return []
    alike = [
        post
        for post in posts
        if date_of(post) == job.date and hash_in(post.get("slug")) and not raw_body(post)
    ]
    if named := [post for post in alike if is_slug_for(post["slug"], document.title)]:
        return named
    ids = [post["id"] for post in alike]
    whole = read_among(attempt.site, attempt.route_of(job), ids, READ_FIELDS)
    return [post for post in whole if len(shown_file_ids(post, None)) == len(document.files)]

"""Sends the writes of an attempt, in one batch where the site allows it."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from shared.core.errors import RemoteError
from shared.core.reasons import Fault
from shared.wordpress.client import Resource, Write
from shared.wordpress.marks import with_mark
from worker.mirror.attempt import (
    Attempt,
    SiteTroubleError,
    is_site_trouble,
    note_in_flight,
    note_settled,
)
from worker.mirror.fields import REPLY_FIELDS, draft_reply_fields, note_answered, note_sending
from worker.mirror.job import Job
from worker.mirror.marking import make_mark
from worker.mirror.slugs import post_slug

Answer = Resource | RemoteError


def write_posts(
    attempt: Attempt,
    changes: Mapping[Job, Mapping[str, Any]],
    record: Callable[[Job, Resource], None],
) -> None:
    """Create or update each job's post. `record` stores a reply, under the lease."""
    if not changes:
        return
    sent_before = {job: job.row.create_sent for job in changes}
    ours = {job: {n: job.notes.bases.get(n, v) for n, v in changes[job].items()} for job in changes}
    with attempt.saving(list(changes)) as (_, now):
        for job in changes:
            creating = job.row.post_id is None
            note_in_flight(job, now, "create" if creating else "update")
            if creating:
                _note_creating(job)
            if creating or "content" in changes[job]:
                job.row.marked_at = now
            note_sending(job.row, ours[job], now)

    writes = {job: _write(attempt, job, changes[job], ours[job], now) for job in changes}
    answers = _send(attempt, writes)

    with attempt.saving(list(changes)):
        for job in changes:
            answer = answers.get(job)
            if isinstance(answer, dict):
                job.post, job.notes.wrote = answer, True
                record(job, answer)
                continue
            job.error = answer
            if answer is None or not answer.maybe_done:
                note_settled(job)
                note_answered(job.row)
                # Unless a stale worker has asked for a recheck meanwhile, of its own create.
                if job.row.recheck_at is None:
                    job.row.create_sent = sent_before[job]
    if len(answers) < len(writes):
        raise SiteTroubleError


def _note_creating(job: Job) -> None:
    row, plan = job.row, job.plan
    row.slug = row.slug or post_slug(plan.document.title if plan.document else "", row.key)
    if not row.create_sent:
        row.post_type = plan.rules.post_type
    row.create_sent = True


def _write(
    attempt: Attempt, job: Job, fields: Mapping[str, Any], ours: Mapping[str, Any], now: float
) -> Write:
    if job.row.post_id is None or "content" in fields:
        body = with_mark(fields.get("content", ""), make_mark(job, ours, now))
        fields = {**fields, "content": body}
    if job.row.post_id is None:
        draft = {**fields, "slug": job.row.slug}
        shows_terms = not job.notes.remembered_tag_ids.isdisjoint(fields.get("tags", ()))
        return Write(attempt.route_of(job), draft, draft_reply_fields(job), shows_terms)
    return Write(attempt.post_route(job), fields, REPLY_FIELDS)


def _send(attempt: Attempt, writes: Mapping[Job, Write]) -> dict[Job, Answer]:
    """Each job's answer. A job without one was not sent, because the site failed before it."""
    answers = _send_batch(attempt, writes) if len(writes) > 1 and not attempt.batch_refused else {}
    for job, write in writes.items():
        if job in answers:
            continue
        attempt.lease.check()
        try:
            answers[job] = attempt.site.write(write)
        except RemoteError as error:
            answers[job] = error
            if is_site_trouble(error):
                break
    return answers


def _send_batch(attempt: Attempt, writes: Mapping[Job, Write]) -> dict[Job, Answer]:
    """Leaves out the jobs that the site will only take singly."""
    attempt.lease.check()
    attempt.batch_size = max(attempt.batch_size, len(writes))
    started = time.monotonic()
    try:
        answers = dict(zip(writes, attempt.site.write_batch(list(writes.values())), strict=True))
    except RemoteError as error:
        if error.fault is Fault.PASSING:
            attempt.batch_failed |= error.maybe_done
        else:
            attempt.batch_refused = True
            if not error.maybe_done:
                return {}
        return dict.fromkeys(writes, error)
    attempt.batch_seconds.append(time.monotonic() - started)
    allowed = {
        job: answer
        for job, answer in answers.items()
        if not (isinstance(answer, RemoteError) and answer.service_code == "rest_batch_not_allowed")
    }
    attempt.batch_refused = not allowed
    return allowed

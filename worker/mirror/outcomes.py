"""Ends an attempt: what becomes of each publication, and what was learnt about the site."""

from collections.abc import Iterator

import structlog

from shared.core.errors import PressrelayError, RemoteError, as_failure
from shared.core.language import _, joined
from shared.core.reasons import Fault, ReasonCode
from shared.core.retry import backoff_seconds
from shared.core.wording import AND
from shared.document.files import FileRef
from shared.store.alarms import raise_alarm
from shared.store.database import Session, locked_row
from shared.store.health.causes import end_idle_failures, end_site_outage
from shared.store.health.history import record_attempts, record_success
from shared.store.mirror.claims import doubt_unanswered
from shared.store.mirror.post_links import wake_linkers
from shared.store.mirror.tables import PublicationState, RequestedAction, SiteState
from shared.store.outbox.crossposts import DELETED
from shared.store.outbox.withdrawn import flag_announcements
from shared.store.tables import AttemptRecord
from worker.mirror.adopted import STILL_A_DRAFT
from worker.mirror.attempt import Attempt
from worker.mirror.fields import digest
from worker.mirror.job import Job, public_address
from worker.mirror.keys import start_again_if_refused
from worker.mirror.media import late_files, later_key, settle_uploads
from worker.mirror.ownership import NotOursError
from worker.mirror.site_health import update_site

log = structlog.get_logger()

_STRIKES_TO_FAIL = 3
# Enough for an import not to wait for it.
_FAILURES_OF_A_LATE_FILE = 5
_WITHDRAWN = (PublicationState.RETIRED, PublicationState.UNDONE)
_REASONS = {
    PublicationState.REMOVED: _("its post was trashed or deleted on the site"),
    PublicationState.RETIRED: _("an operator retired it"),
    PublicationState.UNDONE: _("its import was undone"),
}
_FIELD_NAMES = {
    "title": _("title"),
    "content": _("body"),
    "featured_media": _("cover"),
    "date_gmt": _("date"),
    "status": _("status"),
    "categories": _("categories"),
    "tags": _("tags"),
}
_OVERRIDDEN = _(
    "a correction was saved, but the post's page does not show it: a page builder or a cache "
    "shows its own copy, so correct that too"
)


def record_outcomes(attempt: Attempt) -> None:
    jobs = attempt.jobs
    wake_linkers(attempt.database, [job.id for job in jobs if _has_moved(job)])
    _tell_announcements(attempt)
    with attempt.database.transaction() as session:
        # The site before its publications, as in a claim.
        site = locked_row(session, SiteState, name=attempt.claim.site)
        rows, now = attempt.lease.locked(session, [job.id for job in jobs])
        for job in jobs:
            job.row = rows[job.id]
            start_again_if_refused(job)
        was_failing = site.reason is not None
        waiting_for_site = update_site(attempt, site, now)
        for job in jobs:
            doubt_unanswered(job.row, now, attempt.settings)
            if job.row.state == PublicationState.HELD and job.row.revision != job.revision:
                # A stranger's edit came meanwhile. What is in doubt waits with it.
                job.row.due_at = None
            elif job.error is not None:
                _fail(attempt, job, job.error, now, with_site=job in waiting_for_site)
            elif job.outcome is not None:
                is_shown = (
                    job.outcome is PublicationState.MAPPED and job.notes.shown_uploads is not None
                )
                late = late_files(job) if is_shown else {}
                _succeed(session, job, job.outcome, now)
                _try_later(attempt, job, late, now)
            elif job.deferred:
                job.row.due_at = now + job.wait_seconds
            attempt.lease.release(job.row)
        for route in sorted({job.row.route for job in jobs if job.notes.wrote and job.outcome}):
            record_success(session, route, now)
        records = [_record(attempt, job, now) for job in jobs if job.error or job.outcome]
        record_attempts(session, records)
    if was_failing and attempt.found_site_well:
        end_site_outage(attempt.database, attempt.settings, attempt.claim.site)
    elif was_failing and any(job.row.due_at is None for job in jobs):
        end_idle_failures(attempt.database, attempt.settings)
    for job in jobs:
        if job.row.reason_code == ReasonCode.POST_LOST:
            sign = PressrelayError(
                _("another post has the id of p{id}", id=job.id), ReasonCode.SITE_RESTORED
            )
            raise_alarm(attempt.database, job.row.site, sign)
        job.unanswered = None
        _log(job)


def _tell_announcements(attempt: Attempt) -> None:
    withdrawn = [job for job in attempt.jobs if job.outcome in _WITHDRAWN and job.error is None]
    for is_deleted in (False, True):
        posts = [job.row for job in withdrawn if job.is_deleted == is_deleted]
        flag_announcements(attempt.database, attempt.settings, posts, retract=is_deleted)


def _has_moved(job: Job) -> bool:
    """Its public address is new, perhaps since an attempt that died before this step."""
    address = public_address(job.row.post_status, job.row.post_url)
    return address != job.address or (address is not None and job.row.mapped_at is None)


def _succeed(session: Session, job: Job, outcome: PublicationState, now: float) -> None:
    row = job.row
    unchanged = row.revision == job.revision
    row.failures, row.strikes, row.failing_since, row.file_failures = 0, 0, None, {}
    row.updated_at, row.route = now, job.plan.rules.key
    _give_reason(job, outcome)
    if unchanged or outcome is not PublicationState.SKIPPED:
        row.state = outcome
    if unchanged and not job.notes.again:
        row.due_at = None
    if row.recheck_at is not None:
        row.due_at = min(row.recheck_at, row.due_at or row.recheck_at)
    elif row.post_id is not None:
        row.create_sent = False
    if row.requested == job.requested and job.requested in (
        RequestedAction.RESTORE,
        RequestedAction.PUBLISH,
        RequestedAction.USE_TELEGRAM,
        RequestedAction.KEEP_SITE,
    ):
        row.requested = None
    if job.plan.document and not (job.notes.is_left and row.title):
        row.title = job.plan.document.title
    if outcome is not PublicationState.MAPPED:
        row.conflicts = row.warnings = None
    elif job.notes.is_left:
        row.warnings = job.notes.warning or row.warnings
    elif job.notes.shown_uploads is not None:
        row.mapped_at = row.mapped_at or now
        row.conflicts = {n: digest(job.notes.fields[n]) for n in job.notes.conflicts} or None
        settle_uploads(session, job, job.notes.shown_uploads)
        row.warnings = "\n".join(_warnings(job)) or None


def _give_reason(job: Job, outcome: PublicationState) -> None:
    row = job.row
    skip_reason = None if job.notes.is_left else job.plan.routing.skip_reason
    row.reason = _REASONS.get(outcome) or skip_reason
    if job.skip_reason:
        row.set_reason(job.skip_reason)
    elif job.notes.warning and outcome is not PublicationState.MAPPED:
        row.reason = f"{row.reason}; {job.notes.warning}"
    elif job.is_deleted and outcome is PublicationState.RETIRED:
        row.reason, row.reason_code = DELETED, ReasonCode.MESSAGE_DELETED


def _try_later(attempt: Attempt, job: Job, late: dict[FileRef, int], now: float) -> None:
    """The post is out with links in place of these files, and comes back for them."""
    if not late:
        return
    row = job.row
    row.file_failures = {later_key(file): times for file, times in late.items()}
    why = row.missing_files[next(iter(late)).key]
    row.failures = _FAILURES_OF_A_LATE_FILE
    row.reason, row.reason_code = why["detail"], why["code"]
    at = now + backoff_seconds(min(late.values()), attempt.settings.worker.retry_base_seconds)
    row.due_at = min(at, row.due_at or at)


def _warnings(job: Job) -> Iterator[str]:
    row, document = job.row, job.plan.document
    for file in document.files if document else ():
        if file.key in row.missing_files:
            yield row.missing_files[file.key]["detail"]
    if names := [_FIELD_NAMES.get(name, name) for name in job.notes.conflicts - {"excerpt"}]:
        yield _(
            "its {what} changed on the site as well as in Telegram, and the site's version stays; "
            "settle it in the console, or with `pressrelay resolve p{id} --use-telegram` or "
            "--keep-site",
            what=joined(AND, sorted(names)),
            id=row.id,
        )
    if job.notes.warning:
        yield job.notes.warning
    is_still_a_draft = row.post_status == "draft" and STILL_A_DRAFT in (row.warnings or "")
    if is_still_a_draft and job.notes.warning != STILL_A_DRAFT:
        yield STILL_A_DRAFT
    if row.is_overridden:
        yield _OVERRIDDEN


def _fail(attempt: Attempt, job: Job, error: Exception, now: float, *, with_site: bool) -> None:
    row = job.row
    row.updated_at = now
    row.set_reason(as_failure(error))
    # An item that gets further each time must not wait longer each time.
    row.failures = 1 if job.notes.wrote or job.notes.moved_files else row.failures + 1
    row.failing_since = row.failing_since or now
    remote = error if isinstance(error, RemoteError) else None
    if remote is None or remote.fault in (Fault.ITEM, Fault.FILE):
        row.strikes += _STRIKES_TO_FAIL if isinstance(error, NotOursError) else 1
    if row.revision != job.revision:
        return
    if row.strikes >= _STRIKES_TO_FAIL:
        row.state = PublicationState.FAILED
        row.due_at = row.recheck_at if (row.recheck_at or 0) > now else None
    elif with_site:
        # The site's own backoff holds it, and lets it go as soon as the site answers.
        row.due_at = now
    else:
        wait = backoff_seconds(row.failures, attempt.settings.worker.retry_base_seconds)
        row.due_at = now + max(wait, (remote and remote.retry_after) or 0)


def _record(attempt: Attempt, job: Job, now: float) -> AttemptRecord:
    row = job.row
    if job.error is None:
        done = (
            _("post {post_id} is {post_status}", post_id=row.post_id, post_status=row.post_status)
            if job.notes.wrote
            else _("nothing to write")
        )
        outcome, reply = str(job.outcome), row.reason or done
    else:
        outcome, reply = (
            "failed" if row.state == PublicationState.FAILED else "error",
            str(as_failure(job.error)),
        )
    return AttemptRecord(
        kind="publication",
        item_id=job.id,
        route=row.route,
        ended_at=now,
        seconds=now - attempt.claim.claimed_at,
        outcome=outcome,
        reply=reply,
    )


def _log(job: Job) -> None:
    row = job.row
    names = {"item": f"p{job.id}", "site": row.site, "key": row.key}
    if job.error is not None:
        event = (
            "wordpress.failed" if row.state == PublicationState.FAILED else "wordpress.will_retry"
        )
        log.warning(event, **names, reason=row.explanation)
    elif job.deferred:
        log.info("wordpress.deferred", **names)
    elif job.outcome is PublicationState.MAPPED:
        event = "wordpress.mapped" if job.notes.wrote else "wordpress.unchanged"
        log.info(event, **names, url=row.post_url)
        if row.warnings and job.notes.wrote:
            log.warning("wordpress.incomplete", **names, reason=row.warnings)
    elif job.outcome is not None:
        log.info(f"wordpress.{job.outcome}", **names, reason=row.explanation)

"""Decides whether a message that has no post, and passes its route's filter, is to get one."""

from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.mirror.tables import PublicationState, RequestedAction
from worker.mirror.attempt import Attempt
from worker.mirror.forwards import (
    release_source,
    skip_copies,
    skip_forward_of_forgotten,
    skip_forwarded_announcement,
)
from worker.mirror.teasers import skip_teasers

_UNSEEN_EDIT = _("it is an edit of an old message that pressrelay never saw, or a reaction to one")


def admit(attempt: Attempt) -> None:
    """Call this once forgotten posts are found: it never touches a post that exists."""
    new = [job for job in attempt.open_jobs() if job.row.post_id is None]
    for job in new:
        if job.plan.document is None:
            job.outcome = PublicationState.SKIPPED
    attempt.each(skip_forwarded_announcement, new)
    attempt.each(skip_forward_of_forgotten, new)
    # One with a slug was admitted before, and its post may have been lost since.
    unasked = [j for j in new if j.requested != RequestedAction.PUBLISH and j.row.slug is None]
    for job in unasked:
        if job.is_open and job.row.is_unseen_edit:
            job.skip(PressrelayError(_UNSEEN_EDIT, ReasonCode.UNSEEN_EDIT))
    skip_teasers(attempt, unasked)
    skip_copies(attempt, [job for job in new if job.is_open])
    for job in new:
        if job.outcome is PublicationState.SKIPPED and job.row.holds_source:
            release_source(attempt, job)

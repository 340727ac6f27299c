"""Gives a message one post on a site, however often it is forwarded into the site's channels."""

from collections.abc import Sequence

from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.database import Session
from shared.store.inbox.chat_names import owners_for, routes_of
from shared.store.inbox.parts import is_used
from shared.store.inbox.tables import Part
from shared.store.loop_guard import is_forwarded_announcement
from shared.store.mirror.claims import used_parts
from shared.store.mirror.forwards import (
    copies_of,
    forwarded_among,
    is_placed,
    keys_of,
    lock_sources,
)
from shared.store.mirror.tables import Publication, PublicationState, RequestedAction
from shared.telegram.forwards import forwarded_place
from shared.telegram.messages import parse_message
from worker.mirror.adopt import forgotten_post_of
from worker.mirror.attempt import Attempt
from worker.mirror.filters import route_post
from worker.mirror.job import Job

_WAITING = (PublicationState.STAGED, PublicationState.PENDING)


def skip_forwarded_announcement(attempt: Attempt, job: Job) -> None:
    if forwards := [message for message in job.plan.messages if message.forward_origin]:
        with attempt.database.reading() as session:
            if any(is_forwarded_announcement(session, message) for message in forwards):
                job.skip(PressrelayError(_("it is a forward of our announcement"), ReasonCode.COPY))


def skip_forward_of_forgotten(attempt: Attempt, job: Job) -> None:
    """Its original is in a chat of this site, and may have a post that the database has lost."""
    message = job.plan.messages[0]
    origin, place = message.forward_origin, forwarded_place(message)
    if not (origin and origin.chat and origin.date and place):
        return
    with attempt.database.reading() as session:
        chat = place[0], origin.chat.username
        routes = routes_of(attempt.settings, owners_for(session, attempt.settings, chat), *chat)
        if job.row.site not in {site for route in routes for site in route.sites} or is_used(
            session, job.row.site, *place
        ):
            return
    if post_id := forgotten_post_of(attempt, job, place, origin.date):
        detail = _("it is a forward of the message of the site's post {post_id}", post_id=post_id)
        job.skip(PressrelayError(detail, ReasonCode.COPY))


def skip_copies(attempt: Attempt, jobs: Sequence[Job]) -> None:
    """A forward that is stored after this look finds its original waiting, and gives way."""
    if not jobs:
        return
    keys = {job: keys_of(job.item.parts) for job in jobs}
    with attempt.database.reading() as session:
        forwarded = forwarded_among(session, set().union(*keys.values()))
    attempt.each(_take_source, (j for j in jobs if _is_forward(j) or keys[j] & forwarded))


def release_source(attempt: Attempt, job: Job) -> None:
    """It makes no post after all, so another copy may."""
    with attempt.saving([job]):
        job.row.holds_source = False


def _take_source(attempt: Attempt, job: Job) -> None:
    with attempt.saving([job]) as (session, _now):
        lock_sources(session, job.row.site)
        shown = {part: _shown_by(session, attempt.settings, job, part) for part in job.item.parts}
        others = [other for copies in shown.values() for other, _copy in copies]
        is_sure = all(
            is_placed(part) and any(is_placed(copy) for _other, copy in copies)
            for part, copies in shown.items()
        )
        is_overruled = job.requested == RequestedAction.PUBLISH and not is_sure
        job.row.holds_source = is_overruled or not others
    if job.row.holds_source:
        return
    other = min(others, key=lambda row: row.id)
    if is_sure:
        detail = _("it is the same message as p{id}, and a message makes one post", id=other.id)
        job.skip(PressrelayError(detail, ReasonCode.COPY))
    else:
        detail = _("it repeats p{id}, wholly or in part, and one of them is a forward", id=other.id)
        job.skip(PressrelayError(detail, ReasonCode.LIKELY_COPY))


def _shown_by(
    session: Session, settings: Settings, job: Job, part: Part
) -> list[tuple[Publication, Part]]:
    """The copies that have the post, and those that wait for it and go first."""
    # Another may just have given way to this one.
    gives_way = not job.row.holds_source
    return [
        (row, copy)
        for row, copy in copies_of(session, job.row, part)
        if row.post_id is not None
        or row.holds_source
        or (gives_way and _rank(copy) < _rank(part) and _will_make_post(session, settings, row))
    ]


def _rank(part: Part) -> tuple[bool, float, int, int]:
    """Only the original gets the author's edits. The first forward may have a forgotten post."""
    is_forward = part.forward_key is not None
    return is_forward, float(part.payload["date"]), part.chat_id, part.message_id


def _will_make_post(session: Session, settings: Settings, row: Publication) -> bool:
    rules = settings.mirror_routes(row.chat_id, row.chat_username).get(row.site)
    if rules is None or row.state not in _WAITING or row.is_unseen_edit or row.is_taken_down:
        return False
    messages = [parse_message(part.payload) for _id, part in used_parts(session, [row.id])]
    return route_post(messages, rules).skip_reason is None


def _is_forward(job: Job) -> bool:
    return any(message.forward_origin for message in job.plan.messages)

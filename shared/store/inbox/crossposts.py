"""Gives a stored part to its delivery in a crosspost route's channel."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from shared.core.errors import BadInputError, PressrelayError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.settings.crosspost import CrosspostRoute
from shared.store.database import Session, clock
from shared.store.inbox.parts import (
    ARCHIVE_AGE_SECONDS,
    AlbumTimes,
    Stored,
    first_line,
    is_ours,
    lock_chat,
)
from shared.store.inbox.tables import Part
from shared.store.outbox.crossposts import DeliveryPart, is_wanted, parts_of, select_crossposts
from shared.store.outbox.feeds import lock_feeds
from shared.store.outbox.tables import NO_SITE, Delivery, DeliveryState
from shared.telegram.links import post_url
from shared.telegram.messages import Message
from shared.telegram.to_document.compose import compose
from shared.telegram.updates import Arrival

_OUR_OWN = PressrelayError(_("pressrelay itself sent it"), ReasonCode.COPY)
_ONLY_EDITED = _("only an edit of it came, so it is an old post, or may have been sent before")
_WITHDRAWN = _("the post no longer passes the route's filter")


def crosspost_part(
    session: Session,
    route: CrosspostRoute,
    arrival: Arrival,
    part: Part,
    times: AlbumTimes,
    held_for: str | None,
) -> Stored:
    """If the part is news to the route's channel, make its delivery due or hold it."""
    lock_feeds(session, [route.key])
    row, use = find_crosspost(session, route, part)
    now, message = clock(session), arrival.message
    if row is None:
        session.add(row := Delivery(**crosspost_values(route, message, now), new_at=now))
        # A reaction comes as an edit too, and must not bring an old post to the channel's end.
        # Nor one that went out before the database was lost or restored.
        if not arrival.is_new_post:
            row.become(DeliveryState.ARCHIVE, now, _ONLY_EDITED)
            row.is_archive = True
        else:
            _admit(row, now, held_for)
        session.flush()
    elif row.state == DeliveryState.ARCHIVE and _is_new(row, arrival, now):
        _admit(row, now, held_for)
    elif use and use.revision == part.revision:
        return Stored(row, changed=False)
    row.route = route.key
    note_part(session, row, part, use)
    if use is None and not row.pieces and is_ours(session, arrival):
        if row.state in (DeliveryState.PENDING, DeliveryState.HELD, DeliveryState.ARCHIVE):
            row.become(DeliveryState.SKIPPED, now, _OUR_OWN)
        return Stored(row, changed=False)
    if not row.pieces and (line := first_line(message)):
        row.title = line
    take_up_change(session, route, row, now)
    if message.media_group_id:
        _gather_album(session, route, row, times, now)
    return Stored(row, changed=True)


def find_crosspost(
    session: Session, route: CrosspostRoute, part: Part
) -> tuple[Delivery | None, DeliveryPart | None]:
    """The part's delivery, or its album's."""
    message_ids: Any = [part.message_id]
    if part.media_group_id:
        album = {"chat_id": part.chat_id, "media_group_id": part.media_group_id}
        message_ids = select(Part.message_id).filter_by(**album)
    query = select_crossposts(part.chat_id, message_ids, route.messenger, [str(route.chat)])
    found = session.execute(query).all()
    own = ((row, use) for row, use in found if use.message_id == part.message_id)
    return next(own, (found[0][0] if found else None, None))


def has_crosspost(session: Session, route: CrosspostRoute, part: Part) -> bool:
    """It loads no row, as the route's feed is not locked yet."""
    query = select_crossposts(part.chat_id, [part.message_id], route.messenger, [str(route.chat)])
    return bool(session.scalar(select(query.exists())))


class KnownCrossposts(NamedTuple):
    """What is stored of some messages, and their crossposts in one channel."""

    parts: dict[int, Part]
    uses: dict[int, DeliveryPart]
    """Both by message id."""
    rows: dict[int, Delivery]
    parts_of: dict[int, Sequence[Part]]
    """Both by the delivery's id."""


def lock_crossposts(
    session: Session, route: CrosspostRoute, chat_id: int, message_ids: Collection[int]
) -> KnownCrossposts:
    lock_chat(session, chat_id)
    lock_feeds(session, [route.key])
    parts = select(Part).filter_by(chat_id=chat_id).where(Part.message_id.in_(message_ids))
    known = KnownCrossposts({part.message_id: part for part in session.scalars(parts)}, {}, {}, {})
    query = select_crossposts(chat_id, message_ids, route.messenger, [str(route.chat)])
    for row, use in session.execute(query).all():
        known.uses[use.message_id], known.rows[row.id] = use, row
    known.parts_of.update({row.id: parts_of(session, row) for row in known.rows.values()})
    return known


def add_to_archive(session: Session, route: CrosspostRoute, message: Message) -> Delivery:
    now = clock(session)
    session.add(row := Delivery(**crosspost_values(route, message, now)))
    row.become(DeliveryState.ARCHIVE, now)
    row.is_archive = True
    session.flush()
    return row


def crosspost_values(route: CrosspostRoute, message: Message, now: float) -> dict[str, Any]:
    return {
        "site": NO_SITE,
        "from_chat_id": message.chat.id,
        "post_id": message.message_id,
        "messenger": route.messenger,
        "chat": str(route.chat),
        "route": route.key,
        "post_type": "",
        "created_at": now,
        "updated_at": now,
        "title": first_line(message) or _title_without_words(route, message),
        "url": post_url(message.chat, message.message_id),
        "published_at": message.date,
    }


def _title_without_words(route: CrosspostRoute, message: Message) -> str:
    try:
        return compose([message], route, lambda: route.timezone).title
    except BadInputError:
        return ""


def note_part(session: Session, row: Delivery, part: Part, use: DeliveryPart | None) -> None:
    if use is None:
        use = DeliveryPart(chat_id=part.chat_id, message_id=part.message_id, delivery_id=row.id)
        session.add(use)
    use.revision = part.revision
    row.revision, row.is_routine = row.revision + 1, False


def take_up_change(session: Session, route: CrosspostRoute, row: Delivery, now: float) -> None:
    """Its post has changed. An attempt that is under way learns that from `revision`."""
    is_filtered = row.state == DeliveryState.SKIPPED and row.reason_code != ReasonCode.COPY
    if row.state == DeliveryState.SENT:
        row.due_at = now if row.sent_at else None
    elif row.is_stalled and row.standing and not is_wanted(session, route, row):
        if route.retract:
            row.cut_short(now, _WITHDRAWN, may_go_on=row.state != DeliveryState.DROPPED)
    elif row.may_return:
        if is_wanted(session, route, row):
            row.come_back(now)
    elif is_filtered or row.state == DeliveryState.FAILED:
        row.become(DeliveryState.PENDING, now, due_at=now)


def _is_new(row: Delivery, arrival: Arrival, now: float) -> bool:
    """The message itself may come after its edit, or after an export that holds it."""
    is_due = row.reason == _ONLY_EDITED or row.published_at > now - ARCHIVE_AGE_SECONDS
    return arrival.is_new_post and is_due


def _admit(row: Delivery, now: float, held_for: str | None) -> None:
    row.is_archive = False
    if held_for:
        row.become(DeliveryState.HELD, now, held_for)
    else:
        row.become(DeliveryState.PENDING, now, due_at=now)


def _gather_album(
    session: Session, route: CrosspostRoute, row: Delivery, times: AlbumTimes, now: float
) -> None:
    if row.state not in (DeliveryState.PENDING, DeliveryState.SENT) or row.due_at is None:
        return
    if row.pieces:
        row.due_at = now + times.quiet
        return
    has_words = any(part.has_words for part in parts_of(session, row))
    row.due_at = times.quiet_until(now, has_words=has_words)
    if row.album_quiet_until or times.waits_for_ingest(session, route.from_account):
        row.album_quiet_until, row.due_at = row.due_at, row.due_at + times.for_ingest

"""Where the two directions meet: what keeps each from repeating the other."""

from collections.abc import Collection
from functools import cache
from hashlib import sha256

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Executable,
    Select,
    and_,
    bindparam,
    select,
    union_all,
)

from shared.store.database import Session
from shared.store.mirror.tables import Publication
from shared.store.outbox.tables import MAYBE_SEEN, Delivery, RetractedMessage


def announced_message_ids(session: Session, chat_id: int, username: str | None) -> set[int]:
    """The messages of a Telegram chat that are known to be our own announcements."""
    in_chat = Delivery.chat_id == chat_id
    if username:
        in_chat |= Delivery.chat == f"@{username.lower()}"
    ids = select(Delivery.message_id).where(_sent_to_telegram(), in_chat)
    found = [*session.scalars(ids), *session.scalars(_retracted_from(chat_id))]
    return {int(message_id) for message_id in found if message_id}


def is_announcement(session: Session, chat_id: int, message_id: int, text: str) -> bool:
    """Known by its id, or by its text while Telegram's answer is under way or lost."""
    by_id = Delivery.message_id == str(message_id)
    by_text = Delivery.message_id.is_(None) & (Delivery.text_digest == text_digest(text))
    ours = select(Delivery.message_id).where(_sent_to_telegram(), Delivery.chat_id == chat_id)
    retracted = _retracted_from(chat_id).filter_by(message_id=str(message_id))
    # With OR, SQLite would read every announcement of the chat.
    found = union_all(ours.where(by_id), ours.where(by_text), retracted).exists()
    return bool(session.scalar(select(found)))


def may_hold_announcement(session: Session, chat_id: int, message_ids: Collection[int]) -> bool:
    """False if `is_announcement` is false for all of these messages."""
    asked = {"chat_id": chat_id, "message_ids": [str(number) for number in message_ids]}
    return session.connection().execute(_possible_announcement(), asked).first() is not None


@cache
def _possible_announcement() -> Executable:
    chat_id: BindParameter[int] = bindparam("chat_id")
    ids: BindParameter[str] = bindparam("message_ids", expanding=True)
    here, by_id = Delivery.chat_id == chat_id, Delivery.message_id.in_(ids)
    unanswered = Delivery.message_id.is_(None)
    ours = select(Delivery.message_id).where(
        _sent_to_telegram(), (here & by_id) | (here & unanswered)
    )
    retracted = _retracted_from(chat_id).where(RetractedMessage.message_id.in_(ids))
    return union_all(ours, retracted).limit(1)


def text_digest(text: str) -> str:
    """Messengers trim and fold white space, so it does not count."""
    return sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:32]


def mirrored_posts(
    session: Session, sites: Collection[str], post_ids: Collection[int]
) -> dict[int, Publication]:
    """The publications that made these posts, by post id."""
    query = select(Publication).where(
        Publication.site.in_(sites), Publication.post_id.in_(post_ids)
    )
    return {row.post_id: row for row in session.scalars(query) if row.post_id}


def twin_of(
    session: Session, row: Delivery, sites: Collection[str], chat_id: int
) -> Delivery | None:
    """The same article in the same chat, sent by a route that spells either differently."""
    twins = select(Delivery).where(
        Delivery.site.in_(sites),
        Delivery.post_id == row.post_id,
        Delivery.messenger == row.messenger,
        Delivery.chat_id == chat_id,
        Delivery.state.in_(MAYBE_SEEN),
        Delivery.id != row.id,
    )
    return session.scalar(twins.limit(1))


def note_retracted(session: Session, row: Delivery) -> None:
    names = {"messenger": row.messenger, "chat_id": row.chat_id, "message_id": row.message_id}
    session.merge(RetractedMessage(**names))


def _retracted_from(chat_id: object) -> Select[str]:
    return select(RetractedMessage.message_id).filter_by(messenger="telegram", chat_id=chat_id)


def _sent_to_telegram() -> ColumnElement[bool]:
    return and_(Delivery.messenger == "telegram", Delivery.sent_at.is_not(None))

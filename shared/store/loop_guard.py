"""Where the two directions meet: what keeps each from repeating the other."""

from collections.abc import Collection
from functools import cache
from hashlib import sha256
from typing import Any

from sqlalchemy import Executable, Select, bindparam, select, union_all

from shared.destinations.channel import channel_key
from shared.settings.root import Settings
from shared.store.database import Session, lock_name
from shared.store.mirror.tables import Publication
from shared.store.outbox.deliveries import select_known_ids
from shared.store.outbox.pieces import Piece, PieceState, StoredReceipt
from shared.store.outbox.tables import MAYBE_SEEN, Delivery
from shared.telegram.settings import SERVICE

CAME_FROM_HERE = "it was mirrored from this channel"


def announced_message_ids(session: Session, chat_id: int, username: str | None) -> set[int]:
    """The messages of a Telegram chat that are known to be our own, deleted ones included."""
    in_chat = Piece.chat_id == str(chat_id)
    if username:
        in_chat |= Delivery.chat == f"@{username.lower()}"
    ids = select(StoredReceipt.message_id).join(Piece).join(Delivery)
    return set(map(int, session.scalars(ids.where(Piece.messenger == SERVICE, in_chat))))


def unanswered_announcements(session: Session, chat_id: int) -> set[str | None]:
    """The text digests of what was sent to a Telegram chat without a message id coming back."""
    return set(session.scalars(_without_receipt(str(chat_id))))


def is_announcement(session: Session, chat_id: int, message_id: int, text: str) -> bool:
    """Known by its id, or by its text while Telegram's answer is under way or lost."""
    by_text = _without_receipt(str(chat_id)).where(Piece.text_digest == text_digest(text))
    found = union_all(select_known_ids(SERVICE, str(chat_id), [str(message_id)]), by_text).exists()
    return bool(session.scalar(select(found)))


def may_hold_announcement(session: Session, chat_id: int, message_ids: Collection[int]) -> bool:
    """False if `is_announcement` is false for all of these messages."""
    asked = {"chat_id": str(chat_id), "message_ids": [str(number) for number in message_ids]}
    return session.connection().execute(_possible_announcement(), asked).first() is not None


@cache
def _possible_announcement() -> Executable:
    chat_id: Any = bindparam("chat_id")
    by_id = select_known_ids(SERVICE, chat_id, bindparam("message_ids", expanding=True))
    return union_all(by_id, _without_receipt(chat_id)).limit(1)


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


def came_from(publication: Publication | None, *channels: str) -> bool:
    if publication is None:
        return False
    names = publication.chat_id, f"@{(publication.chat_username or '').lower()}"
    return any(channel_key(SERVICE, str(name)) in channels for name in names)


def reason_not_here(
    session: Session, settings: Settings, row: Delivery, chat_id: str
) -> str | None:
    """Why the chat must not get it. It locks the chat, so that of two twins one goes first."""
    sites = settings.names_of_site(row.site)
    origin = mirrored_posts(session, sites, [row.post_id]).get(row.post_id)
    resolved = channel_key(row.messenger, chat_id)
    if came_from(origin, row.channel, resolved):
        return CAME_FROM_HERE
    lock_name(session, f"announce:{resolved}")
    # The same article in the same chat, sent by a route that spells either differently.
    twins = select(Delivery.id).where(
        Delivery.site.in_(sites),
        Delivery.post_id == row.post_id,
        Delivery.messenger == row.messenger,
        Delivery.id != row.id,
        Delivery.pieces.any(
            (Piece.chat_id == chat_id)
            & (Delivery.state.in_(MAYBE_SEEN) | (Piece.state == PieceState.SENT))
        ),
    )
    twin = session.scalar(twins.limit(1))
    return f"it is in this chat already, as a{twin}" if twin else None


def _without_receipt(chat_id: Any) -> Select[str | None]:
    ours = select(Piece.text_digest).filter_by(messenger=SERVICE, chat_id=chat_id)
    return ours.where((Piece.state == PieceState.UNANSWERED) | (Piece.state == PieceState.ASSUMED))

"""Which of the inbox's parts each crosspost is made of."""

from collections.abc import Collection, Sequence

from sqlalchemy import BigInteger, ForeignKey, Select, select
from sqlalchemy.orm import Mapped, mapped_column

from shared.core.language import _
from shared.settings.crosspost import CrosspostRoute
from shared.store.database import Session
from shared.store.inbox.tables import Deletion, Part
from shared.store.outbox.tables import Delivery
from shared.store.tables import Table
from shared.telegram.messages import Message, parse_message
from shared.telegram.to_document.filters import Verbatim

DELETED = _("its message was deleted in Telegram")


class DeliveryPart(Table):
    """A part belongs to one delivery in each channel."""

    __tablename__ = "delivery_parts"

    chat_id: Mapped[int] = mapped_column(primary_key=True)
    message_id: Mapped[int] = mapped_column(primary_key=True)
    delivery_id: Mapped[int] = mapped_column(
        BigInteger, ForeignKey("announcements.id"), primary_key=True, index=True
    )
    revision: Mapped[int]
    """The part's, when the delivery last heard of it."""
    deletion: Mapped[str | None]
    """A `Deletion`."""


def uses_of(row: Delivery) -> Sequence[DeliveryPart]:
    session = Session.object_session(row)
    assert session is not None
    return session.scalars(select(DeliveryPart).filter_by(delivery_id=row.id)).all()


def gone_ids(session: Session, row: Delivery) -> set[int]:
    ids = select(DeliveryPart.message_id).filter_by(delivery_id=row.id, deletion=Deletion.GONE)
    return set(session.scalars(ids))


def parts_of(session: Session, row: Delivery) -> Sequence[Part]:
    is_its = (DeliveryPart.chat_id == Part.chat_id) & (DeliveryPart.message_id == Part.message_id)
    query = select(Part).join(DeliveryPart, is_its).where(DeliveryPart.delivery_id == row.id)
    return session.scalars(query.order_by(Part.message_id)).all()


def messages_in(parts: Sequence[Part]) -> list[Message]:
    return [parse_message(part.payload) for part in parts]


def is_wanted(session: Session, route: CrosspostRoute, row: Delivery) -> bool:
    parts = parts_of(session, row)
    if row.is_cleared_to_retract and len(gone_ids(session, row)) == len(parts):
        return False
    return Verbatim(messages_in(parts), route).reason_to_skip() is None


def select_crossposts(
    chat_id: int, message_ids: Collection[int] | Select[int], messenger: str, chats: Collection[str]
) -> Select[Delivery, DeliveryPart]:
    """Of these messages, in a chat that is spelt in any of these ways."""
    query = select(Delivery, DeliveryPart).join(DeliveryPart)
    return query.where(
        DeliveryPart.chat_id == chat_id,
        DeliveryPart.message_id.in_(message_ids),
        Delivery.messenger == messenger,
        Delivery.chat.in_(chats),
    ).order_by(DeliveryPart.message_id)


def copies_of(session: Session, row: Delivery, message_ids: Collection[int]) -> dict[int, Delivery]:
    """The crossposts of its chat's other messages that readers of its channel have."""
    query = select_crossposts(row.from_chat_id, message_ids, row.messenger, [row.chat])
    found = session.execute(query) if message_ids else ()
    return {
        use.message_id: other
        for other, use in found
        if other.id != row.id and other.shown and other.shown[0].receipts
    }


def is_passed(session: Session, row: Delivery) -> bool:
    """Whether its channel has had another message since its last."""
    later = select(Delivery.id).filter_by(messenger=row.messenger, chat=row.chat)
    return session.scalar(later.where(Delivery.sent_at > (row.sent_at or 0)).limit(1)) is not None

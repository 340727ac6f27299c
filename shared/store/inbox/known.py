"""What is stored of a chat, for comparing it with the chat itself."""

from typing import Any

from sqlalchemy import func, select

from shared.store.database import Database
from shared.store.inbox.tables import Part

_LAST_PARTS = 200


def first_stored_id(database: Database, chat_id: int) -> int | None:
    with database.reading() as session:
        return session.scalar(select(func.min(Part.message_id)).filter_by(chat_id=chat_id))


def is_stored(database: Database, chat_id: int, message_id: int) -> bool:
    with database.reading() as session:
        return session.get(Part, (chat_id, message_id)) is not None


def last_delivered(database: Database, chat_id: int) -> dict[int, dict[str, Any]]:
    """Newest first, some messages that came in an update, and so not from the reader itself."""
    last = select(Part).filter_by(chat_id=chat_id).order_by(Part.message_id.desc())
    with database.reading() as session:
        parts = session.scalars(last.limit(_LAST_PARTS))
        return {part.message_id: part.payload for part in parts if part.is_live and part.version[3]}

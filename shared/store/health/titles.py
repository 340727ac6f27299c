"""What the services call the chats, kept so that no page or alert has to ask."""

from collections.abc import Collection, Mapping

from sqlalchemy import select

from shared.core.checks import FoundChat
from shared.store.database import Database, Session, clock, locked_row
from shared.store.health.tables import ChatTitle
from shared.store.outbox.pieces import Piece, PieceState, StoredReceipt
from shared.store.outbox.tables import Delivery

Titles = Mapping[str, str]
"""By the channel's key."""


def read_titles(session: Session, keys: Collection[str] | None = None) -> dict[str, str]:
    if keys is not None and not keys:
        return {}
    query = select(ChatTitle.key, ChatTitle.title)
    rows = session.execute(query if keys is None else query.where(ChatTitle.key.in_(keys)))
    return {key: title for key, title in rows if title}


def fresh_chats(database: Database, *, titled: float, untitled: float) -> set[str]:
    """Those that were asked about within so many seconds."""
    with database.reading() as session:
        now = clock(session)
        rows = session.execute(select(ChatTitle.key, ChatTitle.title, ChatTitle.asked_at))
        return {key for key, title, at in rows if abs(now - at) < (titled if title else untitled)}


def note_title(database: Database, key: str, found: FoundChat | None) -> None:
    """With no answer, the last known title stays."""
    with database.transaction() as session:
        row = locked_row(session, ChatTitle, key=key)
        row.asked_at = clock(session)
        if found:
            row.title, row.url = found.title, found.url


def channel_url(session: Session, row: Delivery) -> str | None:
    """Where to look for its message: the channel, or else the route's last message there."""
    if url := session.scalar(select(ChatTitle.url).filter_by(key=row.channel)):
        return url
    sent = select(StoredReceipt.url).join(Piece).join(Delivery)
    sent = sent.where(Delivery.route == row.route, Piece.state == PieceState.SENT)
    return session.scalar(sent.order_by(StoredReceipt.id.desc()).limit(1))

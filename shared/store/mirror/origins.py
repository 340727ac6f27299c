"""The message that a mirrored post began as, however it came to its site."""

from sqlalchemy import select

from shared.destinations.channel import channel_key
from shared.store.database import Session
from shared.store.inbox.parts import message_key
from shared.store.inbox.tables import Part
from shared.store.loop_guard import PostOrigin
from shared.store.mirror.tables import PartUse, Publication
from shared.store.sites import Site
from shared.telegram.forwards import forwarded_place
from shared.telegram.messages import parse_message
from shared.telegram.settings import SERVICE


def origin_of(session: Session, row: Publication) -> PostOrigin:
    key, channels = row.key, _spellings(row.chat_id, row.chat_username)
    forwards = select(Part).join(PartUse).filter_by(publication_id=row.id)
    forwards = forwards.where(Part.forward_key.is_not(None)).order_by(Part.message_id)
    part = session.scalar(forwards.limit(1))
    if part and (source := (message := parse_message(part.payload)).forward_origin):
        if place := forwarded_place(message):
            key = _key_at(session, *place)
        elif source.date:
            key = f"tg-forward:{source.date}:{part.forward_key}"
        if source.chat:
            channels |= _spellings(source.chat.id, source.chat.username)
    return PostOrigin(key, row.key, channels, row.is_archive)


def _key_at(session: Session, chat_id: int, message_id: int) -> str:
    """An album's key is not to be had from a forward, which gets an album id of its own."""
    keys = select(Publication.key).join(PartUse).order_by(Publication.id)
    # Naming the sites lets the search use the primary key.
    keys = keys.where(
        PartUse.site.in_(select(Site.name)),
        PartUse.chat_id == chat_id,
        PartUse.message_id == message_id,
    )
    return session.scalar(keys.limit(1)) or message_key(chat_id, message_id)


def _spellings(chat_id: int | None, username: str | None) -> frozenset[str]:
    names = chat_id, username and f"@{username.lower()}"
    return frozenset(channel_key(SERVICE, str(name)) for name in names if name)

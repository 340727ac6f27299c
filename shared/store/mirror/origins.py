"""The message that a mirrored post began as, however it came to its site."""

from collections.abc import Sequence
from dataclasses import replace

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
from shared.telegram.objects import Chat
from shared.telegram.settings import SERVICE


def origin_of(session: Session, row: Publication) -> PostOrigin:
    channels, places = _spellings(row.chat_id, row.chat_username), ((row.chat_id, row.message_id),)
    own = PostOrigin(row.key, row.key, channels, row.is_archive, places)
    forwards = select(Part).join(PartUse).filter_by(publication_id=row.id)
    forwards = forwards.where(Part.forward_key.is_not(None)).order_by(Part.message_id)
    return _through(session, own, session.scalar(forwards.limit(1)))


def origin_of_post(session: Session, parts: Sequence[Part], chat: Chat) -> PostOrigin:
    """The same for a crosspost, whether or not its messages are mirrored."""
    place = chat.id, parts[0].message_id
    key = _key_at(session, *place)
    own = PostOrigin(key, key, _spellings(chat.id, chat.username), False, (place,))
    return _through(session, own, next((part for part in parts if part.forward_key), None))


def _through(session: Session, own: PostOrigin, forward: Part | None) -> PostOrigin:
    if not (forward and (source := (message := parse_message(forward.payload)).forward_origin)):
        return own
    if place := forwarded_place(message):
        own = replace(own, key=_key_at(session, *place), places=(*own.places, place))
    elif source.date:
        own = replace(own, key=f"tg-forward:{source.date}:{forward.forward_key}")
    if source.chat:
        own = replace(own, channels=own.channels | _spellings(source.chat.id, source.chat.username))
    return own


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

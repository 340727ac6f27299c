"""The chats and users that a reply names, and formatted text, in the Bot API's shape."""

from collections.abc import Iterable
from typing import Any

from telethon.tl import types

from shared.telegram.links import bot_api_id
from shared.telegram.reader.answers import Payload

_ENTITIES = {
    types.MessageEntityBold: "bold",
    types.MessageEntityItalic: "italic",
    types.MessageEntityUnderline: "underline",
    types.MessageEntityStrike: "strikethrough",
    types.MessageEntitySpoiler: "spoiler",
    types.MessageEntityCode: "code",
    types.MessageEntityPre: "pre",
    types.MessageEntityBlockquote: "blockquote",
    types.MessageEntityUrl: "url",
    types.MessageEntityTextUrl: "text_link",
    types.MessageEntityMention: "mention",
    types.MessageEntityMentionName: "text_mention",
    types.MessageEntityHashtag: "hashtag",
    types.MessageEntityCashtag: "cashtag",
    types.MessageEntityBotCommand: "bot_command",
    types.MessageEntityEmail: "email",
    types.MessageEntityPhone: "phone_number",
    types.MessageEntityCustomEmoji: "custom_emoji",
    types.MessageEntityFormattedDate: "date_time",
}


class UndecodableError(Exception):
    """The message holds something that a post would silently lack."""


def given(**fields: Any) -> Payload:
    """The Bot API leaves out what is absent, empty or false."""
    return {
        name: value
        for name, value in fields.items()
        if not (value is None or value is False or value in ("", [], {}))
    }


def seconds(moment: Any) -> int | None:
    return int(moment.timestamp()) if moment else None


class Peers:
    def __init__(self, chats: Iterable[Any], users: Iterable[Any]) -> None:
        kinds = (types.Channel, types.ChannelForbidden)
        self.channels = {chat.id: chat for chat in chats if isinstance(chat, kinds)}
        self._users = {user.id: user for user in users if isinstance(user, types.User)}

    def named(self, peer: Any) -> Payload:
        if isinstance(peer, types.PeerUser):
            return self.user(peer.user_id)
        if isinstance(peer, types.PeerChat):
            return {"id": -peer.chat_id, "type": "group"}
        channel = self.channels.get(peer.channel_id)
        return given(
            id=bot_api_id(peer.channel_id),
            type="supergroup" if channel and channel.megagroup else "channel",
            title=channel and channel.title,
            username=_username(channel),
            is_forum=getattr(channel, "forum", None),
        )

    def user(self, user_id: int) -> Payload:
        if (user := self._users.get(user_id)) is None:
            return {"id": user_id}
        names = given(first_name=user.first_name, last_name=user.last_name)
        return {"id": user_id, "is_bot": bool(user.bot), **names, **given(username=_username(user))}

    def entities(self, entities: Iterable[Any] | None) -> list[Payload]:
        return [self._entity(entity) for entity in entities or () if type(entity) in _ENTITIES]

    def words(self, name: str, text: Any) -> Payload:
        """A poll's question and the like: the text, and its entities beside it."""
        return given(**{name: text.text, f"{name}_entities": self.entities(text.entities)})

    def _entity(self, entity: Any) -> Payload:
        is_folded = getattr(entity, "collapsed", False)
        user_id, emoji_id = getattr(entity, "user_id", None), getattr(entity, "document_id", None)
        return given(
            type="expandable_blockquote" if is_folded else _ENTITIES[type(entity)],
            offset=entity.offset,
            length=entity.length,
            url=getattr(entity, "url", None),
            language=getattr(entity, "language", None),
            user=user_id and self.user(user_id),
            custom_emoji_id=emoji_id and str(emoji_id),
            unix_time=seconds(getattr(entity, "date", None)),
        )


def _username(peer: Any) -> str | None:
    """One that has several gives them only as a list."""
    active = (each.username for each in getattr(peer, "usernames", None) or () if each.active)
    return getattr(peer, "username", None) or next(active, None)

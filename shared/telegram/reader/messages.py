"""Turns an MTProto message into the one that the Bot API would have delivered."""

from typing import Any

from telethon.tl import types

from shared.core.errors import BadInputError
from shared.telegram.messages import parse_message
from shared.telegram.reader.answers import Answer, Payload, Unread
from shared.telegram.reader.media import Files, attached
from shared.telegram.reader.peers import Peers, UndecodableError, given, seconds
from shared.telegram.reader.rich import rich_message

_CAPTIONED = (types.MessageMediaPhoto, types.MessageMediaDocument, types.MessageMediaPaidMedia)
_LINKS = (types.MessageEntityUrl, types.MessageEntityTextUrl)


def answer_for(message: Any, peers: Peers, files: Files) -> Answer:
    if isinstance(message, types.MessageEmpty):
        return Unread.EMPTY
    is_service = isinstance(message, types.MessageService)
    try:
        content = _event(message, files) if is_service else _content(message, peers, files)
        payload = _envelope(message, peers) | content
        parse_message(payload)
    except (UndecodableError, BadInputError, RecursionError):
        return Unread.UNDECODABLE
    return payload


def _envelope(message: Any, peers: Peers) -> Payload:
    chat = peers.named(message.peer_id)
    sender = chat if message.post or not message.from_id else peers.named(message.from_id)
    return {"sender_chat" if "type" in sender else "from": sender} | given(
        message_id=message.id,
        chat=chat,
        date=seconds(message.date),
        edit_date=seconds(message.edit_date),
        media_group_id=message.grouped_id and str(message.grouped_id),
        author_signature=message.post_author,
        has_protected_content=message.noforwards,
    )


def _content(message: Any, peers: Peers, files: Files) -> Payload:
    content = attached(message.media, peers, files)
    text, entities = message.message, peers.entities(message.entities)
    if message.rich_message:
        content["rich_message"] = rich_message(message.rich_message, peers, files)
    elif "poll" in content:
        content["poll"] |= given(description=text, description_entities=entities)
    elif isinstance(message.media, _CAPTIONED):
        is_above = message.invert_media
        content |= given(caption=text, caption_entities=entities, show_caption_above_media=is_above)
    else:
        content |= given(text=text, entities=entities, link_preview_options=_preview(message))
    if not content:
        raise UndecodableError
    forward = message.fwd_from
    return (
        content
        | _reply(message, peers)
        | given(
            forward_origin=forward and _origin(forward, peers),
            # Telegram itself copies a channel's posts to its discussion group.
            is_automatic_forward=bool(forward and forward.saved_from_peer and not message.post),
            reply_markup=_keyboard(message.reply_markup),
        )
    )


def _preview(message: Any) -> Payload:
    if isinstance(message.media, types.MessageMediaWebPage):
        url = getattr(message.media.webpage, "url", None)
        return given(url=url, show_above_text=message.invert_media)
    return given(is_disabled=any(isinstance(each, _LINKS) for each in message.entities or ()))


def _origin(header: Any, peers: Peers) -> Payload:
    date = {"date": seconds(header.date)}
    if not header.from_id:
        return date | {"type": "hidden_user", "sender_user_name": header.from_name}
    author = peers.named(header.from_id)
    if header.channel_post:
        return date | {"type": "channel", "chat": author, "message_id": header.channel_post}
    if "type" in author:
        return date | {"type": "chat", "sender_chat": author}
    return date | {"type": "user", "sender_user": author}


def _reply(message: Any, peers: Peers) -> Payload:
    header = message.reply_to
    if not isinstance(header, types.MessageReplyHeader):
        return {}
    quote = given(text=header.quote_text, entities=peers.entities(header.quote_entities))
    if header.reply_from:
        return given(external_reply={"origin": _origin(header.reply_from, peers)}, quote=quote)
    if not header.reply_to_msg_id or header.reply_to_peer_id not in (None, message.peer_id):
        return {}
    if header.reply_to_ephemeral:
        return {}
    replied: Payload = {"message_id": header.reply_to_msg_id}
    if header.forum_topic and not header.reply_to_top_id:
        replied["forum_topic_created"] = {}
    return given(reply_to_message=replied, quote=quote)


def _keyboard(markup: Any) -> Payload | None:
    if not isinstance(markup, types.ReplyInlineMarkup):
        return None
    rows = [[_button(button) for button in row.buttons] for row in markup.rows]
    return {"inline_keyboard": rows}


def _button(button: Any) -> Payload:
    is_link = isinstance(button.type, types.InlineButtonTypeUrl | types.InlineButtonTypeUrlAuth)
    return given(text=button.text, url=is_link and button.type.url)


def _event(message: Any, files: Files) -> Payload:
    match action := message.action:
        case types.MessageActionChatEditTitle():
            return {"new_chat_title": action.title}
        case types.MessageActionChatEditPhoto():
            return {"new_chat_photo": files.photo(action.photo)}
        case types.MessageActionPinMessage() if message.reply_to:
            return {"pinned_message": {"message_id": message.reply_to.reply_to_msg_id}}
        case _:
            return {"service": type(action).__name__.removeprefix("MessageAction")}

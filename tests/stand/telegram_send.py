"""The Bot API methods that send, edit and delete, with their limits and error texts."""

import filecmp
import math
import time
from dataclasses import dataclass, field

from tests.stand.telegram_files import File, ServerError, take_file
from tests.stand.telegram_text import MarkupError, parse_html, utf16_length, with_detected
from tests.stand.telegram_updates import bad_request, refusal, structured

_VISUAL = {"photo", "video"}
_IN_ALBUMS = {*_VISUAL, "audio", "document"}
_DELETABLE_SECONDS = 48 * 3600


@dataclass
class Sent:
    """A message from the bot, as it stands now. `text` is a file's caption too."""

    message_id: int
    params: dict = field(repr=False)
    """The parameters of the call that sent it."""
    text: str
    entities: list[dict]
    file: File | None = None
    has_spoiler: bool = False
    link_preview_options: dict | None = None
    reply_markup: dict | None = None
    reply_to: int | None = None
    media_group_id: str | None = None
    edit_date: int | None = None
    date: float = field(default_factory=lambda: time.time())
    edits: int = 0
    deleted: bool = False

    @property
    def kind(self):
        return self.file.kind if self.file else "text"

    @property
    def data(self):
        return self.file and self.file.data

    @property
    def name(self):
        return self.file and self.file.name

    @property
    def photo(self):
        return self.data if self.kind == "photo" else None

    @property
    def links(self):
        """Every address in it: behind words, written out, or on a button."""
        units = self.text.encode("utf-16-le")
        rows = (self.reply_markup or {}).get("inline_keyboard", [])
        return [
            e.get("url") or units[2 * e["offset"] :][: 2 * e["length"]].decode("utf-16-le")
            for e in self.entities
            if e["type"] in ("url", "text_link")
        ] + [button["url"] for row in rows for button in row if "url" in button]


def send_message(chat, params):
    return _send(chat, params, [_text(params)], reply_markup=_keyboard(params))[0]


def send_file(kind, chat, params):
    try:
        content = _media(chat, params | {"type": kind, "media": params.get(kind)}, params)
    except ServerError as error:
        raise error.alone() from None
    return _send(chat, params, [content], reply_markup=_keyboard(params))[0]


def send_album(chat, params):
    """It has no `reply_markup`, and the Bot API ignores parameters that it does not know."""
    if not isinstance(items := structured(params.get("media")), list):
        raise bad_request('parameter "media" is required')
    if len(items) > 10:
        raise bad_request("too many messages to send as an album")
    if len(items) < 2:
        raise bad_request("media must include 2-10 items")
    kinds = {_input_kind(item, _IN_ALBUMS) for item in items}
    if len(kinds) > 1 and (loners := kinds - _VISUAL):
        raise bad_request(f"{min(loners)} can't be mixed with other media types")
    contents = []
    for place, item in enumerate(items, 1):
        try:
            contents.append(_media(chat, item, params))
        except ServerError as error:
            raise error.in_album(place) from None
    dropped = {place for place in chat.drop_from_album if place <= len(items)}
    kept = [content for place, content in enumerate(contents, 1) if place not in dropped]
    messages = _send(chat, params, kept, media_group_id=chat.telegram.new_group_id())
    if dropped:
        chat.drop_from_album = set()
        raise ServerError("Message was not sent").in_album(min(dropped))
    return messages


def edit_text(chat, params):
    sent = _editable(chat, params)
    if sent.file:
        raise bad_request("there is no text in the message to edit")
    return _edit(chat, sent, params, _text(params))


def edit_caption(chat, params):
    sent = _editable(chat, params)
    if not sent.file:
        raise bad_request("there is no caption in the message to edit")
    return _edit(chat, sent, params, _caption(params, "MEDIA_CAPTION_TOO_LONG"))


def edit_media(chat, params):
    sent = _editable(chat, params)
    if not isinstance(media := structured(params.get("media")), dict):
        raise bad_request('parameter "media" is required')
    kind = _input_kind(media, {*_IN_ALBUMS, "animation"})
    if sent.kind == "voice":
        raise bad_request("message media can't be edited")
    if sent.media_group_id and kind not in _IN_ALBUMS:
        raise bad_request("message content type can't be used in an album")
    if sent.media_group_id and kind != sent.kind and {kind, sent.kind} != _VISUAL:
        raise bad_request("can't change media type in the album")
    try:
        content = _media(chat, media, params)
    except ServerError as error:
        raise error.alone() from None
    file = content["file"]
    is_alike = kind == sent.kind and (kind == "photo" or file.name == sent.name)
    if is_alike and filecmp.cmp(file.path, sent.file.path, shallow=False):
        content["file"] = sent.file
    return _edit(chat, sent, params, content | {"link_preview_options": None})


def delete_message(chat, params):
    message_id = int(params.get("message_id", 0))
    sent, is_own = _from_any_bot(chat, message_id)[1], bool(_find(chat, message_id))
    if not sent and message_id not in chat.authored:
        raise bad_request("message to delete not found")
    date = sent.date if sent else chat.authored[message_id]["date"]
    right = "can_post_messages" if is_own else "can_delete_messages"
    allowed = chat.bot_member.get(right) or (is_own and chat.type != "channel")
    if not allowed or time.time() - date >= _DELETABLE_SECONDS:
        raise bad_request("message can't be deleted")
    if sent:
        sent.deleted = True
    else:
        del chat.authored[message_id]
    return True


def _send(chat, params, contents, **shared):
    if chat.type == "channel" and not chat.bot_member.get("can_post_messages"):
        raise bad_request("need administrator rights in the channel chat")
    reply_to = _reply_to(chat, params)
    _keep_pace(chat)
    sent = [
        Sent(next(chat.message_ids), params, **content, **shared, reply_to=reply_to)
        for content in contents
    ]
    chat.received.extend(sent)
    messages = [as_message(chat, one) for one in sent]
    for message in messages:
        chat.tell_other_bots("", message)
    return messages


def _edit(chat, sent, params, content):
    keyboard = _keyboard(params)
    content |= {"reply_markup": None if sent.media_group_id else keyboard}
    if all(getattr(sent, name) == value for name, value in content.items()):
        raise bad_request(
            "message is not modified: specified new message content and reply markup are exactly "
            "the same as a current content and reply markup of the message"
        )
    _keep_pace(chat)
    vars(sent).update(content, edits=sent.edits + 1, edit_date=int(time.time()))
    message = as_message(chat, sent)
    chat.tell_other_bots("edited_", message)
    return message


def _reply_to(chat, params):
    reply = structured(params.get("reply_parameters")) or {
        "message_id": params.get("reply_to_message_id"),
        "allow_sending_without_reply": params.get("allow_sending_without_reply"),
    }
    if not (message_id := int(reply.get("message_id") or 0)):
        return None
    if message_id in chat.authored or _from_any_bot(chat, message_id)[1]:
        return message_id
    if not _is_true(reply.get("allow_sending_without_reply")):
        raise bad_request("message to be replied not found")
    return None


def _keep_pace(chat):
    if chat.rate_limit and (wait := math.ceil(chat.rate_limit.seconds_to_wait())):
        chat.rate_limited += 1
        raise refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)


def _find(chat, message_id):
    return next((sent for sent in chat.visible if sent.message_id == message_id), None)


def _from_any_bot(chat, message_id):
    """The chat as the sender has it, and the message."""
    found = ((view, _find(view, message_id)) for view in chat.views)
    return next((pair for pair in found if pair[1]), (None, None))


def _editable(chat, params):
    message_id = int(params.get("message_id", 0))
    sent, rights = _find(chat, message_id), ("can_post_messages", "can_edit_messages")
    if sent and (chat.type != "channel" or any(map(chat.bot_member.get, rights))):
        return sent
    known = _from_any_bot(chat, message_id)[1] or message_id in chat.authored
    raise bad_request("message can't be edited" if known else "message to edit not found")


def as_message(chat, sent, *, nested=False):
    message = {"message_id": sent.message_id, "chat": chat.info, "date": int(sent.date)}
    message |= {"sender_chat": chat.info} if chat.type == "channel" else {"from": chat.telegram.bot}
    if sent.file:
        message |= sent.file.fields | {"caption": sent.text, "caption_entities": sent.entities}
    else:
        message |= {"text": sent.text, "entities": sent.entities}
    for name in ("reply_markup", "media_group_id", "link_preview_options", "edit_date"):
        message[name] = getattr(sent, name)
    message["has_media_spoiler"] = sent.has_spoiler
    if sent.reply_to and not nested:
        view, replied = _from_any_bot(chat, sent.reply_to)
        original = (
            as_message(view, replied, nested=True) if view else chat.authored.get(sent.reply_to)
        )
        message["reply_to_message"] = original
    return {name: value for name, value in message.items() if value}


def _input_kind(media, allowed):
    if (kind := media.get("type")) not in allowed:
        raise bad_request(f'can\'t parse InputMedia: type "{kind}" is unsupported')
    return kind


def _media(chat, media, params):
    caption, kind = _caption(media), media["type"]
    has_spoiler = _is_true(media.get("has_spoiler")) and kind in (*_VISUAL, "animation")
    file = take_file(chat.telegram, kind, media.get("media"), params)
    return caption | {"file": file, "has_spoiler": has_spoiler}


def _is_true(value):
    return str(value).lower() in ("true", "yes", "1")


def _text(params):
    text, entities = _parse(params, "text", "entities")
    if not text.strip():
        raise bad_request("message text is empty")
    if utf16_length(text) > 4096:
        raise bad_request("message is too long")
    preview = structured(params.get("link_preview_options"))
    if not preview and _is_true(params.get("disable_web_page_preview")):
        preview = {"is_disabled": True}
    return {"text": text, "entities": entities, "link_preview_options": preview}


def _caption(params, complaint="message caption is too long"):
    text, entities = _parse(params, "caption", "caption_entities")
    if utf16_length(text) > 1024:
        raise bad_request(complaint)
    return {"text": text, "entities": entities}


def _parse(params, words, marks):
    raw, mode = str(params.get(words) or ""), params.get("parse_mode") or ""
    if len(raw.encode()) > 32768:
        raise bad_request("text is too long")
    if not mode:
        return raw, with_detected(raw, structured(params.get(marks)) or ())
    if mode.lower() != "html":
        raise bad_request("unsupported parse_mode")
    try:
        return parse_html(raw)
    except MarkupError as error:
        raise bad_request(str(error)) from None


def _keyboard(params):
    keyboard = structured(params.get("reply_markup"))
    for row in (keyboard or {}).get("inline_keyboard", []):
        for button in row:
            if not (url := button.get("url", "tg://")).startswith(("http://", "https://", "tg://")):
                raise bad_request(f"inline keyboard button URL '{url}' is invalid")
    return keyboard

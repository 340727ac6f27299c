"""The Bot API methods that send, edit and delete, with their limits and error texts."""

import math
import time
from dataclasses import dataclass, field
from io import BytesIO

from PIL import Image

from tests.stand.downloads import download
from tests.stand.telegram_text import MarkupError, parse_html, utf16_length, with_detected
from tests.stand.telegram_updates import bad_request, refusal, structured

_MOST_PHOTO_BYTES = 10 * 2**20
_DELETABLE_SECONDS = 48 * 3600


@dataclass
class Sent:
    """A message from the bot, as it stands now. `text` is a photo's caption too."""

    message_id: int
    text: str
    entities: list[dict]
    photo: bytes | None = field(repr=False)
    reply_markup: dict | None
    params: dict = field(repr=False)
    """The parameters of the call that sent it."""
    date: float = field(default_factory=lambda: time.time())
    edits: int = 0
    deleted: bool = False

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
    return _send(chat, params, _text(params), None)


def send_photo(chat, params):
    return _send(chat, params, _caption(params), _photo(params.get("photo"), params))


def edit_text(chat, params):
    sent = _editable(chat, params)
    if sent.photo:
        raise bad_request("there is no text in the message to edit")
    return _edit(chat, sent, params, _text(params), None)


def edit_caption(chat, params):
    sent = _editable(chat, params)
    if not sent.photo:
        raise bad_request("there is no caption in the message to edit")
    return _edit(chat, sent, params, _caption(params, "MEDIA_CAPTION_TOO_LONG"), sent.photo)


def edit_media(chat, params):
    sent = _editable(chat, params)
    if not isinstance(media := structured(params.get("media")), dict):
        raise bad_request('parameter "media" is required')
    return _edit(chat, sent, params, _caption(media), _photo(media.get("media"), params))


def delete_message(chat, params):
    message_id = int(params.get("message_id", 0))
    sent = _find(chat, message_id)
    if not sent and message_id not in chat.authored:
        raise bad_request("message to delete not found")
    date = sent.date if sent else chat.authored[message_id]["date"]
    right = "can_post_messages" if sent else "can_delete_messages"
    allowed = chat.bot_member.get(right) or (sent and chat.type != "channel")
    if not allowed or time.time() - date >= _DELETABLE_SECONDS:
        raise bad_request("message can't be deleted")
    if sent:
        sent.deleted = True
    else:
        del chat.authored[message_id]
    return True


def _send(chat, params, words, photo):
    if chat.type == "channel" and not chat.bot_member.get("can_post_messages"):
        raise bad_request("need administrator rights in the channel chat")
    keyboard = _keyboard(params)
    _keep_pace(chat)
    sent = Sent(next(chat.message_ids), *words, photo, keyboard, params)
    chat.received.append(sent)
    return _message(chat, sent)


def _edit(chat, sent, params, words, photo):
    content = (*words, photo, _keyboard(params))
    if content == (sent.text, sent.entities, sent.photo, sent.reply_markup):
        raise bad_request(
            "message is not modified: specified new message content and reply markup are exactly "
            "the same as a current content and reply markup of the message"
        )
    _keep_pace(chat)
    sent.text, sent.entities, sent.photo, sent.reply_markup = content
    sent.edits += 1
    return _message(chat, sent) | {"edit_date": int(time.time())}


def _keep_pace(chat):
    if chat.rate_limit and (wait := math.ceil(chat.rate_limit.seconds_to_wait())):
        chat.rate_limited += 1
        raise refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)


def _find(chat, message_id):
    return next((sent for sent in chat.visible if sent.message_id == message_id), None)


def _editable(chat, params):
    message_id = int(params.get("message_id", 0))
    sent, rights = _find(chat, message_id), ("can_post_messages", "can_edit_messages")
    if sent and (chat.type != "channel" or any(map(chat.bot_member.get, rights))):
        return sent
    known = sent or message_id in chat.authored
    raise bad_request("message can't be edited" if known else "message to edit not found")


def _message(chat, sent):
    message = {"message_id": sent.message_id, "chat": chat.info, "date": int(sent.date)}
    if sent.photo:
        width, height = Image.open(BytesIO(sent.photo)).size
        name = f"sent{chat.id}-{sent.message_id}-{sent.edits}"
        size = {"file_id": name, "file_unique_id": name, "width": width, "height": height}
        message |= {"photo": [size], "caption": sent.text, "caption_entities": sent.entities}
    else:
        message |= {"text": sent.text, "entities": sent.entities}
    message["reply_markup"] = sent.reply_markup
    return {name: value for name, value in message.items() if value}


def _text(params):
    text, entities = _parse(params, "text", "entities")
    if not text.strip():
        raise bad_request("message text is empty")
    if utf16_length(text) > 4096:
        raise bad_request("message is too long")
    return text, entities


def _caption(params, complaint="message caption is too long"):
    text, entities = _parse(params, "caption", "caption_entities")
    if utf16_length(text) > 1024:
        raise bad_request(complaint)
    return text, entities


def _parse(params, words, marks):
    raw, mode = str(params.get(words, "")), params.get("parse_mode") or ""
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


def _photo(given, params):
    by_url = isinstance(given, str) and given.startswith(("http://", "https://"))
    if by_url and not (given := download(given)):
        raise bad_request("failed to get HTTP URL content")
    if isinstance(given, str):
        given = params.get(given.removeprefix("attach://"))
    if not given or not isinstance(given, bytes):
        raise bad_request("there is no photo in the request")
    if len(given) > _MOST_PHOTO_BYTES:
        raise bad_request(
            f"file of size {len(given)} bytes is too big for a photo; "
            f"the maximum size is {_MOST_PHOTO_BYTES} bytes"
        )
    try:
        # WebP and AVIF are not documented to work, so here they do not.
        sides = Image.open(BytesIO(given), formats=["JPEG", "PNG", "GIF", "TIFF", "BMP"]).size
    except (OSError, Image.DecompressionBombError):
        complaint = "wrong type of the web page content" if by_url else "IMAGE_PROCESS_FAILED"
        raise bad_request(complaint) from None
    if sum(sides) > 10000 or max(sides) > 20 * min(sides):
        raise bad_request("PHOTO_INVALID_DIMENSIONS")
    return given

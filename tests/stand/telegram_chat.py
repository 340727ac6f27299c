"""A simulated Telegram chat: what its authors post, and what the bot sent to it."""

import time
from copy import deepcopy
from datetime import datetime
from io import BytesIO
from itertools import count
from pathlib import PurePath

from PIL import Image

from tests.stand import media
from tests.stand.telegram_text import parse_html, with_detected
from tests.stand.telegram_updates import message_of
from tests.stand.waiting import wait_until
from tests.stand.webserver import RateLimit

_CLIP = {"duration": 1, "width": 320, "height": 240, "mime_type": "video/mp4"}
_KINDS = {
    "video": (media.video, "videos", ".mp4", _CLIP | {"file_name": "clip.mp4"}),
    "animation": (media.video, "animations", ".mp4", _CLIP | {"file_name": "loop.gif.mp4"}),
    "video_note": (media.video, "video_notes", ".mp4", {"duration": 1, "length": 240}),
    "voice": (media.voice, "voice", ".oga", {"duration": 1, "mime_type": "audio/ogg"}),
    "audio": (
        media.audio,
        "music",
        ".mp3",
        {"duration": 1, "mime_type": "audio/mpeg", "file_name": "song.mp3"},
    ),
    "document": (
        media.document,
        "documents",
        ".pdf",
        {"mime_type": "application/pdf", "file_name": "report.pdf"},
    ),
}
_RIGHTS = {"can_post_messages": True, "can_edit_messages": True, "can_delete_messages": True}


class Chat:
    """Each authoring method returns the update, and queues it unless `queue=False`.

    `html` is Telegram's HTML. Other keywords become fields of the message.
    """

    def __init__(self, telegram, chat_id, username, title, type):
        self.id, self.username, self.title, self.type = chat_id, username, title, type
        self.bot_status = "administrator" if type != "private" else "member"
        self.bot_rights = dict(_RIGHTS)
        self.is_forum = False
        self.received = []
        self.rate_limit = None
        self.rate_limited = 0
        self.message_ids = count(1)
        self.authored = {}
        self.deleted = set()
        self.drop_from_album = set()
        self.views = [self]
        """This chat as each of its bots has it."""
        self._telegram = telegram

    @property
    def telegram(self):
        return self._telegram

    def add_bot(self, telegram):
        """Make another bot an administrator too. Gives the chat as that bot has it."""
        view = telegram.add_chat(self.username, id=self.id, title=self.title, type=self.type)
        view.message_ids, view.authored, view.views = self.message_ids, self.authored, self.views
        self.views.append(view)
        return view

    def tell_other_bots(self, prefix, message):
        kind = prefix + ("channel_post" if self.type == "channel" else "message")
        for view in self.views:
            if view is not self and view.bot_status not in ("left", "kicked"):
                view.telegram.push({kind: self._with_file_ids_of(view.telegram, message)})

    def _with_file_ids_of(self, other, value):
        if isinstance(value, list):
            return [self._with_file_ids_of(other, item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {name: self._with_file_ids_of(other, item) for name, item in value.items()}
        for view in self.views if "file_id" in value else ():
            if view.telegram is not other and view.telegram.stored(value["file_id"]):
                copy["file_id"] = other.see_file(view.telegram, value["file_id"])
        return copy

    @property
    def info(self):
        info = {"id": self.id, "type": self.type}
        info["first_name" if self.type == "private" else "title"] = self.title
        info |= {"username": self.username} if self.username else {}
        return info | ({"is_forum": True} if self.is_forum else {})

    @property
    def bot_member(self):
        rights = self.bot_rights if self.bot_status == "administrator" else {}
        return {"user": self._telegram.bot, "status": self.bot_status, **rights}

    @property
    def visible(self):
        """What the bot sent and has not deleted."""
        return [sent for sent in self.received if not sent.deleted]

    def wait_for_messages(self, count=1):
        wait_until(lambda: len(self.received) >= count, f"{count} message(s) in {self.title}")
        return list(self.received)

    def limit_rate(self, count=1, seconds=1):
        self.rate_limit = RateLimit(count, seconds)

    def set_bot(self, status="administrator", *, queue=True, **rights):
        """Make the bot "administrator" (with rights changed), "member", "left" or "kicked"."""
        old = self.bot_member
        self.bot_status, self.bot_rights = status, _RIGHTS | rights
        change = {
            "chat": self.info,
            "from": {"id": 42, "is_bot": False, "first_name": "Owner"},
            "date": int(time.time()),
            "old_chat_member": old,
            "new_chat_member": self.bot_member,
        }
        return self._emit({"my_chat_member": change}, queue)

    def post(self, html=None, *, queue=True, date=None, **fields):
        """Any message. Give `html`, or `text` (and `entities`) as they are, or neither."""
        message = {"message_id": next(self.message_ids), "chat": self.info, "date": _seconds(date)}
        if self.type == "channel":
            message["sender_chat"] = self.info
        return self._publish("", message, html, fields, queue)

    def photo(self, html=None, data=None, **options):
        return self.post(html, **self.attachment("photo", data), **options)

    def video(self, html=None, data=None, *, file=None, **options):
        return self._post_file("video", html, data, file, options)

    def animation(self, html=None, data=None, *, file=None, **options):
        return self._post_file("animation", html, data, file, options)

    def audio(self, html=None, data=None, *, file=None, **options):
        return self._post_file("audio", html, data, file, options)

    def voice(self, html=None, data=None, *, file=None, **options):
        return self._post_file("voice", html, data, file, options)

    def video_note(self, data=None, *, file=None, **options):
        return self._post_file("video_note", None, data, file, options)

    def document(self, html=None, data=None, *, file=None, **options):
        return self._post_file("document", html, data, file, options)

    def album(self, html=None, items=3, *, caption_at=0, date=None, **options):
        """`items` is a number of photos, or a list of picture bytes and `attachment` results."""
        items = [None] * items if isinstance(items, int) else items
        shared = {"media_group_id": self._telegram.new_group_id(), "date": _seconds(date)} | options
        return [
            self.post(
                html if place == caption_at else None,
                **(item if isinstance(item, dict) else self.attachment("photo", item)),
                **shared,
            )
            for place, item in enumerate(items)
        ]

    def edit(self, update, html=None, *, queue=True, edit_date=None, **fields):
        """Edit the message's newest version. With no change it is what a reaction causes."""
        given = message_of(update)
        message = deepcopy(self.authored.get(given["message_id"], given))
        # Always a later second, so that versions keep their order however they are delivered.
        later = max(int(time.time()), message.get("edit_date", message["date"]) + 1)
        message["edit_date"] = later if edit_date is None else _seconds(edit_date)
        if fields.keys() & {"photo", *_KINDS}:
            fields = dict.fromkeys(["photo", *_KINDS]) | fields
        return self._publish("edited_", message, html, fields, queue)

    def delete(self, message):
        """A person deletes an update's message, or any by its id. No bot is told."""
        number = message if isinstance(message, int) else message_of(message)["message_id"]
        self.authored.pop(number, None)
        self.deleted.add(number)
        for sent in (sent for view in self.views for sent in view.received):
            sent.deleted |= sent.message_id == number

    def repeat(self, update):
        """Queue the same content again, under a new update id."""
        return self._telegram.push(update)

    def attachment(self, kind, data=None, *, size=None, **details):
        """The message fields that carry a new file. `size` pads it with zeros, on disk only."""
        if kind == "photo":
            return {"photo": self._photo_sizes(data or media.image(), size)}
        make, folder, suffix, usual = _KINDS[kind]
        if data is None:
            data = make(size) if size and make is media.video else make()
        if name := details.get("file_name"):
            suffix = PurePath(name).suffix[:16]
        name = (usual | details).get("file_name")
        stored = self._telegram.add_file(data, folder, suffix, size=size, name=name)
        file = _given(usual | stored | details)
        return {kind: file} | ({"document": file} if kind == "animation" else {})

    def _post_file(self, kind, html, data, file, options):
        return self.post(html, **self.attachment(kind, data, **file or {}), **options)

    def _photo_sizes(self, data, size):
        picture = Image.open(BytesIO(data))
        width, height = picture.size
        largest = self._telegram.add_file(data, "photos", ".jpg", size=size)
        picture.thumbnail((min(90, max(width // 2, 1)), 90))
        picture.convert("RGB").save(small := BytesIO(), "JPEG")
        thumbnail = self._telegram.add_file(
            small.getvalue(), "photos", ".jpg", smaller_than=largest
        )
        return [
            thumbnail | {"width": picture.width, "height": picture.height},
            largest | {"width": width, "height": height},
        ]

    def _publish(self, prefix, message, html, fields, queue):
        message = _given(message | fields)
        has_file = message.keys() & {"photo", "paid_media", *_KINDS}
        words, marks = ("caption", "caption_entities") if has_file else ("text", "entities")
        if html is not None:
            message[words], message[marks] = parse_html(html)
        elif fields.get(words) and marks not in fields:
            message[marks] = with_detected(message[words])
        for name in (words, marks):
            if not (message.get(name) and message.get(words)):
                message.pop(name, None)
        self.authored[message["message_id"]] = message
        if queue:
            self.tell_other_bots(prefix, message)
        kind = "channel_post" if self.type == "channel" else "message"
        return self._emit({prefix + kind: message}, queue)

    def _emit(self, update, queue):
        return self._telegram.push(update) if queue else self._telegram.updates.number(update)


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}


def _seconds(date):
    if date is None:
        return int(time.time())
    return int(date.timestamp() if isinstance(date, datetime) else date)

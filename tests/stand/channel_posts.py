"""The posts of a simulated channel as a reader sees them, in one shape for both messengers."""

from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from tests.stand.max import MaxChat
from tests.stand.telegram_send import as_message

_FILE_KINDS = ("photo", "animation", "video", "video_note", "audio", "voice", "document")
_OTHER_KINDS = (
    *("poll", "checklist", "venue", "location", "contact", "dice", "sticker", "story"),
    *("paid_media", "rich_message"),
)
_AS_IN_MAX = {
    "photo": "image",
    "animation": "video",
    "video_note": "video",
    "voice": "audio",
    "document": "file",
}


@dataclass
class PostFile:
    kind: str
    name: str | None
    path: Path | None
    has_spoiler: bool = False


@dataclass
class Post:
    ids: list
    moment: float
    texts: list[tuple[str, list[dict]]] = field(default_factory=list)
    """With their entities. Each item of an album may have a caption."""
    files: list[PostFile] = field(default_factory=list)
    buttons: list[list[dict]] = field(default_factory=list)
    reply_to: object = None
    note: str = ""


def posts_of(chat):
    """Oldest first, by people and by bots. An album is one post."""
    if isinstance(chat, MaxChat):
        return [_from_max(message) for message in list(chat.received)]
    messages = dict(chat.authored)
    for view in chat.views:
        for sent in list(view.received):
            messages[sent.message_id] = as_message(view, sent) | {"deleted": sent.deleted}
    in_order = [messages[message_id] for message_id in sorted(messages)]
    albums = groupby(in_order, lambda m: (m.get("media_group_id", m["message_id"]), _is_gone(m)))
    return [_from_telegram(chat, list(parts)) for _, parts in albums]


def _is_gone(message):
    return bool(message.get("deleted"))


def _from_max(message):
    return Post(
        [message.mid],
        message.timestamp / 1000,
        [(message.text, [mark | {"offset": mark["from"]} for mark in message.markup])],
        [PostFile(file.kind, file.name, file.path) for file in message.attachments],
        message.buttons,
        message.reply_to,
        "deleted" if message.deleted else "edited" if message.edits else "",
    )


def _from_telegram(chat, parts):
    first, is_edited = parts[0], any("edit_date" in part for part in parts)
    return Post(
        [part["message_id"] for part in parts],
        first["date"],
        [_words(part) for part in parts],
        [_file(chat, part, kind) for part in parts if (kind := _kind(part, _FILE_KINDS))],
        first.get("reply_markup", {}).get("inline_keyboard", []),
        first.get("reply_to_message", {}).get("message_id"),
        "deleted" if _is_gone(first) else "edited" if is_edited else "",
    )


def _kind(message, kinds):
    return next((kind for kind in kinds if kind in message), None)


def _words(message):
    if "text" in message:
        return message["text"], message.get("entities", [])
    if "caption" in message or not (kind := _kind(message, _OTHER_KINDS)):
        return message.get("caption", ""), message.get("caption_entities", [])
    content = message[kind]
    lines = [f"[{kind.replace('_', ' ')}] {content.get('question') or content.get('title', '')}"]
    lines += [f"• {item['text']}" for item in content.get("options", content.get("tasks", []))]
    return "\n".join(lines).strip(), []


def _file(chat, message, kind):
    file = message[kind][-1] if kind == "photo" else message[kind]
    copies = (view.telegram.stored(file["file_id"]) for view in chat.views)
    path = next((copy.path for copy in copies if copy), None)
    is_hidden = message.get("has_media_spoiler", False)
    return PostFile(_AS_IN_MAX.get(kind, kind), file.get("file_name"), path, is_hidden)

"""Writes exports as Telegram Desktop does.

    history = History(channel.id)
    history.post([bold("A title"), "\\nWords ", hashtag("news")])
    history.album("A caption", items=3)
    folder = history.write(tmp_path / "export")

`text_history(count)` and `lifelike_history(count)` fill one. `python -m tests.stand.exports FOLDER
POSTS [--text]` writes one for trying things by hand.
"""

import argparse
import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from tests.stand import media

CHAT_ID = -1001234567890
START = int(datetime(2023, 3, 1, 9, tzinfo=UTC).timestamp())
NOT_INCLUDED = "(File not included. Change data exporting settings to download.)"
TOO_BIG = "(File exceeds maximum size. Change data exporting settings to download.)"

_PATH_KEYS = ("photo", "file", "thumbnail")
_ADDED_SINCE_2021 = (
    *("date_unixtime", "edited_unixtime", "text_entities", "file_name"),
    *("photo_file_size", "file_size", "thumbnail_file_size"),
)


def piece(type, text, **fields):
    return {"type": type, "text": text, **fields}


def bold(text):
    return piece("bold", text)


def hashtag(name):
    return piece("hashtag", f"#{name}")


@dataclass
class History:
    """A channel's past. Authoring methods return the message, which may still be changed."""

    chat_id: int = CHAT_ID
    name: str = "The Channel"
    type: str = "public_channel"
    messages: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    """Their bytes, by path."""
    posts: list = field(default_factory=list)
    """Of a generated history: the word that each post alone has, or None if it has no text."""

    def post(self, text="", *, id=None, date=None, after=3600, **fields):
        """`text` is a string, or a list of strings and pieces. `after` is since the last one."""
        last = self.messages[-1] if self.messages else {}
        seconds = date or int(last.get("date_unixtime", START)) + after
        message = {
            "id": id or last.get("id", 0) + 1,
            "type": "message",
            **_dated("date", seconds),
            "from": self.name,
            "from_id": f"channel{self._bare_id}",
            **fields,
        }
        if "rich_message" not in fields:
            message |= _texts(text)
        self.messages.append(message)
        return message

    def photo(self, text="", data=None, **options):
        return self.post(text, **(self.photo_fields(data) | options))

    def photo_fields(self, data=None):
        data = data or media.image()
        path = self._keep("photos/photo_{}@01-03-2023_12-00-00.jpg", data)
        return {"photo": path, "photo_file_size": len(data), "width": 96, "height": 64}

    def video(self, text="", data=None, *, too_big=False, **options):
        data, thumbnail = data or media.video(), media.image()
        fields = {
            "file": TOO_BIG if too_big else self._keep("video_files/clip {}.mp4", data),
            "file_name": "clip.mp4",
            "file_size": 50_000_000 if too_big else len(data),
            "thumbnail": self._keep("video_files/clip {}.mp4_thumb.jpg", thumbnail),
            "thumbnail_file_size": len(thumbnail),
            "media_type": "video_file",
            "mime_type": "video/mp4",
            "duration_seconds": 95,
            "width": 1280,
            "height": 720,
        }
        return self.post(text, **(fields | options))

    def document(self, text="", data=None, **options):
        data = data or media.document()
        fields = {"file": self._keep("files/Отчёт ({}).pdf", data), "file_name": "Отчёт.pdf"}
        fields |= {"file_size": len(data), "mime_type": "application/pdf"}
        return self.post(text, **(fields | options))

    def album(self, text="", items=3, *, caption_at=0, after=3600):
        return [
            self.photo(text if place == caption_at else "", after=0 if place else after)
            for place in range(items)
        ]

    def service(self, action="pin_message", **fields):
        return self.post(type="service", action=action, **fields)

    def unsupported(self):
        message = self.post()
        self.messages[-1] = {"id": message["id"], "type": "unsupported"}
        self.post(type="service", action="group_call", date=int(message["date_unixtime"]))

    def edit(self, message, text=None, *, at=None, **fields):
        """Without a change it is a reaction, which an export dates as an edit too."""
        since = int(message.get("edited_unixtime") or message["date_unixtime"])
        message |= _dated("edited", at or since + 60)
        message |= fields | ({} if text is None else _texts(text))

    def copy(self, update, telegram):
        """Add a text, photo or video that the Telegram simulator's channel has posted."""
        live = update["channel_post"]
        text = live.get("text") or live.get("caption") or ""
        options = {"id": live["message_id"], "date": live["date"]}
        if "text" in live:
            return self.post(text, **options)
        author = self.photo if "photo" in live else self.video
        return author(text, telegram.file_of(update).read_bytes(), **options)

    def chat(self, *, with_files=True, old=False, prefix=""):
        """As it stands in result.json. `old` is the format of 2020, with its dates in UTC+3."""
        messages = (_exported(message, with_files, old, prefix) for message in self.messages)
        bare_id = self._bare_id + 2**33 * old
        return {"name": self.name, "type": self.type, "id": bare_id, "messages": list(messages)}

    def write(self, folder, *, with_files=True, old=False):
        self.write_files(folder, with_files)
        return _write_json(folder, self.chat(with_files=with_files, old=old))

    def write_files(self, folder, with_files=True):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, data in self.files.items() if with_files else ():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(data)

    @property
    def _bare_id(self):
        return abs(self.chat_id) % 10**12

    def _keep(self, pattern, data):
        path = pattern.format(len(self.files) + 1)
        self.files[path] = data
        return path


def write_account(folder, *histories):
    """A whole-account export."""
    chats = []
    for number, history in enumerate(histories, 1):
        history.write_files(folder / f"chats/chat_{number}")
        chats.append(history.chat(prefix=f"chats/chat_{number}/"))
    contacts = {"about": "Contacts.", "list": [{"first_name": "A", "phone_number": "0"}]}
    account = {"about": "Your data.", "contacts": contacts, "chats": {"about": "", "list": chats}}
    return _write_json(folder, account)


def text_history(count, chat_id=CHAT_ID):
    history = History(chat_id)
    for number in range(1, count + 1):
        history.posts.append(mark := f"mark{number:06}")
        history.post(f"Post number {number}\n{_sentences(random.Random(number), 3)} {mark}")
    return history


def lifelike_history(count, chat_id=CHAT_ID, *, seed=1, with_media=True):
    """`count` posts with the habits of real channels, and messages that make none between them."""
    chance, history = random.Random(seed), History(chat_id)
    history.service("create_channel", title=history.name)
    for number in range(1, count + 1):
        mark = f"mark{number:06}"
        text = _lifelike_text(chance, mark, history)
        kind = number % 20 if with_media else 19
        if kind in (1, 2, 3):
            history.photo(text)
        elif kind == 4:
            history.album(text, chance.randint(2, 5), caption_at=chance.choice([0, 0, 1]))
        elif kind in (5, 6, 7):
            history.video(text, too_big=kind != 5)
        elif kind == 8:
            history.document(text)
        elif kind == 9:
            mark = None
            history.photo()
        elif kind == 10:
            history.post(text, forwarded_from="Another Channel")
        elif kind == 11:
            history.post(text, reply_to_message_id=history.messages[-1]["id"])
            history.service(message_id=history.messages[-1]["id"])
        else:
            message = history.post(text)
            if kind == 12:
                history.edit(message, reactions=[{"type": "emoji", "count": 7, "emoji": "👍"}])
                history.unsupported()
        history.posts.append(mark)
    return history


_VOCABULARIES = (
    "утро город река новости выпуск книга история зима дорога музыка вечер письмо",
    "harbour morning library season report garden window journey letter market river",
    "图书馆 历史 城市 河流 音乐 小说 冬天 早晨 花园 书信",
    "الصباح المدينة النهر الكتاب التاريخ الشتاء الطريق library report",
)
_TOPICS = ("news", "книги", "видео", "历史", "travel", "music")


def _sentences(chance, count, vocabulary=_VOCABULARIES[1]):
    words = vocabulary.split()
    sentences = (" ".join(chance.choices(words, k=chance.randint(4, 12))) for _ in range(count))
    return " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def _lifelike_text(chance, mark, history):
    vocabulary = chance.choice(_VOCABULARIES)
    # Different posts share a first line.
    title = " ".join(chance.choices(vocabulary.split(), k=3)).capitalize()
    text = [bold(title) if chance.random() < 0.5 else title, "\n\n"]
    text += [f"{_sentences(chance, chance.randint(1, 5), vocabulary)} {mark}\n"]
    earlier = f"https://t.me/c/{abs(history.chat_id) % 10**12}/{history.messages[-1]['id']}"
    extras = {
        0.3: [piece("custom_emoji", "🔥", document_id=NOT_INCLUDED), " "],
        0.2: [piece("blockquote", _sentences(chance, 2, vocabulary), collapsed=False), "\n"],
        0.03: [piece("spoiler", _sentences(chance, 1, vocabulary)), "\n"],
        0.1: ["".join(f"- {word}\n" for word in vocabulary.split()[:3])],
        0.15: [piece("text_link", "Earlier", href=earlier), "\n"],
        0.7: ["\n", hashtag(chance.choice(_TOPICS)), " ", hashtag(chance.choice(_TOPICS))],
        0.25: ["\n", piece("text_link", "Subscribe to us", href="https://t.me/the_channel")],
    }
    return text + [
        part for share, parts in extras.items() if chance.random() < share for part in parts
    ]


def _dated(key, seconds):
    local = datetime.fromtimestamp(seconds + 3 * 3600, UTC).replace(tzinfo=None)
    return {key: local.isoformat(), f"{key}_unixtime": str(seconds)}


def _texts(text):
    parts = text if isinstance(text, list) else [text] * bool(text)
    objects = [piece("plain", part) if isinstance(part, str) else part for part in parts]
    return {"text": text, "text_entities": objects}


def _exported(message, with_files, old, prefix):
    if not isinstance(message, dict):
        return message
    kept = {key: value for key, value in message.items() if not (old and key in _ADDED_SINCE_2021)}
    for key in kept.keys() & _PATH_KEYS:
        if isinstance(kept[key], str) and not kept[key].startswith("("):
            kept[key] = prefix + kept[key] if with_files else NOT_INCLUDED
    return kept


def _write_json(folder, value):
    with (folder / "result.json").open("w", encoding="utf-8") as file:
        json.dump(value, file, indent=1, ensure_ascii=False)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a Telegram Desktop export.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("posts", type=int)
    parser.add_argument("--text", action="store_true", help="plain text posts only")
    given = parser.parse_args()
    (text_history if given.text else lifelike_history)(given.posts).write(given.folder)

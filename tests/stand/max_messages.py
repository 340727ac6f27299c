"""A MAX message: how its body is checked, and how it is read back."""

import time
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any

from tests.stand.telegram_text import utf16_length
from tests.stand.webserver import Refusal, Reply

_MARKUP = {
    **dict.fromkeys(["b", "strong"], "strong"),
    **dict.fromkeys(["i", "em"], "emphasized"),
    **dict.fromkeys(["u", "ins"], "underline"),
    **dict.fromkeys(["s", "del"], "strikethrough"),
    **dict.fromkeys(["code", "pre"], "monospaced"),
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6"], "heading"),
    "a": "link",
    "mark": "highlighted",
    "blockquote": "quote",
}
_BUTTONS = {"link": {"url": 2048}, "callback": {"payload": 1024}, "clipboard": {"payload": 1024}}


def refusal(status, code, message):
    return Refusal(Reply.of(status, {"code": code, "message": message}))


def malformed(message):
    return refusal(400, "proto.payload", message)


@dataclass
class MaxMessage:
    """A message as it stands now. `text` is plain; `body` is the JSON that last wrote it."""

    text: str = ""
    markup: list[dict] = field(default_factory=list)
    attachments: list = field(default_factory=list)
    """Its files, without the keyboard."""
    replied: "MaxMessage | None" = field(default=None, repr=False)
    buttons: list[list[dict]] = field(default_factory=list)
    body: dict = field(default_factory=dict, repr=False)
    query: dict = field(default_factory=dict, repr=False)
    chat: Any = field(default=None, repr=False)
    mid: str = ""
    seq: int = 0
    timestamp: int = field(default_factory=lambda: int(time.time() * 1000))
    by_bot: bool = True
    edits: int = 0
    deleted: bool = False

    @property
    def links(self):
        """The addresses behind its words and on its buttons."""
        holders = [*self.markup, *(button for row in self.buttons for button in row)]
        return [holder["url"] for holder in holders if "url" in holder]

    @property
    def images(self):
        return [file.data for file in self.attachments if file.kind == "image"]

    @property
    def reply_to(self):
        return self.replied and self.replied.mid

    @property
    def disable_link_preview(self):
        return self.query.get("disable_link_preview", "").lower() == "true"

    def as_json(self):
        message = {
            "recipient": {"chat_id": self.chat.id, "chat_type": "channel"},
            "timestamp": self.timestamp,
            "body": self._body_as_json(),
            "stat": {"views": 1},
        }
        if self.replied:
            original = self.replied._body_as_json()
            message["link"] = {"type": "reply", "chat_id": self.chat.id, "message": original}
        if self.chat.name:
            message["url"] = f"https://max.ru/{self.chat.name}/{self.seq}"
        return message

    def _body_as_json(self):
        attachments = [file.as_json() for file in self.attachments]
        if self.buttons:
            attachments.append({"type": "inline_keyboard", "payload": {"buttons": self.buttons}})
        extras = {"attachments": attachments, "markup": self.markup}
        body = {"mid": self.mid, "seq": self.seq, "text": self.text}
        return body | {name: value for name, value in extras.items() if value}


def read_body(body, load_file):
    """The fields of `MaxMessage` that a POST or PUT body sets."""
    if not isinstance(body, dict) or body.get("format") not in (None, "html", "markdown"):
        raise malformed("Can't deserialize body")
    if body.get("notify") is False:
        raise malformed("errors.send-message.channel-notify")
    content = {"body": body}
    if (text := body.get("text")) is not None:
        if utf16_length(text) > 4000:
            raise malformed("text: size must be between 0 and 4000")
        content |= (
            _Html.read(text) if body.get("format") == "html" else {"text": text, "markup": []}
        )
    if (attachments := body.get("attachments")) is not None:
        content |= _read_attachments(attachments, load_file)
    return content


def _read_attachments(attachments, load_file):
    known = ("image", "video", "audio", "file", "inline_keyboard")
    if any(given.get("type") not in known or not given.get("payload") for given in attachments):
        raise malformed("Can't deserialize body")
    files = [given for given in attachments if given["type"] != "inline_keyboard"]
    keyboards = [given["payload"] for given in attachments if given["type"] == "inline_keyboard"]
    kinds = {given["type"] for given in files}
    if len(attachments) > 12 or len(keyboards) > 1:
        raise malformed("attachments: too many")
    if "file" in kinds and len(files) > 1:
        raise malformed("Must be only one file attachment in message")
    if "audio" in kinds and len(attachments) > 1:
        raise malformed("Must be only one audio attachment in message")
    rows = _read_keyboard(keyboards[0]) if keyboards else []
    return {"attachments": [load_file(f["type"], f["payload"]) for f in files], "buttons": rows}


def _read_keyboard(keyboard):
    if not ((rows := keyboard.get("buttons")) and all(rows)):
        raise malformed("buttons: must not be empty")
    for row in rows:
        has_link = any(button.get("type") == "link" for button in row)
        if len(rows) > 30 or len(row) > (3 if has_link else 7):
            raise malformed("buttons: too many")
    for button in (button for row in rows for button in row):
        if button.get("type") not in _BUTTONS:
            raise malformed("Can't deserialize body")
        for name, most in {"text": 128, **_BUTTONS[button["type"]]}.items():
            if not 1 <= utf16_length(button.get(name, "")) <= most:
                raise malformed(f"button {name}: size must be between 1 and {most}")
    return rows


class _Html(HTMLParser):
    def __init__(self):
        super().__init__()
        self.text, self.markup, self._open = "", [], {}

    @classmethod
    def read(cls, html):
        parser = cls()
        parser.feed(html)
        parser.close()
        return {"text": parser.text, "markup": parser.markup}

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attrs):
        if tag in _MARKUP:
            link = {"url": dict(attrs).get("href")} if tag == "a" else {}
            self._open[tag] = {"type": _MARKUP[tag], "from": utf16_length(self.text), **link}

    def handle_endtag(self, tag):
        if mark := self._open.pop(tag, None):
            self.markup.append(mark | {"length": utf16_length(self.text) - mark["from"]})

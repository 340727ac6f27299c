"""A MAX message: how its body is checked, and how it is read back."""

import time
from dataclasses import dataclass, field
from html.parser import HTMLParser
from io import BytesIO
from typing import Any

from PIL import Image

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


def refusal(status, code, message):
    return Refusal(Reply.of(status, {"code": code, "message": message}))


def malformed(message):
    return refusal(400, "proto.payload", message)


@dataclass
class MaxMessage:
    """A message as it stands now. `text` is plain; `body` is the JSON that last wrote it."""

    text: str = ""
    markup: list[dict] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list, repr=False)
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
    def image_tokens(self):
        return [f"{abs(self.chat.id)}{self.seq}{number:02}" for number in range(len(self.images))]

    def as_json(self):
        attachments = [
            {
                "type": "image",
                "payload": {"photo_id": int(n), "token": n, "url": f"https://images.invalid/{n}"},
            }
            for n in self.image_tokens
        ]
        if self.buttons:
            attachments.append({"type": "inline_keyboard", "payload": {"buttons": self.buttons}})
        extras = {"attachments": attachments, "markup": self.markup}
        body = {"mid": self.mid, "seq": self.seq, "text": self.text}
        return {
            "recipient": {"chat_id": self.chat.id, "chat_type": "channel"},
            "timestamp": self.timestamp,
            "body": body | {name: value for name, value in extras.items() if value},
            "stat": {"views": 1},
        } | ({"url": f"https://max.ru/{self.chat.name}/{self.seq}"} if self.chat.name else {})


def read_body(body, load_image):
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
        content |= _read_attachments(attachments, load_image)
    return content


def check_image(data):
    if not isinstance(data, bytes):
        raise malformed("Failed to upload image.")
    try:
        sides = Image.open(BytesIO(data), formats=["JPEG", "PNG", "GIF", "TIFF", "BMP"]).size
    except (OSError, Image.DecompressionBombError):
        raise malformed("Failed to upload image.") from None
    if max(sides) > 7680 or len(data) > 50 * 2**20:
        raise malformed("Failed to upload image.")
    return data


def _read_attachments(attachments, load_image):
    payloads = {"image": [], "inline_keyboard": []}
    for attachment in attachments:
        if attachment.get("type") not in payloads or not attachment.get("payload"):
            raise malformed("Can't deserialize body")
        payloads[attachment["type"]].append(attachment["payload"])
    keyboards = payloads["inline_keyboard"]
    if len(attachments) > 12 or len(keyboards) > 1:
        raise malformed("attachments: too many")
    rows = keyboards[0].get("buttons", []) if keyboards else []
    if len(rows) > 30 or any(sum(b.get("type") == "link" for b in row) > 3 for row in rows):
        raise malformed("buttons: too many")
    for button in (button for row in rows for button in row):
        if not 1 <= utf16_length(button.get("text", "")) <= 128:
            raise malformed("button text: size must be between 1 and 128")
        if button.get("type") == "link" and not 1 <= len(button.get("url", "")) <= 2048:
            raise malformed("button url: size must be between 1 and 2048")
    return {"images": [load_image(payload) for payload in payloads["image"]], "buttons": rows}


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

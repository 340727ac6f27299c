"""A page that shows what the bot has sent to each simulated channel."""

import re
from datetime import UTC, datetime
from html import escape
from itertools import pairwise

from tests.stand.max_messages import MaxMessage
from tests.stand.webserver import Reply, WebServer

_TAGS = {
    **dict.fromkeys(["bold", "strong", "heading"], "b"),
    **dict.fromkeys(["italic", "emphasized"], "i"),
    **dict.fromkeys(["code", "pre", "monospaced"], "code"),
    "underline": "u",
    "strikethrough": "s",
}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What the channels received</title>
<link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; --page: #eef1f5; --card: #fff; --ink: #17212b;
  --faint: #5d6b7a; --link: #1668b8; --button: #e8f1fb }
@media (prefers-color-scheme: dark) { :root { --page: #0e1621; --card: #1c2836; --ink: #f0f3f6;
  --faint: #9aa9b8; --link: #7ab8f5; --button: #27394d } }
body { margin: 0 auto; padding: 1.5rem 1rem; max-width: 60rem; background: var(--page);
  color: var(--ink); font: 16px/1.45 system-ui, sans-serif }
h1 { margin: 0; font-size: 1.5rem } h2 { font-size: 1.1rem }
a { color: var(--link); text-decoration: none }
small, .note { color: var(--faint); font-weight: normal }
main { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)) }
section { max-width: 30rem }
article { margin-bottom: 1rem; overflow: hidden; border-radius: 14px; background: var(--card);
  box-shadow: 0 1px 3px #0002 }
article img { display: block; width: 100%; max-height: 20rem; object-fit: cover }
article p { margin: .7rem .9rem .2rem; white-space: pre-wrap; overflow-wrap: anywhere }
article small { display: block; margin: 0 .9rem .6rem; text-align: right }
.button { display: block; margin: .5rem; padding: .5rem; border-radius: 9px; text-align: center;
  background: var(--button); font-weight: 600 }
.deleted { opacity: .5 }
</style>
<h1>What the channels received</h1>
<p class="note">These are simulators. The newest message comes first.</p>
<main>{channels}</main>
<script>
let shown;
setInterval(async () => {
  const channels = await (await fetch("/channels")).text();
  if (channels !== shown) document.querySelector("main").innerHTML = shown = channels;
}, 1000);
</script>
</html>
"""


class ChannelPages(WebServer):
    """`with ChannelPages({"Telegram": channel, "MAX": max_channel}) as pages`, at `pages.url`."""

    def __init__(self, chats_by_label):
        self._chats = list(chats_by_label.items())

    def answer(self, request):
        if found := re.fullmatch(r"/pictures/(\d+)/(\d+)", request.path):
            return self._picture(*map(int, found.groups()))
        channels = "".join(_channel(n, *chat) for n, chat in enumerate(self._chats))
        pages = {"/": _PAGE.replace("{channels}", channels), "/channels": channels}
        return Reply.of(200, pages[request.path]) if request.path in pages else Reply.of(404)

    def _picture(self, chat_number, number):
        try:
            data = _picture_of(self._chats[chat_number][1].received[number])
        except IndexError:
            data = None
        if data is None:
            return Reply.of(404)
        kind = "png" if data.startswith(b"\x89PNG") else "jpeg"
        return Reply.of(200, data, {"Content-Type": f"image/{kind}"})


def _channel(chat_number, label, chat):
    messages = [
        _message(message, f"/pictures/{chat_number}/{number}")
        for number, message in enumerate(list(chat.received))
    ]
    count = f"{len(messages)} message{'' if len(messages) == 1 else 's'}"
    body = "".join(reversed(messages)) or '<p class="note">Nothing yet.</p>'
    return f"<section><h2>{escape(label)} <small>{count}</small></h2>{body}</section>"


def _message(message, picture_url):
    if isinstance(message, MaxMessage):
        marks = [mark | {"offset": mark["from"]} for mark in message.markup]
        rows, moment = message.buttons, message.timestamp / 1000
    else:
        marks, moment = message.entities, message.date
        rows = (message.reply_markup or {}).get("inline_keyboard", [])
    picture = f'<img src="{picture_url}" alt="The cover">' if _picture_of(message) else ""
    note = "deleted" if message.deleted else "edited" if message.edits else ""
    time = f"{datetime.fromtimestamp(moment, UTC).astimezone():%H:%M:%S}"
    buttons = "".join(
        _link(button.get("url", ""), escape(button["text"]), "button")
        for row in rows
        for button in row
    )
    return (
        f'<article class="{note}">{picture}<p dir="auto">{_styled(message.text, marks)}</p>'
        f"<small>{note} {time}</small>{buttons}</article>"
    )


def _picture_of(message):
    return next(iter(message.images), None) if isinstance(message, MaxMessage) else message.photo


def _styled(text, marks):
    units = text.encode("utf-16-le")

    def piece(start, end):
        return units[2 * start : 2 * end].decode("utf-16-le")

    spans = [(mark["offset"], mark["offset"] + mark["length"], mark) for mark in marks]
    edges = sorted({0, len(units) // 2, *(edge for span in spans for edge in span[:2])})
    html = ""
    for start, end in pairwise(edges):
        run = escape(piece(start, end))
        for first, last, mark in spans:
            if not first <= start < last:
                continue
            if mark["type"] in ("url", "text_link", "link"):
                run = _link(mark.get("url") or piece(first, last), run)
            elif tag := _TAGS.get(mark["type"]):
                run = f"<{tag}>{run}</{tag}>"
        html += run
    return html


def _link(url, html, style=""):
    if not url.startswith(("http://", "https://")):
        return html
    return f'<a class="{style}" href="{escape(url)}">{html}</a>'

"""A page that shows the simulated channels side by side."""

import hashlib
from datetime import UTC, datetime
from html import escape
from itertools import pairwise

from tests.stand.channel_posts import posts_of
from tests.stand.webserver import Reply, WebServer

_TAGS = {
    **dict.fromkeys(["bold", "strong", "heading"], "b"),
    **dict.fromkeys(["italic", "emphasized"], "i"),
    **dict.fromkeys(["code", "monospaced"], "code"),
    "highlighted": "mark",
    "underline": "u",
    "strikethrough": "s",
}
_BLOCKS = dict.fromkeys(["blockquote", "expandable_blockquote", "quote"], "blockquote") | {
    "pre": "pre"
}
_TYPES = {"image": "image/jpeg", "video": "video/mp4", "audio": "audio/mpeg"}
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
.album { display: flex; flex-wrap: wrap; gap: 2px }
.album > * { flex: 1 1 40%; min-width: 0; overflow: hidden }
.album img, .album video { display: block; width: 100%; height: 100%; max-height: 20rem;
  object-fit: cover }
.text, .file, .reply { display: block; margin: .7rem .9rem .2rem; overflow-wrap: anywhere }
.text, pre { white-space: pre-wrap }
audio { display: block; width: 100% }
blockquote, pre, .reply { padding: .2rem .6rem; border-left: 3px solid var(--link);
  border-radius: 5px; background: var(--button) }
blockquote, pre { margin: .2rem 0 }
.reply { overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
.spoiler:not(:hover, :focus) > * { filter: blur(1.5rem) }
span.spoiler:not(:hover, :focus) > * { filter: blur(.35rem) }
article small { display: block; margin: 0 .9rem .6rem; text-align: right }
.row { display: flex; gap: .3rem; margin: .3rem .5rem .5rem }
.button { flex: 1; padding: .5rem; border-radius: 9px; text-align: center;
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
        self._files = {}

    def answer(self, request):
        if file := self._files.get(request.path):
            kind = _TYPES.get(file.kind, "application/octet-stream")
            return Reply.of(200, file.path, {"Content-Type": kind})
        if request.path not in ("/", "/channels"):
            return Reply.of(404)
        channels = "".join(self._channel(*chat) for chat in self._chats)
        page = _PAGE.replace("{channels}", channels) if request.path == "/" else channels
        return Reply.of(200, page)

    def _channel(self, label, chat):
        posts = posts_of(chat)
        by_id = {id: post for post in posts for id in post.ids}
        count = f"{len(posts)} message{'' if len(posts) == 1 else 's'}"
        body = "".join(self._post(post, by_id) for post in reversed(posts))
        body = body or '<p class="note">Nothing yet.</p>'
        return f"<section><h2>{escape(label)} <small>{count}</small></h2>{body}</section>"

    def _post(self, post, by_id):
        reply = _reply(by_id.get(post.reply_to)) if post.reply_to else ""
        album = "".join(self._file(f) for f in post.files if f.kind in ("image", "video"))
        files = "".join(self._file(f) for f in post.files if f.kind in ("audio", "file"))
        texts = "".join(
            f'<div class="text" dir="auto">{_styled(text, marks)}</div>'
            for text, marks in post.texts
            if text
        )
        time = f"{datetime.fromtimestamp(post.moment, UTC).astimezone():%H:%M:%S}"
        rows = "".join(f'<div class="row">{"".join(map(_button, r))}</div>' for r in post.buttons)
        return (
            f'<article class="{post.note}">{reply}<div class="album">{album}</div>{files}{texts}'
            f"<small>{post.note} {time}</small>{rows}</article>"
        )

    def _file(self, file):
        name = escape(file.name or file.kind.title())
        if not file.path:
            return f'<span class="file">{name}</span>'
        # The path holds a bot's token.
        url = f"/files/{hashlib.sha256(bytes(file.path)).hexdigest()[:16]}"
        self._files[url] = file
        if file.kind == "file":
            size = f"{file.path.stat().st_size / 1024:,.0f} KB"
            return f'<a class="file" href="{url}" download="{name}">{name} ({size})</a>'
        if file.kind == "audio":
            return f'<div class="file">{name}<audio controls src="{url}"></audio></div>'
        picture, video = (
            f'<img src="{url}" alt="A picture">',
            f'<video controls src="{url}"></video>',
        )
        hidden = ' class="spoiler" tabindex="0"' if file.has_spoiler else ""
        return f"<div{hidden}>{picture if file.kind == 'image' else video}</div>"


def _reply(original):
    if not original:
        return '<div class="reply">An earlier message</div>'
    for text, marks in original.texts:
        if text:
            spoilers = [mark for mark in marks if mark["type"] == "spoiler"]
            return f'<div class="reply">{_styled(text, spoilers)}</div>'
    return '<div class="reply">An attachment</div>'


def _button(button):
    text = escape(button["text"])
    return f'<span class="button">{_link(button.get("url", ""), text)}</span>'


def _styled(text, marks):
    units = text.encode("utf-16-le")

    def piece(start, end):
        return units[2 * start : 2 * end].decode("utf-16-le")

    spans = [(mark["offset"], mark["offset"] + mark["length"], mark) for mark in marks]
    edges = sorted({0, len(units) // 2, *(edge for span in spans for edge in span[:2])})
    blocks = [(a, b, _BLOCKS[m["type"]]) for a, b, m in spans if m["type"] in _BLOCKS and a < b]
    blocks.sort(key=lambda block: (block[0], -block[1]))
    html = ""
    for start, end in pairwise(edges):
        run = escape(piece(start, end))
        for first, last, mark in spans:
            if not first <= start < last:
                continue
            if mark["type"] in ("url", "text_link", "link"):
                run = _link(mark.get("url") or piece(first, last), run)
            elif mark["type"] == "spoiler":
                run = f'<span class="spoiler" tabindex="0"><span>{run}</span></span>'
            elif tag := _TAGS.get(mark["type"]):
                run = f"<{tag}>{run}</{tag}>"
        html += "".join(f"<{tag}>" for first, _, tag in blocks if first == start) + run
        html += "".join(f"</{tag}>" for _, last, tag in reversed(blocks) if last == end)
    return html


def _link(url, html):
    if not url.startswith(("http://", "https://")):
        return html
    return f'<a href="{escape(url)}">{html}</a>'

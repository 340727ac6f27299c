"""Reads what an HTML template gave as formatted text. Other tags leave only their words."""

from html.parser import HTMLParser

from shared.document.links import safe_url
from shared.document.text import EMPTY, PLAIN, Text

_STYLES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "del", "strike"), "strikethrough"),
    **dict.fromkeys(("code", "pre"), "code"),
    "tg-spoiler": "spoiler",
}
_LINES = ("p", "div", "li", "blockquote", "hr")


def read_html(source: str) -> Text:
    reader = _Reader()
    reader.feed(source)
    reader.close()
    return reader.text.strip()


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text = EMPTY
        self._open = [("", PLAIN)]

    def handle_data(self, data: str) -> None:
        self.text += Text.of(data, self._open[-1][1])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        form = self._open[-1][1]
        if tag == "a":
            self._open.append((tag, form._replace(href=safe_url(dict(attrs).get("href")))))
        elif tag in _STYLES:
            self._open.append((tag, form.styled(_STYLES[tag])))
        elif tag == "br":
            self.handle_data("\n")
        self._end_line(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._open[-1][0] == tag:
            self._open.pop()
        self._end_line(tag)

    def _end_line(self, tag: str) -> None:
        if tag in _LINES and not self.text.string.endswith("\n"):
            self.handle_data("\n")

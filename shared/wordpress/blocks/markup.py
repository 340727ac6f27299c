"""What all block writers share: block comments, and the direction of text."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from shared.core.catalogue import Language
from shared.document.direction import Direction, direction_of
from shared.document.text import Text
from shared.document.tree import Block, walk
from shared.wordpress.blocks.inline import element, write_text


@dataclass(frozen=True)
class Attachment:
    """A file in the site's media library."""

    id: int
    url: str
    large_url: str | None = None
    """The `large` copy of an image, when WordPress made one."""


@dataclass(frozen=True)
class Markup:
    attachments: Mapping[str, Attachment]
    language: Language
    main_direction: Direction | None
    """None if the post has no right-to-left text: then the site's own direction applies."""
    is_native: bool = True
    """False inside a Custom HTML block, which can hold no other blocks."""

    def block(self, name: str, html: str, **attributes: object) -> str:
        if not self.is_native:
            return html
        given = {key: value for key, value in attributes.items() if value is not None}
        settings = f"{_comment_json(given)} " if given else ""
        return f"<!-- wp:{name} {settings}-->\n{html}\n<!-- /wp:{name} -->"

    def custom_html(self, write: Callable[[Self], str]) -> str:
        return self.block("html", write(replace(self, is_native=False)))

    def direction(self, blocks: Iterable[Block]) -> Direction | None:
        if self.main_direction is None:
            return None
        text = Text.join((block.text for block in walk(blocks)), " ")
        return direction_of(text) or self.main_direction

    def directed(self, text: Text) -> str:
        """Text for an element that the editor lets have no `dir` of its own."""
        direction = self.direction([Block(text)])
        html = write_text(text)
        return element("span", html, {"dir": direction}) if direction and html else html

    def caption(self, text: Text, classes: str = "wp-element-caption") -> str:
        return element("figcaption", self.directed(text), {"class": classes}) if text else ""


def _comment_json(attributes: Mapping[str, object]) -> str:
    """JSON that cannot end its comment, escaped as WordPress does it."""
    written = json.dumps(attributes, ensure_ascii=False, separators=(",", ":"))
    return re.sub(
        "--|[<>&]", lambda found: "".join(f"\\u{ord(char):04x}" for char in found[0]), written
    )

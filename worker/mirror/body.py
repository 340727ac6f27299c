"""Splits a post's body into blocks, and says what each means apart from its markup."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from selectolax.lexbor import LexborHTMLParser, LexborNode

# WordPress escapes `>` in a block's attributes, so the first one ends the comment.
_DELIMITER = re.compile(r"<!--\s+(/?)wp:[^>]*?(/?)-->")
_PARAGRAPH_BLOCK = re.compile(r"(<!--\s+wp:paragraph\b[^>]*>)(.*)(<!--[^>]*>)", re.DOTALL)
_BETWEEN_PARAGRAPHS = re.compile(r"(?<=</p>)\s*(?=<p[\s>])")
_INLINE = ("a", "span", "strong", "em", "u", "s", "mark", "sub", "sup", "code", "tt", "b", "i")
# What an editor adds or drops by itself when it saves.
_INCIDENTAL = re.compile(
    r"aria-|rel=no(opener|referrer)|playsinline=|id=wp-|class=(wp-|has-fixed-layout)"
)
# These settings of a block show in its HTML, or are set by the editor itself.
_PLAIN_SETTING = re.compile(
    r"id|href|url|type|style|level|direction|ordered|start|columns|layout|className|fontSize"
    r"|(text)?[aA]lign|link\w+|sizeSlug|providerNameSlug|responsive|displayPreview|hasFixedLayout"
)
_PLAYER_SIZE = ("width", "height")

Formats = frozenset[str]


@dataclass(frozen=True)
class BodyBlock:
    """A top-level block, or the HTML between two."""

    html: str

    @cached_property
    def meaning(self) -> str:
        """The same before and after a save in either editor, unless a person changed it."""
        runs = groupby(_pieces(self.html), itemgetter(0))
        written = "".join(
            "".join(f"\1{name}\1" for name in sorted(formats)) + "".join(t for _, t in run) + "\2"
            for formats, run in runs
        )
        # White space beside a line break or a block's edge does not show.
        shown = re.sub(r" ?\x00 ?", "\0", " ".join(written.split())).strip("\2") or self.html
        return shown + "".join(_unseen_settings(self.html))

    @cached_property
    def words(self) -> frozenset[str]:
        """Addresses count, so that two pictures are told apart."""
        sources = re.findall(r'src="([^"]*)', self.html)
        return frozenset([*re.findall(r"\w+", re.sub(r"<[^<>]*>", " ", self.html)), *sources])


def split_body(body: str) -> list[BodyBlock]:
    cuts, depth = [0], 0
    for found in _DELIMITER.finditer(body):
        closes, is_void = found.groups()
        if depth == 0:
            cuts.append(found.start())
        depth = max(0, depth + (-1 if closes else 0 if is_void else 1))
        if depth == 0:
            cuts.append(found.end())
    parts = (body[start:end].strip() for start, end in zip(cuts, [*cuts[1:], None], strict=True))
    return [BodyBlock(html) for part in parts if part for html in _one_paragraph_each(part)]


def join_body(blocks: list[BodyBlock]) -> str:
    return "\n\n".join(block.html for block in blocks)


def _one_paragraph_each(html: str) -> list[str]:
    """The classic editor puts a new paragraph inside the block of the one before."""
    block = _PARAGRAPH_BLOCK.fullmatch(html)
    paragraphs = _BETWEEN_PARAGRAPHS.split(block[2].strip()) if block else []
    if block is None or len(paragraphs) < 2:
        return [html]
    return [f"{block[1]}\n{paragraph}\n{block[3]}" for paragraph in paragraphs]


def _unseen_settings(html: str) -> Iterator[str]:
    """Such as who may see a block, which a plugin keeps in its comment."""
    for found in _DELIMITER.finditer(html):
        with suppress(ValueError, RecursionError):
            comment = found[0]
            settings = json.loads(comment[comment.index("{") : comment.rindex("}") + 1])
            names = (name for name in sorted(settings) if not _PLAIN_SETTING.fullmatch(name))
            yield from (f"\0{name}={settings[name]}" for name in names)


def _pieces(html: str) -> Iterator[tuple[Formats, str]]:
    """Each text with its formats, however they nest, and the edges of all other elements."""
    body = LexborHTMLParser(f"<body>{html}").body
    plain: Formats = frozenset()
    pending: list[tuple[LexborNode | None, Formats, bool]] = []
    if body is not None:
        pending = [(child, plain, False) for child in reversed([*body.iter(include_text=True)])]
    while pending:
        node, formats, is_pre = pending.pop()
        if node is None:
            yield plain, "\0/\0"
        elif node.is_text_node:
            text = node.text_content or ""
            if text.strip() or node.parent != body:
                yield formats, ascii(text)[1:-1].replace(" ", r"\s") if is_pre else text
        elif node.is_element_node:
            if node.tag in _INLINE:
                formats |= {_signature(node)}
            else:
                yield plain, f"\0{_signature(node)}\0"
                pending.append((None, plain, False))
            children = reversed([*node.iter(include_text=True)])
            pending += [(child, formats, is_pre or node.tag == "pre") for child in children]


def _signature(element: LexborNode) -> str:
    traits = set()
    for name, value in element.attributes.items():
        if element.tag == "video" and name in _PLAYER_SIZE:
            continue
        if name in ("class", "rel"):
            values = (value or "").split()
        elif name == "style":
            # The classic editor joins properties into their shorthand, so only values count.
            values = re.sub(r"[\w-]+\s*:|;", " ", value or "").split()
        else:
            values = ["" if value in (None, name) else str(value)]
        traits |= {f"{name}={each}" for each in values}
    return " ".join([str(element.tag), *sorted(t for t in traits if not _INCIDENTAL.match(t))])

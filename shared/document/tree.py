"""The blocks that a document is made of."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from shared.document.files import FileRef
from shared.document.text import EMPTY, Text

MediaKind = Literal[
    "photo", "video", "animation", "audio", "voice", "document", "sticker", "thumbnail"
]


@dataclass(frozen=True)
class Block:
    """Every block has one text and some children, so one walk reaches all of a document."""

    text: Text = EMPTY
    children: tuple["Block", ...] = ()


@dataclass(frozen=True)
class Paragraph(Block):
    is_note: bool = False
    """Small print, such as the source of a forward. It never gives a title or an excerpt."""
    is_title: bool = False
    """The post's title says all that this paragraph does, apart from its hashtags."""
    is_caption: bool = False
    """It is all that the author wrote under the file before it."""
    is_centered: bool = False


@dataclass(frozen=True)
class Heading(Block):
    level: int = 2


@dataclass(frozen=True)
class Code(Block):
    language: str = ""


class Formula(Block):
    """The text is LaTeX."""


class Divider(Block):
    pass


class Quote(Block):
    """The text is the credit."""


class ExpandableQuote(Quote):
    pass


class Pullquote(Quote):
    pass


@dataclass(frozen=True)
class Details(Block):
    """The text is the summary."""

    is_open: bool = False
    is_secret: bool = False
    """It holds a quiz's answer, so where nothing folds it is a spoiler."""


class Spoiler(Block):
    """Its children stay hidden until the reader asks."""


class Card(Block):
    """A frame around a poll, a place or a contact."""


@dataclass(frozen=True)
class Items(Block):
    """A list. Its children are of the class `Item`."""

    numbering: str | None = None
    """One of 1, a, A, i and I, or None for bullets."""


@dataclass(frozen=True)
class Item(Block):
    number: int = 1


@dataclass(frozen=True)
class Table(Block):
    """The text is the caption. The children are rows, and theirs are cells."""

    is_striped: bool = False


class Row(Block):
    pass


@dataclass(frozen=True)
class Cell(Block):
    is_header: bool = False
    align: str = "left"
    colspan: int = 1
    rowspan: int = 1


@dataclass(frozen=True, kw_only=True)
class Media(Block):
    """The text is the caption."""

    kind: MediaKind
    file: FileRef
    post_url: str
    """Where a reader finds the file if the site does not have it."""
    duration: int | None = None
    part: int = 0
    """The id of the message that brought it."""


class Gallery(Block):
    """The text is the caption, and the children are photos."""


@dataclass(frozen=True, kw_only=True)
class Embed(Block):
    """The text is the link as it was typed."""

    url: str
    provider: str


class Buttons(Block):
    """Each child's text is a link."""


_LEAVES = Paragraph | Heading | Code | Formula
_CONTAINERS = Quote | Details | Items | Table | Buttons | Card | Spoiler | Gallery


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    pending = list(blocks)[::-1]
    while pending:
        block = pending.pop()
        yield block
        pending.extend(reversed(block.children))


def rebuild(blocks: Iterable[Block], change: Callable[[Block], Block | None]) -> tuple[Block, ...]:
    """Change every block, children first. None removes a block."""
    changed = (
        change(replace(block, children=rebuild(block.children, change)))
        if block.children
        else change(block)
        for block in blocks
    )
    return tuple(block for block in changed if block is not None)


def retext(blocks: Iterable[Block], change: Callable[[Text], Text]) -> tuple[Block, ...]:
    return rebuild(blocks, lambda block: replace(block, text=change(block.text)))


def is_photo(block: Block) -> bool:
    return isinstance(block, Media) and block.kind == "photo"


def unless_empty(block: Block) -> Block | None:
    """None for a block with nothing left in it."""
    if isinstance(block, Item) and not block.children:
        return None
    if not isinstance(block, _LEAVES | _CONTAINERS) or block.children or not block.text.is_blank:
        return block
    has_anchor = any(form.anchor for form in block.text.formats)
    return Paragraph(block.text) if has_anchor else None

"""A document as a messenger holds it: one text, with its files and buttons apart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from shared.document import tree
from shared.document.document import Document
from shared.document.text import EMPTY, Frame, Text
from shared.document.tree import Block, Media
from shared.document.words import word


@dataclass(frozen=True)
class FlatFile:
    media: Media
    caption: Text
    is_hidden: bool


class Flat:
    def __init__(self, document: Document) -> None:
        self._language, self._has_placed_photos = document.language, document.has_placed_photos
        # Below zero, where the frames of typed text are not.
        self._frames = count(-1, -1)
        self.files: list[FlatFile] = []
        self.buttons: list[Text] = []
        self.text = self._join(document.blocks, is_hidden=False)
        # A page gathers an album's photos, which a messenger shows in their order.
        self.files.sort(key=lambda file: file.media.part)

    def _join(self, blocks: Iterable[Block], separator: str = "\n\n", *, is_hidden: bool) -> Text:
        return paragraphs((self._read(block, is_hidden) for block in blocks), separator)

    def _read(self, block: Block, is_hidden: bool) -> Text:
        text = _styled(block.text, "spoiler") if is_hidden else block.text
        match block:
            case Media():
                # Beside its picture, a caption would stand above the article's heading.
                stays = self._has_placed_photos and block.kind in ("photo", "video", "animation")
                self.files.append(FlatFile(block, EMPTY if stays else text, is_hidden))
                return _styled(text, "italic") if stays else EMPTY
            case tree.Paragraph(is_caption=True) if self.files and not self.files[-1].caption:
                self.files[-1] = replace(self.files[-1], caption=text)
                return EMPTY
            case tree.Buttons() if not is_hidden:
                self.buttons += (child.text for child in block.children)
                return EMPTY
            case tree.Heading() | tree.Cell(is_header=True):
                return _styled(text, "bold")
            case tree.Code(language=language):
                pre = Frame(next(self._frames), "pre", language)
                return text.reformat(lambda form: form._replace(pre=pre))
            case tree.Formula():
                return _styled(text, "code")
            case tree.Divider():
                return Text.of("— — —")
            case _:
                return self._read_container(block, text, is_hidden)

    def _read_container(self, block: Block, text: Text, is_hidden: bool) -> Text:
        children = block.children
        match block:
            case tree.Quote():
                kind = "expandable_" * isinstance(block, tree.ExpandableQuote) + "blockquote"
                quote, credit = Frame(next(self._frames), kind), text and Text.of("— ") + text
                whole = paragraphs([self._join(children, is_hidden=is_hidden), credit], "\n")
                return whole.reformat(lambda form: form._replace(quote=quote))
            case tree.Details():
                summary = _styled(text or Text.of(word("more", self._language)), "bold")
                inner = self._join(children, is_hidden=is_hidden or block.is_secret)
                return paragraphs([summary, inner], "\n")
            case tree.Items():
                return Text.join(self._items(block, is_hidden), "\n")
            case tree.Row():
                return Text.join((self._read(cell, is_hidden) for cell in children), " | ")
            case tree.Table() | tree.Card():
                return paragraphs([self._join(children, "\n", is_hidden=is_hidden), text], "\n")
            case _:
                is_hidden = is_hidden or isinstance(block, tree.Spoiler)
                return paragraphs([self._join(children, is_hidden=is_hidden), text])

    def _items(self, items: tree.Items, is_hidden: bool) -> Iterator[Text]:
        for item in items.children:
            is_numbered = items.numbering and isinstance(item, tree.Item)
            first, *rest = self._join(item.children, "\n", is_hidden=is_hidden).lines()
            bullet = "" if first.string.startswith(("☑ ", "☐ ")) else "• "
            marker = f"{getattr(item, 'number', '')}. " if is_numbered else bullet
            yield Text.of(marker) + first
            yield from (Text.of("   ") + line for line in rest)


def paragraphs(texts: Iterable[Text], separator: str = "\n\n") -> Text:
    return Text.join((trimmed(text) for text in texts if not text.is_blank), separator)


def trimmed(text: Text) -> Text:
    """Without empty lines at its ends. The first line keeps its indent."""
    words = len(text) - len(text.string.lstrip())
    return text[text.string.rfind("\n", 0, words) + 1 : len(text.string.rstrip())]


def _styled(text: Text, style: str) -> Text:
    return text.reformat(lambda form: form.styled(style))

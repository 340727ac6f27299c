"""Reads a rich message's blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from hashlib import sha256

from shared.document import tree
from shared.document.hashtags import name_of_hashtag
from shared.document.layout import lay_out
from shared.document.links import safe_url
from shared.document.text import EMPTY, PLAIN, Format, Text
from shared.document.text_rules import rewrite
from shared.document.tree import Block, Item, Items, Media, Paragraph
from shared.telegram.links import profile_url
from shared.telegram.rich import RichBlock, RichButton, RichCell, RichItem, RichText, TextNode
from shared.telegram.to_document.cards import read_place, tick
from shared.telegram.to_document.entities import STYLES, link_of
from shared.telegram.to_document.files import gather_photos, read_files
from shared.telegram.to_document.message import RoutedMessage

_MAX_SPAN = 1000
# An anchor has no text, so it rides on a character that has no width.
_WORD_JOINER = "\u2060"


@dataclass(frozen=True)
class RichReader:
    source: RoutedMessage

    def blocks(self, blocks: Iterable[RichBlock]) -> tuple[Block, ...]:
        return tuple(read for block in blocks for read in self._block(block))

    def _block(self, block: RichBlock) -> Iterable[Block]:
        text = self._text(block.text)
        match block.type:
            case "paragraph":
                return self._prose(text)
            case "list":
                return [self._list(block.items)]
            case "blockquote" | "expandable_blockquote" | "pullquote":
                return [self._quote(block, text)]
            case "details":
                summary = self._text(block.summary)
                return [tree.Details(summary, self.blocks(block.blocks), block.is_open)]
            case "table":
                return [self._table(block)]
            case "buttons":
                return self._buttons(block.buttons)
            case "collage" | "slideshow":
                return gather_photos(self.blocks(block.blocks), self._caption(block))
            case "unknown":
                return self.blocks(block.blocks)
            case _:
                return [leaf] if (leaf := self._leaf(block, text)) else self._attached(block)

    def _leaf(self, block: RichBlock, text: Text) -> Block | None:
        match block.type:
            case "heading":
                # The first level belongs to the post's title.
                return tree.Heading(text, level=min(max(block.size, 2), 6))
            case "footer":
                return Paragraph(text, is_note=True)
            case "pre":
                code = self._text(block.text, PLAIN.styled("code"))
                return tree.Code(code, language=block.language or "")
            case "mathematical_expression":
                return tree.Formula(Text.of(block.expression))
            case "divider":
                return tree.Divider()
            case "anchor":
                return Paragraph(self._anchor(block.name))
            case _:
                return None

    def _prose(self, text: Text) -> list[Block]:
        if text.is_blank:
            return [Paragraph(text)]
        return lay_out(text, embed_videos=self.source.rules.embed_videos)

    def _attached(self, block: RichBlock) -> list[Block]:
        blocks = [*read_files(block, self.source), *read_place(block, self.source)]
        caption = self._caption(block)
        if blocks and isinstance(blocks[-1], Media):
            blocks[-1] = replace(blocks[-1], text=caption)
        elif caption:
            blocks.append(Paragraph(caption, is_note=True))
        return [tree.Spoiler(children=tuple(blocks))] if block.has_spoiler else blocks

    def _caption(self, block: RichBlock) -> Text:
        parts = (self._text(block.caption.text), self._text(block.caption.credit))
        return Text.join(filter(None, parts), " — ")

    def _quote(self, block: RichBlock, text: Text) -> Block:
        credit = self._text(block.credit)
        if block.type == "pullquote" and not block.blocks:
            return tree.Pullquote(credit, (Paragraph(text),))
        kind = tree.ExpandableQuote if block.type.startswith("expand") else tree.Quote
        return kind(credit, (*lay_out(text, embed_videos=False), *self.blocks(block.blocks)))

    def _list(self, items: tuple[RichItem, ...]) -> Items:
        read = []
        number = 0
        for item in items:
            number = number + 1 if item.value is None else item.value
            blocks = self.blocks(item.blocks)
            if item.has_checkbox:
                has_words = bool(blocks) and isinstance(blocks[0], Paragraph)
                words, rest = (blocks[0].text, blocks[1:]) if has_words else (EMPTY, blocks)
                blocks = (Paragraph(tick(item.is_checked) + words), *rest)
            read.append(Item(children=blocks, number=number))
        return Items(children=tuple(read), numbering=_numbering(items[0]) if items else None)

    def _table(self, block: RichBlock) -> tree.Table:
        rows = (tree.Row(children=tuple(map(self._cell, row))) for row in block.cells)
        return tree.Table(self._caption(block), tuple(rows), block.is_striped)

    def _cell(self, cell: RichCell) -> tree.Cell:
        return tree.Cell(
            self._text(cell.text),
            is_header=cell.is_header,
            align=cell.align if cell.align in ("center", "right") else "left",
            colspan=min(max(cell.colspan, 1), _MAX_SPAN),
            rowspan=min(max(cell.rowspan, 1), _MAX_SPAN),
        )

    def _buttons(self, buttons: tuple[RichButton, ...]) -> list[Block]:
        labels = [self._text(button.text, Format(href=safe_url(button.url))) for button in buttons]
        if all(label and label.formats[0].href for label in labels):
            return [tree.Buttons(children=tuple(map(Block, labels)))]
        return [Paragraph(Text.join(labels, " · "))]

    def _text(self, nodes: RichText, form: Format = PLAIN) -> Text:
        return rewrite(Text.join(self._nodes(nodes, form)), self.source.rules) if nodes else EMPTY

    def _nodes(self, nodes: RichText, outer: Format) -> Iterator[Text]:
        for node in nodes:
            form = self._format(node, outer)
            if node.type in ("anchor", "reference") and node.name:
                yield self._anchor(node.name, outer)
            yield Text.of(node.plain, form)
            yield from self._nodes(node.button.text if node.button else node.text, form)

    def _format(self, node: TextNode, outer: Format) -> Format:
        if node.type in STYLES:
            return outer.styled(node.type)
        if node.type == "mathematical_expression":
            return outer.styled("code")
        if node.type == "hashtag":
            return outer._replace(hashtag=name_of_hashtag(_spelling(node)))
        return outer._replace(href=self._href(node) or outer.href)

    def _href(self, node: TextNode) -> str | None:
        if node.type in ("anchor_link", "reference_link"):
            name = node.anchor_name or node.reference_name
            return f"#{self._anchor_id(name)}" if name else "#top"
        if node.button:
            return safe_url(node.button.url)
        if node.user:
            return profile_url(node.user.username)
        target = node.url or node.email_address or node.phone_number or node.username
        return link_of(node.type, target or _spelling(node))

    def _anchor(self, name: str, outer: Format = PLAIN) -> Text:
        return Text.of(_WORD_JOINER, outer._replace(anchor=self._anchor_id(name)))

    def _anchor_id(self, name: str) -> str:
        """Unique on a page that lists many posts, and never an id that the theme uses."""
        return f"tg-{self.source.message.message_id}-{sha256(ascii(name).encode()).hexdigest()[:8]}"


def _spelling(node: TextNode) -> str:
    return "".join(part.plain for part in node.text)


def _numbering(item: RichItem) -> str | None:
    if item.type in ("1", "a", "A", "i", "I"):
        return item.type
    return "1" if item.value is not None or item.label[:1].isdigit() else None

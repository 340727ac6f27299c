"""Writes a document as WordPress 6.1's core blocks, exactly as its editor would save them.

The editor calls a block invalid if it has one attribute too many, so whatever a core block cannot
express goes into a Custom HTML block.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import Any

from shared.document import tree
from shared.document.text import Text
from shared.document.tree import Block, Cell, Item, Items, Media, Paragraph, Table
from shared.document.words import word
from shared.wordpress.blocks.inline import TYPED_REFERENCE, element, escape_in_body, write_text
from shared.wordpress.blocks.markup import Markup
from shared.wordpress.blocks.media import stand_in, write_embed, write_gallery, write_media

_SUMMARY_LENGTH = 160
_SIDES = ("top", "right", "bottom", "left")
# Half-transparent grey suits both light and dark themes.
_GREY = "#88888866"
_BORDER = {"color": _GREY, "style": "solid", "width": "1px", "radius": "8px"}
_CARD_CSS = ";".join(
    [f"border-{name}:{value}" for name, value in _BORDER.items()]
    + [f"padding-{side}:1em" for side in _SIDES]
)


def write_blocks(blocks: Iterable[Block], markup: Markup) -> str:
    written = (_WRITERS[type(block)](block, markup) for block in blocks)
    return ("\n\n" if markup.is_native else "").join(written)


def _paragraph(block: Paragraph, markup: Markup) -> str:
    if block.text.is_blank:  # Only an anchor is in it.
        return markup.block("html", element("div", write_text(block.text)))
    direction = markup.direction([block])
    align = "center" if block.is_centered else None
    size = "small" if block.is_note else None
    classes = [align and f"has-text-align-{align}", size and f"has-{size}-font-size"]
    attributes = {"class": " ".join(filter(None, classes)) or None, "dir": direction}
    html = element("p", write_text(block.text), attributes)
    return markup.block("paragraph", html, align=align, direction=direction, fontSize=size)


def _heading(block: tree.Heading, markup: Markup) -> str:
    align = _alignment(block, markup)
    attributes = {"class": align and f"has-text-align-{align}"}
    html = element(f"h{block.level}", markup.directed(block.text), attributes)
    return markup.block(
        "heading", html, textAlign=align, level=block.level if block.level > 2 else None
    )


def _alignment(block: Block, markup: Markup) -> str | None:
    return "right" if markup.direction([block]) == "rtl" else None


def _code(block: tree.Code, markup: Markup) -> str:
    language = re.sub(r"[^a-z0-9+#]+", "-", block.language.lower()[:40]).strip("-")
    name = f"language-{language}" if language else None
    classes = f"wp-block-code {name or ''}".strip()
    code = element("code", escape_in_body(block.text.string, is_code=True))
    html = element("pre", code, {"class": classes})
    return markup.block("code", html, className=name)


def _formula(block: tree.Formula, markup: Markup) -> str:
    source = escape_in_body(block.text.string, is_code=True)
    latex = element("code", source, {"class": "language-latex"})
    attributes = {"dir": "ltr", "style": "text-align:center;overflow:auto"}
    return markup.block("html", element("pre", latex, attributes))


def _divider(_: Block, markup: Markup) -> str:
    classes = "wp-block-separator has-alpha-channel-opacity"
    return markup.block("separator", element("hr", None, {"class": classes}))


def _credit(block: Block, markup: Markup) -> str:
    return element("cite", markup.directed(block.text)) if block.text else ""


def _quote(block: tree.Quote, markup: Markup) -> str:
    align = _alignment(block, markup)
    classes = "wp-block-quote" + (f" has-text-align-{align}" if align else "")
    inner = write_blocks(block.children, markup) + _credit(block, markup)
    return markup.block("quote", element("blockquote", inner, {"class": classes}), align=align)


def _pullquote(block: tree.Pullquote, markup: Markup) -> str:
    words = element("p", markup.directed(Text.join((c.text for c in block.children), "\n")))
    quote = element("blockquote", words + _credit(block, markup))
    return markup.block("pullquote", element("figure", quote, {"class": "wp-block-pullquote"}))


def _expandable_quote(block: tree.ExpandableQuote, markup: Markup) -> str:
    """A short first line shows, and opens the rest."""
    summary, children = Text.of(word("quote", markup.language)), block.children
    if children and isinstance(children[0], Paragraph):
        first, *others = children[0].text.lines()
        rest = (Paragraph(Text.join(others, "\n")),) if others else ()
        if len(first) <= _SUMMARY_LENGTH and not first.is_blank and (rest or children[1:]):
            summary, children = first, (*rest, *children[1:])
    direction = markup.direction([block])
    side = "right" if direction == "rtl" else "left"
    bar = f"margin:0;border-{side}:3px solid {_GREY};padding-{side}:1em"
    attributes = {"class": "wp-block-quote", "dir": direction, "style": bar}

    def write(inner: Markup) -> str:
        details = element("details", _summary(summary) + write_blocks(children, inner))
        return _boxed("blockquote", details + _credit(block, inner), attributes)

    return markup.custom_html(write)


def _details(block: tree.Details, markup: Markup) -> str:
    summary = _summary(block.text or Text.of(word("more", markup.language)))
    frame = f"border:1px solid {_GREY};border-radius:8px;padding:0 1em"
    attributes = {"open": block.is_open, "dir": markup.direction([block]), "style": frame}
    return markup.custom_html(
        lambda inner: _boxed("details", summary + write_blocks(block.children, inner), attributes)
    )


def _spoiler(block: tree.Spoiler, markup: Markup) -> str:
    summary = Text.of(word("spoiler", markup.language))
    return _details(tree.Details(summary, block.children), markup)


def _summary(text: Text) -> str:
    return element("summary", write_text(text), {"style": "cursor:pointer;padding:0.5em 0"})


def _boxed(tag: str, inner: str, attributes: Mapping[str, object]) -> str:
    """A theme sets the width of the outermost element, and padding on that would stick out."""
    return element("div", element(tag, inner, attributes))


def _card(block: tree.Card, markup: Markup) -> str:
    attributes = {"class": "wp-block-group has-border-color", "style": _CARD_CSS}
    html = element("div", write_blocks(block.children, markup), attributes)
    style = {"border": _BORDER, "spacing": {"padding": dict.fromkeys(_SIDES, "1em")}}
    return markup.block("group", html, style=style)


def _list(block: Items, markup: Markup) -> str:
    direction = markup.direction([block])
    if markup.is_native and (_needs_direction(block, markup) or not _fits_list_block(block)):
        return markup.custom_html(lambda inner: _list(block, inner))
    items = [item for item in block.children if isinstance(item, Item)]
    counts_up = _counts_up(block)
    written = "".join(_item(item, None if counts_up else item.number, markup) for item in items)
    start = items[0].number if block.numbering and items[0].number != 1 else None
    kind = None if block.numbering == "1" else block.numbering
    attributes = {"type": kind, "start": start, "dir": None if markup.is_native else direction}
    html = element("ol" if block.numbering else "ul", written, attributes)
    return markup.block("list", html, ordered=bool(block.numbering) or None, type=kind, start=start)


def _needs_direction(block: Block, markup: Markup) -> bool:
    return "rtl" in (markup.main_direction, markup.direction([block]))


def _counts_up(block: Items) -> bool:
    numbers = [item.number for item in block.children if isinstance(item, Item)]
    return not block.numbering or numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _fits_list_block(block: Items) -> bool:
    """The editor's list item holds words, and after them only lists."""
    return _counts_up(block) and all(
        isinstance(child, Items) and _fits_list_block(child)
        for item in block.children
        for child in _split_item(item)[1]
    )


def _split_item(item: Block) -> tuple[Text, tuple[Block, ...]]:
    words = [c.text for c in takewhile(lambda child: isinstance(child, Paragraph), item.children)]
    return Text.join(words, "\n"), item.children[len(words) :]


def _item(item: Item, number: int | None, markup: Markup) -> str:
    words, rest = _split_item(item)
    html = element("li", write_text(words) + write_blocks(rest, markup), {"value": number})
    return markup.block("list-item", html)


def _table(block: Table, markup: Markup) -> str:
    rows = [[cell for cell in row.children if isinstance(cell, Cell)] for row in block.children]
    has_spans = any(cell.colspan > 1 or cell.rowspan > 1 for row in rows for cell in row)
    if markup.is_native and (has_spans or _needs_direction(block, markup) or not any(rows)):
        return markup.custom_html(lambda inner: _table(block, inner))
    lines = [element("tr", "".join(_cell(cell, markup) for cell in row)) for row in rows]
    # A cell cannot span from the head into the body.
    has_head = len(rows) > 1 and all(cell.is_header and cell.rowspan == 1 for cell in rows[0])
    head = element("thead", lines.pop(0)) if has_head else ""
    own = {"dir": markup.direction([block]), "style": "border-collapse:collapse;width:100%"}
    table = element(
        "table", head + element("tbody", "".join(lines)), None if markup.is_native else own
    )
    stripes = "is-style-stripes" if block.is_striped else None
    attributes = {
        "class": f"wp-block-table {stripes or ''}".strip(),
        "style": None if markup.is_native else "overflow:auto",
    }
    figure = element("figure", table + markup.caption(block.text), attributes)
    return markup.block("table", figure, className=stripes)


def _cell(cell: Cell, markup: Markup) -> str:
    align = None if cell.align == "left" else cell.align
    attributes = {
        "class": align and f"has-text-align-{align}",
        "data-align": align,
        "colspan": cell.colspan if cell.colspan > 1 else None,
        "rowspan": cell.rowspan if cell.rowspan > 1 else None,
        "style": None if markup.is_native else "border:1px solid;padding:0.5em",
    }
    return element("th" if cell.is_header else "td", write_text(cell.text), attributes)


def _buttons(block: tree.Buttons, markup: Markup) -> str:
    if not markup.is_native:
        return _paragraph(Paragraph(Text.join((c.text for c in block.children), " · ")), markup)
    buttons = "\n\n".join(_button(child.text, markup) for child in block.children)
    return markup.block("buttons", element("div", buttons, {"class": "wp-block-buttons"}))


def _button(link: Text, markup: Markup) -> str:
    label = write_text(link.reformat(lambda form: form._replace(href=None)))
    href = TYPED_REFERENCE.sub(r"&\1%3B", link.formats[0].href or "")
    attributes = {"class": "wp-block-button__link wp-element-button", "href": href or None}
    html = element("div", element("a", label, attributes), {"class": "wp-block-button"})
    return markup.block("button", html)


def _media(block: Media, markup: Markup) -> str:
    if attachment := markup.attachments.get(block.file.key):
        return write_media(block, attachment, markup)
    return _card(stand_in(block, markup), markup)


def _gallery(block: tree.Gallery, markup: Markup) -> str:
    photos = [photo for photo in block.children if isinstance(photo, Media)]
    shown = [photo for photo in photos if photo.file.key in markup.attachments]
    missing = [photo for photo in photos if photo.file.key not in markup.attachments]
    if len(shown) < 2 or not markup.is_native:
        caption = [Paragraph(block.text, is_note=True)] if block.text else []
        return write_blocks([*photos, *caption], markup)
    gallery = write_gallery(block, write_blocks(shown, markup), len(shown), markup)
    return "\n\n".join([gallery, *(_media(photo, markup) for photo in missing)])


def _embed(block: tree.Embed, markup: Markup) -> str:
    return (
        write_embed(block, markup)
        if markup.is_native
        else _paragraph(Paragraph(block.text), markup)
    )


_WRITERS: dict[type[Block], Callable[[Any, Markup], str]] = {
    Paragraph: _paragraph,
    tree.Heading: _heading,
    tree.Code: _code,
    tree.Formula: _formula,
    tree.Divider: _divider,
    tree.Quote: _quote,
    tree.Pullquote: _pullquote,
    tree.ExpandableQuote: _expandable_quote,
    tree.Details: _details,
    tree.Spoiler: _spoiler,
    tree.Card: _card,
    Items: _list,
    Table: _table,
    tree.Buttons: _buttons,
    Media: _media,
    tree.Gallery: _gallery,
    tree.Embed: _embed,
}

"""Reads a message, or the messages of an album, into one document."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from worker.mirror.rendering import document
from worker.mirror.rendering.cards import read_buttons, read_cards
from worker.mirror.rendering.document import Block, Media, Spoiler, rebuild
from worker.mirror.rendering.files import gather_photos, read_files
from worker.mirror.rendering.layout import lay_out
from worker.mirror.rendering.rich import RichReader
from worker.mirror.rendering.source import Source
from worker.mirror.rendering.titles import describe

_LEAVES = (document.Paragraph, document.Heading, document.Code, document.Formula)
_CONTAINERS = (
    *(document.Quote, document.Details, document.Items, document.Table, document.Buttons),
    *(document.Card, document.Spoiler, document.Gallery),
)


def read_body(sources: Sequence[Source]) -> tuple[Block, ...]:
    shown: list[Block] = []
    hidden: list[Block] = []
    texts: list[Block] = []
    for source in sources:
        message = source.message
        text = _read_text(source)
        texts += text
        if not message.paid_media:
            files = rebuild(read_files(message, source), partial(_described, by=text))
            (hidden if message.has_media_spoiler else shown).extend(files)
    media = [*gather_photos(shown), Spoiler(children=tuple(hidden))]
    is_text_first = any(source.message.show_caption_above_media for source in sources)
    blocks = [*texts, *media] if is_text_first else [*media, *texts]
    for read in (read_cards, read_buttons):
        blocks += (block for source in sources for block in read(source))
    return rebuild(blocks, unless_empty)


def unless_empty(block: Block) -> Block | None:
    """None for a block with nothing left in it."""
    if isinstance(block, document.Item) and not block.children:
        return None
    if not isinstance(block, _LEAVES + _CONTAINERS) or block.children or not block.text.is_blank:
        return block
    has_anchor = any(form.anchor for form in block.text.formats)
    return document.Paragraph(block.text) if has_anchor else None


def _read_text(source: Source) -> Sequence[Block]:
    message = source.message
    if message.rich_message and message.rich_message.blocks:
        return RichReader(source).blocks(message.rich_message.blocks)
    if message.text:
        text = source.read(message.text, message.entities)
    else:
        text = source.read(message.caption or "", message.caption_entities)
    return lay_out(text, embed_videos=source.rules.embed_videos)


def _described(block: Block, by: Sequence[Block]) -> Block:
    """In an album, a photo with a caption of its own takes its alt text from that."""
    if isinstance(block, Media) and block.kind == "photo":
        return replace(block, file=replace(block.file, alt_text=describe(by)))
    return block

"""Reads a message, or the messages of an album, into one document."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from shared.document.layout import lay_out
from shared.document.titles import describe
from shared.document.tree import Block, Media, Spoiler, rebuild, unless_empty
from shared.telegram.to_document.cards import read_buttons, read_cards
from shared.telegram.to_document.files import gather_photos, read_files
from shared.telegram.to_document.message import RoutedMessage
from shared.telegram.to_document.rich import RichReader


def read_body(sources: Sequence[RoutedMessage]) -> tuple[Block, ...]:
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


def _read_text(source: RoutedMessage) -> Sequence[Block]:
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

"""Reads a message, or the messages of an album, into one document."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from shared.document.layout import lay_out
from shared.document.titles import describe
from shared.document.tree import Block, Media, Paragraph, Spoiler, rebuild, unless_empty
from shared.telegram.to_document.cards import read_buttons, read_cards
from shared.telegram.to_document.files import gather_photos, read_files
from shared.telegram.to_document.message import RoutedMessage
from shared.telegram.to_document.previews import read_preview
from shared.telegram.to_document.rich import RichReader

# A longer text is hard to read in a caption's small print.
_CAPTION_LENGTH = 300


class _Part(NamedTuple):
    """What one message gives."""

    shown: Sequence[Block]
    hidden: Sequence[Block]
    text: Sequence[Block]


def read_body(sources: Sequence[RoutedMessage]) -> tuple[Block, ...]:
    parts = [_read_part(source) for source in sources]
    is_text_first = any(source.message.show_caption_above_media for source in sources)
    blocks: list[Block] = []
    if sum(bool(part.text) for part in parts) < 2:
        blocks += _as_one(parts, is_text_first)
    else:
        longest = math.inf if sources[0].rules.keeps_typed_layout else _CAPTION_LENGTH
        for has_text, run in groupby(parts, lambda part: bool(part.text)):
            if not has_text:
                blocks += _as_one(list(run), is_text_first)
                continue
            for part in run:
                own = part if is_text_first else _captioned(part, longest)
                blocks += _as_one([own], is_text_first)
    for read in (read_cards, read_buttons):
        blocks += (block for source in sources for block in read(source))
    return rebuild(blocks, unless_empty)


def _read_part(source: RoutedMessage) -> _Part:
    message = source.message
    text = _read_text(source)
    attached = () if message.paid_media else read_files(message, source)
    files = rebuild(attached, partial(_described, by=text))
    options, preview = message.link_preview_options, read_preview(source)
    text = [*preview, *text] if options and options.show_above_text else [*text, *preview]
    return _Part((), files, text) if message.has_media_spoiler else _Part(files, (), text)


def _as_one(parts: Sequence[_Part], is_text_first: bool) -> list[Block]:
    shown = [block for part in parts for block in part.shown]
    hidden = tuple(block for part in parts for block in part.hidden)
    texts = [block for part in parts for block in part.text]
    media = [*gather_photos(shown), Spoiler(children=hidden)]
    return [*texts, *media] if is_text_first else [*media, *texts]


def _captioned(part: _Part, longest: float) -> _Part:
    match part.text:
        case [Paragraph() as only] if len(only.text) <= longest:
            return part._replace(text=[replace(only, is_caption=True)])
        case _:
            return part


def _read_text(source: RoutedMessage) -> Sequence[Block]:
    message = source.message
    if message.rich_message and message.rich_message.blocks:
        return RichReader(source).blocks(message.rich_message.blocks)
    if message.text:
        text = source.read(message.text, message.entities)
    else:
        text = source.read(message.caption or "", message.caption_entities)
    if source.rules.keeps_typed_layout:
        return [] if text.is_blank else [Paragraph(text)]
    return lay_out(text, embed_videos=source.rules.embed_videos)


def _described(block: Block, by: Sequence[Block]) -> Block:
    """In an album, a photo with a caption of its own takes its alt text from that."""
    if isinstance(block, Media) and block.kind == "photo":
        return replace(block, file=replace(block.file, alt_text=describe(by)))
    return block

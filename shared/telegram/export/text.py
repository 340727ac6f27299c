"""Turns an export's pieces of text into one string with entities."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator

from shared.core.hashtags import hashtag_spans
from shared.document.text import utf16_length
from shared.telegram.export.files import Json
from shared.telegram.objects import TelegramObject

_RENAMED = {"link": "url", "phone": "phone_number"}
_STYLES = ("bold", "italic", "underline", "strikethrough", "spoiler", "blockquote")
_KEPT = (*_STYLES, "code", "pre", "text_link", "mention", "hashtag", "email", *_RENAMED)
# An export drops whatever starts inside another entity. Telegram finds these by their spelling.
# Rendering finds the hashtags, in the whole text: one may run on past the end of a style.
_SPELT_OUT = re.compile(
    r"(?P<url>\bhttps?://(?:[^\s<>()\"«»]|\([^\s<>()]{0,200}\))+(?<![.,;:!?'…]))"
    r"|(?<![\w/@#&])(?P<mention>@[A-Za-z][A-Za-z0-9_]{3,31}\b)"
)


class Piece(TelegramObject):
    type: str = "plain"
    text: str = ""
    href: str | None = None
    language: str | None = None
    collapsed: bool = False


def _as_pieces(text: Any) -> Any:
    pieces = text if isinstance(text, list) else [text or ""]
    return [piece if isinstance(piece, dict) else {"text": piece} for piece in pieces]


Pieces = Annotated[tuple[Piece, ...], BeforeValidator(_as_pieces)]


def words(pieces: Pieces, text_key: str, entities_key: str) -> Json:
    """The text and its entities under these names, as far as there are any."""
    entities: list[Json] = []
    offset = 0
    for piece in pieces:
        entities += _entities(piece, offset)
        offset += utf16_length(piece.text)
    fields = {text_key: "".join(piece.text for piece in pieces), entities_key: entities}
    return {name: value for name, value in fields.items() if value}


def _entities(piece: Piece, offset: int) -> Iterator[Json]:
    if piece.type not in _KEPT or not piece.text:
        return
    kind = "expandable_blockquote" if piece.collapsed else _RENAMED.get(piece.type, piece.type)
    details = {"url": piece.href, "language": piece.language}
    yield {"type": kind, "offset": offset, "length": utf16_length(piece.text)} | {
        name: value for name, value in details.items() if value
    }
    if piece.type in _STYLES:
        position = 0
        hashtag_ends = {end for _, end in hashtag_spans(piece.text)}
        for found in _SPELT_OUT.finditer(piece.text):
            if found["mention"] and found.end() in hashtag_ends:
                continue
            offset += utf16_length(piece.text[position : found.start()])
            position = found.start()
            yield {"type": found.lastgroup, "offset": offset, "length": utf16_length(found[0])}

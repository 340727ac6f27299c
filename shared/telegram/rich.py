"""Rich messages, in the Bot API's schema."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from shared.telegram.objects import Amount, Attached, File, Id, Location, Peer, TelegramObject

_KNOWN_BLOCKS = frozenset(
    {
        *("paragraph", "footer", "heading", "pre", "divider", "anchor", "mathematical_expression"),
        *("list", "blockquote", "expandable_blockquote", "pullquote", "details", "table"),
        *("buttons", "collage", "slideshow", "map"),
        *("photo", "video", "animation", "audio", "document", "voice_note"),
    }
)
_KEYS_OF_WORDS = frozenset(
    {"text", "title", "summary", "caption", "credit", "description", "expression"}
)


def _as_nodes(text: object) -> object:
    """Rich text is a string, a node or an array of rich texts. Make it an array of nodes."""
    if text is None:
        return []
    if isinstance(text, str):
        return [{"plain": text}]
    if isinstance(text, list):
        return [
            {"plain": part} if isinstance(part, str) else _as_node(part)
            for part in text
            if part is not None
        ]
    return [text]


def _as_node(part: object) -> object:
    return {"text": part} if isinstance(part, list) else part


RichText = Annotated[tuple["TextNode", ...], BeforeValidator(_as_nodes)]


class RichButton(TelegramObject):
    text: RichText = ()
    url: str | None = None


class TextNode(TelegramObject):
    type: str = ""
    plain: str = Field("", validation_alias=AliasChoices("plain", "alternative_text", "expression"))
    text: RichText = ()
    url: str | None = None
    email_address: str | None = None
    phone_number: str | None = None
    username: str | None = None
    user: Peer | None = None
    name: str | None = None
    anchor_name: str | None = None
    reference_name: str | None = None
    button: RichButton | None = None


class Caption(TelegramObject):
    text: RichText = ()
    credit: RichText = ()


class RichItem(TelegramObject):
    label: str = ""
    blocks: tuple["RichBlock", ...] = ()
    has_checkbox: bool = False
    is_checked: bool = False
    value: Id | None = None
    type: str | None = None


class RichCell(TelegramObject):
    text: RichText = ()
    align: str = "left"
    is_header: bool = False
    colspan: Amount = 1
    rowspan: Amount = 1


class RichBlock(Attached):
    """One block of any type; each type uses a few of the fields."""

    type: str
    text: RichText = ()
    blocks: tuple["RichBlock", ...] = ()
    caption: Caption = Field(default_factory=lambda: Caption())
    credit: RichText = ()
    summary: RichText = ()
    size: Amount = 1
    language: str | None = None
    name: str = ""
    expression: str = ""
    items: tuple[RichItem, ...] = ()
    cells: tuple[tuple[RichCell, ...], ...] = ()
    buttons: tuple[RichButton, ...] = ()
    location: Location | None = None
    voice: File | None = Field(None, validation_alias="voice_note")
    is_open: bool = False
    is_striped: bool = False
    has_spoiler: bool = False

    @model_validator(mode="before")
    @classmethod
    def _one_shape(cls, block: Any) -> Any:
        if not isinstance(block, dict):
            return block
        if str(block.get("type")) not in _KNOWN_BLOCKS:
            return {"type": "unknown", "blocks": list(_salvage(block))}
        caption = block.get("caption")
        # A table's caption is rich text; the others wrap theirs, beside a credit.
        if not isinstance(caption, dict) or "type" in caption:
            return {**block, "caption": {"text": caption}}
        return block


def _salvage(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The words and the known blocks inside a block whose shape we do not know."""
    for key, value in fields.items():
        wrapper = isinstance(value, dict) and "type" not in value
        if key in _KEYS_OF_WORDS and isinstance(value, str | list | dict) and not wrapper:
            yield {"type": "paragraph", "text": value}
        elif isinstance(value, list):
            for part in value:
                yield from _salvage({"text" if isinstance(part, str) else "": part})
        elif isinstance(value, dict):
            yield from [value] if str(value.get("type")) in _KNOWN_BLOCKS else _salvage(value)


class RichMessage(TelegramObject):
    blocks: tuple[RichBlock, ...] = ()
    is_rtl: bool = False


def holds_files(blocks: tuple[RichBlock, ...]) -> bool:
    return any(
        block.has_files
        or holds_files(block.blocks)
        or any(holds_files(item.blocks) for item in block.items)
        for block in blocks
    )

"""A rich message's blocks, in the Bot API's shape."""

from dataclasses import dataclass
from typing import Any

from telethon.tl import types

from shared.telegram.reader.answers import Payload
from shared.telegram.reader.media import Files, location
from shared.telegram.reader.peers import Peers, UndecodableError, given

_MARKS = {
    types.TextBold: "bold",
    types.TextItalic: "italic",
    types.TextUnderline: "underline",
    types.TextStrike: "strikethrough",
    types.TextSpoiler: "spoiler",
    types.TextFixed: "code",
    types.TextSubscript: "subscript",
    types.TextSuperscript: "superscript",
    types.TextMarked: "marked",
    types.TextHashtag: "hashtag",
    types.TextCashtag: "cashtag",
    types.TextMention: "mention",
    types.TextBotCommand: "bot_command",
    types.TextBankCard: "bank_card_number",
    types.TextDate: "date_time",
    **dict.fromkeys([types.TextUrl, types.TextAutoUrl], "url"),
    **dict.fromkeys([types.TextEmail, types.TextAutoEmail], "email_address"),
    **dict.fromkeys([types.TextPhone, types.TextAutoPhone], "phone_number"),
}
_FILE_KEYS = ("video_id", "audio_id", "document_id")
_WORDS_ALONE: dict[type, Payload] = {
    types.PageBlockParagraph: {"type": "paragraph"},
    types.PageBlockFooter: {"type": "footer"},
    **{getattr(types, f"PageBlockHeading{n}"): {"type": "heading", "size": n} for n in range(1, 7)},
}


def rich_message(rich: Any, peers: Peers, files: Files) -> Payload:
    # Telegram gives only the beginning of a long one.
    if rich.part:
        raise UndecodableError
    photos, documents = ({each.id: each for each in kind} for kind in (rich.photos, rich.documents))
    blocks = _Translator(peers, files, photos, documents).blocks(rich.blocks)
    if not blocks:
        raise UndecodableError
    return given(blocks=blocks, is_rtl=rich.rtl)


@dataclass(frozen=True)
class _Translator:
    peers: Peers
    files: Files
    photos: dict[int, Any]
    documents: dict[int, Any]

    def blocks(self, blocks: Any) -> list[Payload]:
        return [self._leaf(block) or self._container(block) for block in blocks]

    def _leaf(self, block: Any) -> Payload | None:
        match block:
            case _ if type(block) in _WORDS_ALONE:
                return _WORDS_ALONE[type(block)] | {"text": self._text(block.text)}
            case types.PageBlockPreformatted():
                return given(type="pre", text=self._text(block.text), language=block.language)
            case types.PageBlockDivider():
                return {"type": "divider"}
            case types.PageBlockAnchor():
                return {"type": "anchor", "name": block.name}
            case types.PageBlockMath():
                return {"type": "mathematical_expression", "expression": block.source}
            case types.PageBlockButtonRow():
                return {"type": "buttons", "buttons": list(map(self._button, block.buttons))}
            case types.PageBlockMap():
                return {"type": "map", "location": location(block.geo), **self._caption(block)}
            case _:
                return self._file(block)

    def _file(self, block: Any) -> Payload | None:
        file: Any
        if isinstance(block, types.PageBlockPhoto):
            kind, file = "photo", self.files.photo(self.photos.get(block.photo_id))
        elif ids := [getattr(block, key) for key in _FILE_KEYS if hasattr(block, key)]:
            kind, file = self.files.document(self.documents.get(ids[0]))
            kind = {"voice": "voice_note", "video_note": "video"}.get(kind, kind)
        else:
            return None
        hidden = given(has_spoiler=getattr(block, "spoiler", None))
        return {"type": kind, kind: file} | hidden | self._caption(block)

    def _container(self, block: Any) -> Payload:
        match block:
            case types.PageBlockList() | types.PageBlockOrderedList():
                return {"type": "list", "items": self._items(block)}
            case types.PageBlockBlockquote() | types.PageBlockPullquote():
                is_folded = getattr(block, "collapsed", False)
                kind = "pullquote" if isinstance(block, types.PageBlockPullquote) else "blockquote"
                return given(
                    type="expandable_blockquote" if is_folded else kind,
                    text=self._text(block.text),
                    credit=self._text(block.caption),
                )
            case types.PageBlockBlockquoteBlocks():
                credit = self._text(block.caption)
                return given(type="blockquote", blocks=self.blocks(block.blocks), credit=credit)
            case types.PageBlockDetails():
                summary, blocks = self._text(block.title), self.blocks(block.blocks)
                return given(type="details", summary=summary, blocks=blocks, is_open=block.open)
            case types.PageBlockCollage() | types.PageBlockSlideshow():
                kind = "collage" if isinstance(block, types.PageBlockCollage) else "slideshow"
                return {"type": kind, "blocks": self.blocks(block.items), **self._caption(block)}
            case types.PageBlockTable():
                cells = [list(map(self._cell, row.cells)) for row in block.rows]
                title = self._text(block.title)
                return given(type="table", cells=cells, caption=title, is_striped=block.striped)
            case _:
                raise UndecodableError

    def _items(self, block: Any) -> list[Payload]:
        is_ordered = isinstance(block, types.PageBlockOrderedList)
        step = -1 if is_ordered and block.reversed else 1
        start = getattr(block, "start", None)
        number = start if start is not None else (1 if step > 0 else len(block.items))
        items = []
        for item in block.items:
            if hasattr(item, "blocks"):
                blocks = self.blocks(item.blocks)
            else:
                blocks = [{"type": "paragraph", "text": self._text(item.text)}]
            items.append(given(blocks=blocks, has_checkbox=item.checkbox, is_checked=item.checked))
            if is_ordered:
                number = number if item.value is None else item.value
                items[-1] |= {"value": number, "type": item.type or block.type or "1"}
                number += step
        return items

    def _cell(self, cell: Any) -> Payload:
        return given(
            text=cell.text and self._text(cell.text),
            is_header=cell.header,
            align="center" if cell.align_center else "right" if cell.align_right else "left",
            colspan=cell.colspan,
            rowspan=cell.rowspan,
        )

    def _caption(self, block: Any) -> Payload:
        text, credit = self._text(block.caption.text), self._text(block.caption.credit)
        return given(caption=given(text=text, credit=credit))

    def _button(self, button: Any) -> Payload:
        is_link = isinstance(button.type, types.InlineButtonTypeUrl)
        return given(text=self._text(button.text), url=is_link and button.type.url)

    def _text(self, text: Any) -> Any:
        match text:
            case types.TextEmpty() | types.TextPlain():
                return getattr(text, "text", "")
            case types.TextConcat():
                return list(map(self._text, text.texts))
            case types.TextCustomEmoji():
                return {"type": "custom_emoji", "alternative_text": text.alt}
            case types.TextMath():
                return {"type": "mathematical_expression", "expression": text.source}
            case types.TextButton():
                return {"type": "button", "button": self._button(text)}
            case _ if hasattr(text, "text"):
                return self._meaning(text) | {"text": self._text(text.text)}
            case _:
                raise UndecodableError

    def _meaning(self, text: Any) -> Payload:
        match text:
            case types.TextAnchor():
                return {"type": "anchor", "name": text.name}
            case types.TextUrl() if text.url.startswith("#"):
                return {"type": "anchor_link", "anchor_name": text.url[1:]}
            case types.TextMentionName():
                return {"type": "text_mention", "user": self.peers.user(text.user_id)}
            case _:
                return given(
                    type=_MARKS.get(type(text)),
                    url=getattr(text, "url", None),
                    email_address=getattr(text, "email", None),
                    phone_number=getattr(text, "phone", None),
                )

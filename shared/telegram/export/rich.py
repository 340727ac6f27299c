"""Translates a rich message from the export's schema into the Bot API's."""

from dataclasses import dataclass
from typing import Any

from shared.telegram.export.files import Json, MessageFiles

_NODE_TYPES = {
    "link": "url",
    "text_link": "url",
    "email": "email_address",
    "phone": "phone_number",
}
_NODE_TARGETS = {"href": "url", "email": "email_address", "phone": "phone_number", "name": "name"}
_USUAL_KINDS = {"video": "video", "audio": "audio", "file": "document"}


def rich_text(node: Any) -> Any:
    if isinstance(node, list):
        return [rich_text(child) for child in node]
    if not isinstance(node, dict):
        return node or ""
    kind, text = node.get("type", ""), rich_text(node.get("text"))
    match kind:
        case "empty" | "plain" | "concat" | "custom_emoji" | "inline_image" | "diff":
            return text
        case "math":
            return {"type": "mathematical_expression", "expression": node.get("source", "")}
        case "button":
            return {"type": "button", "button": _button(node)}
        case "text_link" if node.get("href", "").startswith("#"):
            return {"type": "anchor_link", "anchor_name": node["href"][1:], "text": text}
    targets = {ours: node[theirs] for theirs, ours in _NODE_TARGETS.items() if theirs in node}
    return {"type": _NODE_TYPES.get(kind, kind), "text": text, **targets}


@dataclass(frozen=True)
class RichTranslator:
    files: MessageFiles

    def message(self, rich: Json) -> Json:
        return {"blocks": self._blocks(rich.get("blocks")), "is_rtl": rich.get("rtl", False)}

    def _blocks(self, blocks: list[Json] | None) -> list[Json]:
        return [self._block(block) for block in blocks or ()]

    def _block(self, block: Json) -> Json:
        kind = block.get("type")
        match kind:
            case "list":
                return {"type": kind, "items": self._items(block)}
            case "quote":
                return {
                    "type": "pullquote" if block.get("pullquote") else "blockquote",
                    "text": rich_text(block.get("text")),
                    "blocks": self._blocks(block.get("blocks")),
                    "credit": rich_text(block.get("caption")),
                }
            case "details":
                return {
                    "type": kind,
                    "summary": rich_text(block.get("title")),
                    "blocks": self._blocks(block.get("blocks")),
                    "is_open": block.get("open", False),
                }
            case "cover":
                return self._block(block["block"])
            case "photo" | "video" | "audio" | "file" | "collage" | "slideshow":
                return self._media(block) | {"caption": _caption(block)}
            case "embed" | "embed_post":
                source = _paragraph(
                    _link(block.get("author") or block.get("url"), block.get("url"))
                )
                quoted = [*self._blocks(block.get("blocks")), source, _footer(_caption(block))]
                return {"type": "blockquote" if block.get("blocks") else "group", "blocks": quoted}
        return _simple_block(block) or self._unknown(block)

    def _media(self, block: Json) -> Json:
        kind = block["type"]
        if "items" in block:
            return {"type": kind, "blocks": self._blocks(block["items"])}
        spoiler = {"has_spoiler": block.get("spoiler", False)}
        if kind == "photo":
            return {"type": kind, kind: self.files.photo(block), **spoiler}
        kind, file = self.files.document(block, _USUAL_KINDS[kind])
        kind = {"voice": "voice_note", "video_note": "video", "sticker": "document"}.get(kind, kind)
        return {"type": kind, kind: file, **spoiler}

    def _items(self, block: Json) -> list[Json]:
        given = block.get("items") or []
        step = -1 if block.get("reversed") else 1
        number = block.get("start", len(given) if step < 0 else 1)
        items = []
        for item in given:
            state = item.get("task_state", "none")
            blocks = self._blocks(item.get("blocks")) or [_paragraph(rich_text(item.get("text")))]
            read = {
                "blocks": blocks,
                "has_checkbox": state != "none",
                "is_checked": state == "checked",
            }
            if block.get("kind") == "ordered":
                typed = str(item.get("num", "")).rstrip(".)")
                number = item.get("value", int(typed) if typed.isdecimal() else number)
                read |= {"value": number, "type": item.get("item_type") or block.get("list_type")}
                number += step
            items.append(read)
        return items

    def _unknown(self, block: Json) -> Json:
        """A block of a later Telegram Desktop keeps its words and the blocks inside it."""
        texts = [_paragraph(rich_text(block.get(key))) for key in ("title", "text")]
        inner = self._blocks(block.get("blocks")) + self._blocks(block.get("items"))
        return {"type": "group", "blocks": [*texts, *inner, _footer(_caption(block))]}


def _simple_block(block: Json) -> Json | None:
    """A block that holds neither blocks nor files."""
    text = rich_text(block.get("text"))
    match block.get("type"):
        case "paragraph" | "footer" | "divider" | "anchor" as kind:
            return {"type": kind, "text": text, "name": block.get("name", "")}
        case "heading":
            return {"type": "heading", "text": text, "size": block.get("level", 1)}
        case "code":
            return {"type": "pre", "text": text, "language": block.get("language")}
        case "math":
            return {"type": "mathematical_expression", "expression": block.get("formula", "")}
        case "table":
            return _table(block)
        case "button_row":
            return {"type": "buttons", "buttons": list(map(_button, block.get("buttons", ())))}
        case "map" | "input_map":
            geo = block.get("geo") or {}
            location = geo if geo.get("latitude") is not None else None
            return {"type": "map", "location": location, "caption": _caption(block)}
        case "author_date":
            return _footer(rich_text(block.get("author")))
        case "channel" | "related_articles":
            return _references(block)
    return None


def _table(block: Json) -> Json:
    def cell(given: Json) -> Json:
        kept: Json = {key: given[key] for key in ("align", "colspan", "rowspan") if key in given}
        return {
            "text": rich_text(given.get("text")),
            "is_header": given.get("header", False),
            **kept,
        }

    return {
        "type": "table",
        "caption": {"text": rich_text(block.get("title"))},
        "is_striped": block.get("striped", False),
        "cells": [list(map(cell, row.get("cells", ()))) for row in block.get("rows", ())],
    }


def _references(block: Json) -> Json:
    if channel := block.get("channel"):
        name = channel.get("username")
        return _footer(_link(channel.get("title") or name, name and f"https://t.me/{name}"))
    items = []
    for article in block.get("articles", ()):
        link = _link(article.get("title") or article.get("url"), article.get("url"))
        about = article.get("description")
        items.append({"blocks": [_paragraph([link, f" — {about}" if about else ""])]})
    title = _paragraph(rich_text(block.get("title")))
    return {"type": "group", "blocks": [title, {"type": "list", "items": items}]}


def _caption(block: Json) -> Json:
    caption = block.get("caption") or {}
    if not isinstance(caption, dict) or "type" in caption:
        caption = {"text": caption}
    return {key: rich_text(caption.get(key)) for key in ("text", "credit")}


def _button(node: Json) -> Json:
    return {"text": rich_text(node.get("text")), "url": node.get("button", {}).get("url")}


def _link(label: str | None, url: str | None) -> Any:
    return {"type": "url", "text": label or "", "url": url} if url else label or ""


def _paragraph(text: Any) -> Json:
    return {"type": "paragraph", "text": text}


def _footer(text: Any) -> Json:
    if isinstance(text, dict) and "credit" in text:
        text = [text["text"], " — " if text["text"] and text["credit"] else "", text["credit"]]
    return {"type": "footer", "text": text}

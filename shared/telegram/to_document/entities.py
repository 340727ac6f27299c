"""Reads a message's text and entities into formatted text."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from shared.document.hashtags import name_of_hashtag
from shared.document.links import MAX_URL_LENGTH, phone_url, safe_url
from shared.document.text import Format, Frame, Text
from shared.telegram.links import profile_url
from shared.telegram.objects import Entity

STYLES = frozenset(
    {"bold", "italic", "underline", "strikethrough", "spoiler", "code"}
    | {"subscript", "superscript", "marked"}
)


def read_entities(string: str, entities: Sequence[Entity]) -> Text:
    """Entities may nest and overlap in any way. Of two links, the one that starts later wins."""
    if not entities:
        return Text.of(string)
    index_of_unit = [
        index for index, char in enumerate(string) for _ in range(2 if char > "\uffff" else 1)
    ]
    index_of_unit.append(len(string))
    last_unit = len(index_of_unit) - 1

    starts: dict[int, list[tuple[str, int, object]]] = defaultdict(list)
    ends: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for number, entity in enumerate(entities):
        start = index_of_unit[min(entity.offset, last_unit)]
        end = index_of_unit[min(entity.offset + entity.length, last_unit)]
        covered = string[start : min(end, start + MAX_URL_LENGTH + 1)]
        field, value = _meaning(entity, number, covered)
        if covered and value:
            starts[start].append((field, number, value))
            ends[end].append((field, number))

    active: dict[str, dict[int, Any]] = defaultdict(dict)
    formats: list[Format] = []
    for start, end in pairwise(sorted({0, len(string), *starts, *ends})):
        for field, number in ends[start]:
            del active[field][number]
        for field, number, value in starts[start]:
            active[field][number] = value
        newest = {field: next(reversed(of.values())) for field, of in active.items() if of}
        styles = frozenset(style for style in STYLES if newest.pop(style, None))
        formats += [Format(styles, **newest)] * (end - start)
    return Text(string, tuple(formats))


def _meaning(entity: Entity, number: int, covered: str) -> tuple[str, object]:
    """The style or the field of `Format` that an entity sets, and its value, if it has one."""
    match entity.type:
        case style if style in STYLES:
            return style, True
        case "blockquote" | "expandable_blockquote":
            return "quote", Frame(number, entity.type)
        case "pre":
            return "pre", Frame(number, "pre", entity.language or "")
        case "hashtag":
            return "hashtag", name_of_hashtag(covered)
        case "text_mention":
            return "href", entity.user and profile_url(entity.user.username)
        case _:
            return "href", link_of(entity.type, entity.url or covered)


def link_of(kind: str, target: str) -> str | None:
    match kind:
        case "url" | "text_link":
            return safe_url(target)
        case "mention":
            return profile_url(target)
        case "email" | "email_address":
            return safe_url(f"mailto:{target}")
        case "phone_number":
            return phone_url(target)
        case _:
            return None

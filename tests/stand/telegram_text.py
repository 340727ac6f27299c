"""Text and entities, by Telegram's own parser (TDLib)."""

import json
import re
from functools import cache

_RENAMED = {
    "text_url": "text_link",
    "mention_name": "text_mention",
    "email_address": "email",
    "pre_code": "pre",
    "block_quote": "blockquote",
    "expandable_block_quote": "expandable_blockquote",
}
_MAY_HOLD_DETECTED = {
    "bold",
    "italic",
    "underline",
    "strikethrough",
    "spoiler",
    "blockquote",
    "expandable_blockquote",
}
_PRECISION = {"dateTimePartPrecisionShort": str.lower, "dateTimePartPrecisionLong": str.upper}


class MarkupError(ValueError):
    pass


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def parse_html(html):
    """The text and Bot API entities of a message written in Telegram's HTML."""
    parsed = _execute("parseTextEntities", text=html, parse_mode={"@type": "textParseModeHTML"})
    return parsed["text"], with_detected(parsed["text"], map(_entity, parsed["entities"]))


def with_detected(text, entities=()):
    """These entities, and the hashtags, URLs and mentions that the server finds by itself."""
    entities = list(entities)
    closed = [entity for entity in entities if entity["type"] not in _MAY_HOLD_DETECTED]
    for found in map(_entity, _execute("getTextEntities", text=text)["entities"]):
        if found["type"] != "media_timestamp" and not any(_overlap(found, e) for e in closed):
            entities.append(found)
    return sorted(entities, key=lambda entity: (entity["offset"], -entity["length"]))


def _overlap(one, other):
    ends = (entity["offset"] + entity["length"] for entity in (one, other))
    return max(one["offset"], other["offset"]) < min(ends)


def _entity(found):
    details = dict(found["type"])
    name = details.pop("@type").removeprefix("textEntityType")
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
    if name == "mention_name":
        details = {"user": {"id": details["user_id"], "is_bot": False, "first_name": "Reader"}}
    if style := details.pop("formatting_type", None):
        details["date_time_format"] = _date_time_format(style)
    place = {"offset": found["offset"], "length": found["length"]}
    return {"type": _RENAMED.get(name, name), **place, **details}


def _date_time_format(style):
    if style["@type"] == "dateTimeFormattingTypeRelative":
        return "r"
    letters = "w" if style["show_day_of_week"] else ""
    for letter, part in (("d", "date_precision"), ("t", "time_precision")):
        if case := _PRECISION.get(style[part]["@type"]):
            letters += case(letter)
    return letters


@cache
def _tdlib():
    # Imported late: it is a big library, and most processes never parse anything.
    import tdjson

    tdjson.td_execute(b'{"@type": "setLogVerbosityLevel", "new_verbosity_level": 0}')
    return tdjson


def _execute(function, **arguments):
    result = json.loads(_tdlib().td_execute(json.dumps({"@type": function, **arguments}).encode()))
    if result["@type"] == "error":
        raise MarkupError(result["message"][0].lower() + result["message"][1:])
    return result

"""A small channel about a lake, with posts of every kind.

Both functions post to a simulated chat and return the updates. Give the route `ROUTE`'s settings.
"""

import time
from functools import partial
from itertools import count

from tests.stand.landscapes import landscape
from tests.stand.media import image
from tests.stand.telegram_updates import message_of

ROUTE = {
    "sync_tags_from_hashtags": True,
    "strip_lines": ["Subscribe to Lake Notes"],
    "include_kinds": ["paid_media", "sticker", "dice", "service"],
}

_FOOTER = "\n\n🔔 Subscribe to Lake Notes"
_PIER = {"latitude": 61.78512, "longitude": 34.39204}
_TOO_BIG = 300_000_000


class _Author:
    """Calls a chat's authoring methods, a minute apart, and keeps the updates."""

    def __init__(self, chat, queue):
        self.chat, self.queue, self.updates = chat, queue, []
        self._dates = count(int(time.time()) - 3600, 60)

    def __getattr__(self, method):
        return partial(self._write, getattr(self.chat, method))

    def _write(self, method, *arguments, **fields):
        written = method(*arguments, queue=self.queue, date=next(self._dates), **fields)
        self.updates += written if isinstance(written, list) else [written]
        return message_of(self.updates[-1])

    def file(self, kind, data=None, **details):
        return self.chat.attachment(kind, data, **details)[kind]

    def picture(self, light, seed, caption=None, size=(1280, 720)):
        photo = self.file("photo", landscape(light, seed, size))
        return {"type": "photo", "photo": photo, "caption": {"text": caption}}


def post_highlights(chat, *, queue=True):
    """The posts that show best what the mirror does."""
    author = _Author(chat, queue)
    _highlights(author)
    return author.updates


def post_every_kind(chat, *, queue=True):
    author = _Author(chat, queue)
    for write in (_highlights, _texts, _files, _cards, _rich_oddities, _long_words):
        write(author)
    return author.updates


def _highlights(author):
    first = author.photo(
        "<b>The ice has left the lake</b>\n\n"
        "It went in one night, <i>nine days earlier</i> than last year. By six the water was so "
        "still that the hills stood in it upside down.\n\n"
        "For the first trip of the season, take:\n"
        "- a dry bag with a spare sweater\n"
        "- tea, <b>more than you think</b>\n"
        '- the <a href="https://example.org/chart">new chart</a> of the north shore\n\n'
        "<blockquote>The lake is never late. It is we who come early.</blockquote>\n\n"
        f"#spring #paddling{_FOOTER}",
        landscape("dawn"),
    )
    author.album(
        "<b>One bay, four kinds of light</b>\n\n"
        f"The same stone on the same shore, from noon until the moon rose.\n\n#photos{_FOOTER}",
        [landscape(light, 1, (1200, 800)) for light in ("noon", "mist", "dusk", "night")],
    )
    thumbnail = author.file("photo", landscape("mist", 2, (320, 180)))[-1]
    author.video(
        "<b>Crossing to Heron Island</b>\n\nThe whole trip, uncut. Telegram gives bots no file "
        "this big, so the site shows a card. #paddling",
        file={"duration": 1543, "thumbnail": thumbnail, "size": _TOO_BIG},
    )
    author.post(
        "<b>Who keeps untying the boat?</b>\n\n"
        "Three mornings in a row it was adrift, so we left a camera on the pier. The culprit is "
        "<tg-spoiler>a young otter who likes the taste of the rope</tg-spoiler>.\n\n"
        "<blockquote expandable>From the camera's log\n"
        "03:12, ripples by the ladder.\n03:14, a wet nose, very close.\n"
        "03:31, the boat leaves.</blockquote>",
        reply_to_message=first,
    )
    author.post(
        poll={
            "question": "Where shall we go in June?",
            "options": [
                {"text": "Heron Island", "voter_count": 61},
                {"text": "The north shore", "voter_count": 42},
                {"text": "Up the river", "voter_count": 17},
            ],
            "total_voter_count": 120,
            "is_closed": True,
        }
    )
    author.post(rich_message={"blocks": _guide(author)})


def _guide(author):
    note = {"type": "reference_link", "reference_name": "wind", "text": _node("superscript", "1")}
    routes = [
        [_cell(name, is_header=True) for name in ("Route", "Distance", "Time")],
        [_cell("Heron Island"), _cell("4 km"), _cell("1 hour")],
        [_cell("The north shore"), _cell("11 km"), _cell("3 hours")],
    ]
    return [
        _node("heading", "A short guide to the lake", size=1),
        _node(
            "paragraph", ["Set out ", _node("marked", "before ten"), ", while it is calm.", note]
        ),
        _node("heading", "Routes", size=3),
        {"type": "table", "cells": routes, "caption": "One way, from the pier"},
        _node("heading", "Before you go", size=3),
        _list(
            _item("Tell someone your route", has_checkbox=True, is_checked=True),
            _item("Check the forecast", has_checkbox=True),
        ),
        {
            "type": "details",
            "summary": "If the fog comes down",
            "blocks": [_node("paragraph", "Keep the shore on your left, and listen for the bell.")],
        },
        author.picture("noon", 3, "The north shore from Heron Island"),
        _node("footer", _node("reference", "1. The wind rises by eleven. #paddling", name="wind")),
    ]


def _texts(author):
    author.post(
        "Logging the water level\n\n"
        "<b>Bold</b>, <i>italic</i>, <u>underlined</u>, <s>struck</s>, <code>inline code</code>, "
        "@the_channel, https://example.org/a?b=1&amp;c=2 and a typed [gallery] &lt;b&gt;.\n"
        '<pre><code class="language-python">for day in season:\n'
        "    if level[day] &gt; 2 &amp; wind:\n        warn(day)</code></pre>\n"
        "1. Read the gauge\n2. Write it down\n\n"
        "https://youtu.be/lake-notes-0?t=4&amp;si=x\n\n"
        "<tg-spoiler>The gauge is a broom handle.</tg-spoiler>"
    )
    author.post(
        "البحيرة في الصباح\n\n"
        "الماء هادئ اليوم، وسجّلنا المسار بجهاز GPS جديد.\n"
        "The water is calm today.\n\n"
        "- قارب صغير\n- شاي ساخن\n\n<blockquote>البحيرة لا تتأخر أبدًا.</blockquote>"
    )
    source = {"id": -1009876543210, "type": "channel", "title": "Погода", "username": "weather"}
    author.post(
        "Штормовое предупреждение\n\nК вечеру ветер усилится до 18 м/с. Лодки лучше вытащить.",
        forward_origin={"type": "channel", "chat": source, "message_id": 12, "date": 0},
        reply_markup={"inline_keyboard": [[{"text": "Прогноз", "url": "https://example.org/w"}]]},
    )


def _files(author):
    small = partial(landscape, size=(640, 360))
    author.photo("Guess where this is", small("dusk", 4), has_media_spoiler=True)
    author.album(
        "Pictures and a clip\n\nA gallery holds only photos, so the clip follows it.",
        [small("dawn", 5), author.chat.attachment("video"), small("noon", 5)],
    )
    author.animation("The buoy, bobbing")
    author.audio(file={"performer": "The Loons", "title": "Evening call"})
    author.voice("Notes from the boat")
    author.video_note()
    author.document("The ferry's timetable", file={"file_name": "Ferry [June] & July.pdf"})
    author.document("A chart too big to fetch", file={"file_name": "chart.pdf", "size": _TOO_BIG})
    still = author.file("photo", small("night", 6))
    author.post("A live photo", photo=still, live_photo=author.file("video") | {"photo": still})
    sticker = author.file("document", image(128, 128, "WEBP"), file_name=None, mime_type=None)
    author.post(sticker=sticker | {"emoji": "🦦"})
    author.post("The full album, for patrons", paid_media={"star_count": 10, "paid_media": []})


def _cards(author):
    options = [{"text": "A heron"}, {"text": "A loon"}]
    author.post(
        poll={
            "question": "Who calls at night?",
            "options": options,
            "correct_option_id": 1,
            "explanation": "Herons sleep.",
        }
    )
    tasks = [{"text": "Paint the pier", "completion_date": 1}, {"text": "Buy a new rope"}]
    author.post(checklist={"title": "Before June", "tasks": tasks})
    author.post(location=_PIER)
    venue = {"location": _PIER, "title": "The old pier", "address": "1 Shore Road"}
    author.post(location=_PIER, venue=venue)
    author.post(contact={"first_name": "Boat hire", "phone_number": "+1 555 0100"})
    author.post(dice={"emoji": "🎲", "value": 4})
    author.post(new_chat_title="Lake Notes")


def _rich_oddities(author):
    spans = [
        [_cell("Month", is_header=True, rowspan=2), _cell("Water", is_header=True, colspan=2)],
        [_cell("Morning", is_header=True), _cell("Evening", is_header=True)],
        [_cell("June"), _cell("14 °C", align="right"), _cell("17 °C", align="right")],
    ]
    steps = _list(
        _item("Rig the boat", _list(_item("Oars"), _item("Rope")), type="a", value=3),
        _item("Push off", type="a", value=4),
    )
    pictures = [author.picture(light, 7, light, (640, 360)) for light in ("dawn", "dusk")]
    caption = {"caption": {"text": "A caption", "credit": "Lake Notes"}}
    blocks = [
        _node("heading", "Everything else that a rich post can hold", size=1),
        {"type": "anchor", "name": "start"},
        {"type": "table", "cells": spans},
        {"type": "table", "cells": [[_cell("a", align="center"), {}]], "is_striped": True},
        steps,
        _list(_item("A step with code", _node("pre", "row(oars=2)"))),
        {"type": "blockquote", "blocks": [_node("paragraph", "Row."), steps], "credit": "A sign"},
        _node("pullquote", "Still water keeps the sky.", credit="A saying"),
        {"type": "mathematical_expression", "expression": r"v = \sqrt{g h}"},
        {"type": "divider"},
        {"type": "collage", "blocks": pictures, **caption},
        {"type": "details", "summary": "The same, folded", "blocks": pictures},
        {"type": "video", "video": author.file("video"), **caption},
        {"type": "audio", "audio": author.file("audio"), **caption},
        {"type": "document", "document": author.file("document"), **caption},
        {"type": "map", "location": _PIER, **caption},
        _node("heading", "עברית", size=4),
        {"type": "buttons", "buttons": [{"text": "Hire a boat", "url": "example.org/?a&amp;b"}]},
        author.picture("mist", 8, "A typed &amp; stays as it is", (640, 360)),
        _node("hologram", "A block from the future keeps its words."),
        _node("paragraph", _node("anchor_link", "Back to the start", anchor_name="start")),
    ]
    author.post(rich_message={"blocks": blocks})


def _node(kind, text, **fields):
    return {"type": kind, "text": text, **fields}


def _cell(text, **fields):
    return {"text": text, "align": "left", "valign": "top", **fields}


def _item(text, *blocks, **fields):
    return {"label": "", "blocks": [_node("paragraph", text), *blocks], **fields}


def _list(*items):
    return {"type": "list", "items": list(items)}


def _long_words(author):
    digest = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
    address = f"https://example.org/charts/1920x1080/{digest}/{digest}/north_shore_in_may_2026"
    author.post(
        f"#Lakemaps has a new chart\nGet it at {address} with --force 8-)\n\n"
        f"Check it:\n- the sum is <code>{digest}</code>\n  - or so\n- the size\n\n"
        f"<pre>sha256 {digest}</pre>\n<blockquote expandable>Mirrors\n{address}</blockquote>\n"
        f"The key is <tg-spoiler>{digest}</tg-spoiler>"
    )
    author.document(f"The chart {digest}", file={"file_name": f"{digest}.pdf"})
    for light, caption in (("dawn", "The pier at dawn"), ("dusk", f"At dusk, from {address}")):
        author.photo(caption, landscape(light, 3, (1280, 720)), media_group_id="captioned")

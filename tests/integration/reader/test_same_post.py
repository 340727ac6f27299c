"""A message makes the same post whether the Bot API delivered it or the reader read it."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from telethon.extensions import BinaryReader
from telethon.tl import types as tl

from shared.telegram.messages import parse_message
from shared.telegram.reader.answers import Unread
from shared.telegram.reader.file_ids import unique_id
from shared.telegram.reader.media import Files
from shared.telegram.reader.messages import answer_for
from shared.telegram.reader.peers import Peers
from tests.helpers.reader import id_of, reader_of
from tests.stand import showcase
from tests.stand.mtproto_messages import Translator
from tests.stand.telegram_updates import message_of
from tests.unit.mirror.posts import CHAT, NEW_YEAR, post, units

OTHER = {"id": -1009876543210, "type": "channel", "title": "Other"}
ANNA = {"id": 42, "is_bot": False, "first_name": "Anna", "username": "anna"}
ENVELOPE = {"message_id": 7, "date": NEW_YEAR, "chat": CHAT, "sender_chat": CHAT}
MARKS = """bold italic underline strikethrough spoiler code blockquote expandable_blockquote url
    mention hashtag email phone_number cashtag"""

pieces = st.sampled_from(
    [" ", "\n", "\n\n", "\n- ", " #tag ", "word", "Слово", "😀", "<b>", "a.io"]
)
texts = st.lists(pieces | st.characters(codec="utf-8"), min_size=1, max_size=15).map("".join)
urls = st.sampled_from(["https://a.test/?a=b", "https://youtu.be/abc", "https://t.me/harbour/3"])
numbers, yes = st.integers(1, 2000), st.just(True)
fields = st.fixed_dictionaries


def one(*choices):
    return st.sampled_from(choices)


@st.composite
def words(draw, name, marks):
    text = draw(texts)
    place = dict.fromkeys(["offset", "length"], st.integers(0, units(text)))
    entity = st.one_of(
        fields({"type": one(*MARKS.split()), **place}),
        fields({"type": one("text_link"), "url": urls, **place}),
        fields({"type": one("pre"), "language": one("python"), **place}),
        fields({"type": one("text_mention"), "user": one(ANNA), **place}),
    )
    return {name: text, marks: draw(st.lists(entity, max_size=5))}


def merged(*parts):
    return st.tuples(*parts).map(lambda all: {k: v for each in all for k, v in each.items()})


def named(media_id, letter="", **more):
    name = unique_id(media_id, letter)
    return {"file_id": name, "file_unique_id": name, "file_size": 999, **more}


@st.composite
def files(draw):
    number, sides = draw(st.integers(-(2**63), 2**63 - 1)), {"width": 640, "height": 480}
    thumbnail = named(number, "m", width=32, height=24)
    name = {"file_name": draw(one("a.mp4", "Отчёт.pdf", "page.html"))}
    clip = named(number, duration=draw(numbers), thumbnail=thumbnail)
    sound = named(number, duration=5, mime_type="audio/ogg")
    flags = draw(one({}, {"is_video": True}, {"is_animated": True}))
    return draw(
        one(
            {"photo": [named(number, "s", width=9, height=9), named(number, "y", **sides)]},
            {"video": clip | sides | name | {"mime_type": "video/mp4"}},
            dict.fromkeys(["animation", "document"], clip | sides | {"mime_type": "video/mp4"}),
            {"video_note": clip | {"length": 240}},
            {"audio": sound | name | {"title": "Song", "performer": "Band"}},
            {"voice": sound},
            {"document": named(number, mime_type="application/pdf") | name},
            {"sticker": named(number, emoji="😀", thumbnail=thumbnail, **sides, **flags)},
        )
    )


def captioned(files):
    flags = fields({}, optional={"has_media_spoiler": yes, "show_caption_above_media": yes})
    return merged(files, words("caption", "caption_entities") | st.just({}), flags)


point = fields({"latitude": st.floats(-90, 90), "longitude": st.floats(-180, 180)})
option = merged(words("text", "text_entities"), fields({"voter_count": numbers}))
task = merged(words("text", "text_entities"), fields({}, optional={"completion_date": numbers}))
poll = merged(
    words("question", "question_entities"),
    words("explanation", "explanation_entities") | st.just({}),
    words("description", "description_entities") | st.just({}),
    fields(
        {"options": st.lists(option, min_size=2, max_size=3), "total_voter_count": numbers},
        optional={"is_closed": yes, "correct_option_id": one(0, 1), "media": files()},
    ),
)
preview = fields({"url": urls}, optional={"show_above_text": yes}) | one({"is_disabled": True})
content = st.one_of(
    merged(words("text", "entities"), fields({}, optional={"link_preview_options": preview})),
    captioned(files()),
    fields({"poll": poll}),
    fields(
        {
            "checklist": merged(
                words("title", "title_entities"), fields({"tasks": st.lists(task, max_size=3)})
            )
        }
    ),
    fields({"location": point}),
    fields({"location": point, "title": texts, "address": texts}).map(
        lambda venue: {"venue": venue, "location": venue["location"]}
    ),
    fields({"contact": fields({"phone_number": one("+15550100"), "first_name": texts})}),
    fields({"dice": fields({"emoji": one("🎯"), "value": numbers})}),
    merged(one({"paid_media": {"star_count": 5}}), words("caption", "caption_entities")),
)
# Each has its own id, since one message may name two of them.
origin = one(
    {"chat": OTHER, "message_id": 5, "date": 1000},
    {"chat": OTHER | {"id": -1009876543211, "username": "other"}, "message_id": 5, "date": 1000},
    {"sender_chat": OTHER | {"id": -1009876543212, "type": "supergroup"}, "date": 1000},
    {"sender_user": ANNA, "date": 1000},
    {"sender_user_name": "Someone", "date": 1000},
)
reply = fields({"reply_to_message": fields({"message_id": numbers})}) | fields(
    {"external_reply": fields({"origin": origin})}
)
buttons = st.lists(fields({"text": texts}, optional={"url": urls}), min_size=1, max_size=2)
context = merged(
    merged(reply, fields({}, optional={"quote": words("text", "entities")})) | st.just({}),
    fields(
        {},
        optional={
            "forward_origin": origin,
            "edit_date": one(NEW_YEAR + 60),
            "reply_markup": fields({"inline_keyboard": st.lists(buttons, min_size=1, max_size=2)}),
        },
    ),
)
albums = st.lists(captioned(files()), min_size=2, max_size=3).map(
    lambda parts: [
        part | {"message_id": n, "media_group_id": "13"} for n, part in enumerate(parts, 7)
    ]
)


def as_read(payload, **changes):
    translator = Translator(b"reference", 2)
    message = translator.message(payload)
    for name, value in changes.items():
        setattr(message, name, value)
    peers = list(translator.chats.values()), list(translator.users.values())
    reply = BinaryReader(bytes(tl.messages.ChannelMessages(1, 1, [message], [], *peers)))
    reply = reply.tgread_object()
    return answer_for(reply.messages[0], Peers(reply.chats, reply.users), Files())


def post_of(payloads):
    made = post(*map(parse_message, payloads), sync_tags_from_hashtags=True)
    uploads = [(file.key, file.name, file.mime_type, file.title) for file in made.article.files]
    return made.page, uploads


@pytest.mark.slow
@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(merged(content, context).map(lambda message: [message]) | albums)
def test_any_message_makes_the_same_post_either_way(messages):
    delivered = [ENVELOPE | message for message in messages]
    assert post_of(map(as_read, delivered)) == post_of(delivered)


@pytest.mark.quick
def test_every_kind_of_the_showcase_makes_the_same_post(make_relay, channel, mtproto):
    updates = showcase.post_every_kind(channel, queue=False)
    delivered = {id_of(u): message_of(u) for u in updates if "rich_message" not in message_of(u)}
    with reader_of(make_relay({"telegram": {"reader": mtproto.settings()}})) as reader:
        read = reader.messages(channel.id, delivered)
    assert len(read) > 20
    for number, payload in delivered.items():
        assert isinstance(read[number], dict), payload
        assert post_of([read[number]]) == post_of([payload]), payload


def test_a_files_id_is_the_bot_apis():
    assert unique_id(0x0102030405060708) == "AgADCAcGBQQDAgE"
    assert unique_id(0x0102030405060708, "y") == "AQADCAcGBQQDAgF-"


def test_a_rich_message_makes_the_same_post_either_way():
    plain, nothing = tl.TextPlain, tl.TextEmpty()
    caption = tl.PageCaption(plain("A view"), nothing)
    link = tl.TextUrl(tl.TextBold(plain("this")), "https://a.test/", 0)
    cell = tl.PageTableCell(header=True, align_right=True, text=plain("Sum"), colspan=2)
    blocks = [
        tl.PageBlockHeading2(plain("Title")),
        tl.PageBlockParagraph(tl.TextConcat([plain("Read "), link, tl.TextMath("x^2")])),
        tl.PageBlockOrderedList([tl.PageListOrderedItemText(plain(n)) for n in "ab"], start=3),
        tl.PageBlockList([tl.PageListItemText(plain("Done"), checkbox=True, checked=True)]),
        tl.PageBlockDetails([tl.PageBlockPreformatted(plain("a = 1"), "python")], plain("More")),
        tl.PageBlockBlockquote(tl.TextSpoiler(plain("Hush")), plain("Anna"), collapsed=True),
        tl.PageBlockTable(plain("Totals"), [tl.PageTableRow([cell])], striped=True),
        tl.PageBlockPhoto(5, caption, spoiler=True),
        tl.PageBlockDivider(),
    ]
    photo = tl.Photo(5, 1, b"", 0, [tl.PhotoSize("x", 800, 600, 999)], 2)

    def item(text, **more):
        return {"blocks": [{"type": "paragraph", "text": text}], **more}

    linked = {"type": "url", "url": "https://a.test/", "text": {"type": "bold", "text": "this"}}
    formula = {"type": "mathematical_expression", "expression": "x^2"}
    code = {"type": "pre", "text": "a = 1", "language": "python"}
    hush = {"type": "spoiler", "text": "Hush"}
    total = {"text": "Sum", "is_header": True, "align": "right", "colspan": 2}
    sizes = [named(5, "x", width=800, height=600)]
    delivered = [
        {"type": "heading", "size": 2, "text": "Title"},
        {"type": "paragraph", "text": ["Read ", linked, formula]},
        {"type": "list", "items": [item("a", value=3, type="1"), item("b", value=4, type="1")]},
        {"type": "list", "items": [item("Done", has_checkbox=True, is_checked=True)]},
        {"type": "details", "summary": "More", "blocks": [code]},
        {"type": "expandable_blockquote", "text": hush, "credit": "Anna"},
        {"type": "table", "caption": "Totals", "cells": [[total]], "is_striped": True},
        {"type": "photo", "photo": sizes, "caption": {"text": "A view"}, "has_spoiler": True},
        {"type": "divider"},
    ]
    read = as_read(ENVELOPE, rich_message=tl.RichMessage(blocks, [photo], []))
    assert post_of([read]) == post_of([ENVELOPE | {"rich_message": {"blocks": delivered}}])


PARAGRAPH = tl.PageBlockParagraph(tl.TextPlain("Words"))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"message": "Words", "media": tl.MessageMediaUnsupported()},
        {"message": "Words", "media": tl.MessageMediaPhoto()},
        {"rich_message": tl.RichMessage([PARAGRAPH], [], [], part=True)},
        {"rich_message": tl.RichMessage([PARAGRAPH, tl.PageBlockUnsupported()], [], [])},
    ],
)
def test_a_message_that_would_lack_something_is_undecodable(changes):
    assert as_read(ENVELOPE, **changes) is Unread.UNDECODABLE

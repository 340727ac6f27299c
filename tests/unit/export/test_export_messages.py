import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.settings.mirror import MirrorRoute
from shared.telegram.export.copies import merge_exports, shown
from shared.telegram.export.text import Piece, words
from shared.telegram.objects import Entity
from shared.telegram.to_document.entities import read_entities
from tests.stand.exports import History, bold, piece
from tests.unit.export.exported import page_of, read_items
from worker.history.candidates import Candidate


@pytest.fixture
def history():
    return History()


@pytest.fixture
def last(history, tmp_path):
    return lambda: read_items(history.write(tmp_path))[-1]


def plain(text):
    return {"type": "plain", "text": text}


def paragraph(text):
    return {"type": "paragraph", "text": plain(text)}


def caption(text, credit=""):
    return {"text": plain(text), "credit": plain(credit) if credit else {"type": "empty"}}


@given(st.lists(st.tuples(st.sampled_from(["plain", "bold", "code"]), st.text("a😀я #\n@"))))
def test_each_character_keeps_its_style(parts):
    read = words(tuple(Piece(type=kind, text=text) for kind, text in parts), "text", "entities")
    text = read_entities(read.get("text", ""), [Entity(**e) for e in read.get("entities", ())])

    styles = [next(iter(form.styles), "plain") for form in text.formats]
    expected = [(character, kind) for kind, given in parts for character in given]
    assert list(zip(text.string, styles, strict=True)) == expected


def test_what_an_export_drops_inside_a_style_is_found_by_its_spelling(history, last):
    quote = "😀 See https://example.org/a_(b)#part, ask @some_one about #книги, not #1 or C#x."
    history.post([bold("Title #ad"), "\n", piece("blockquote", quote), piece("code", " #code")])

    route = MirrorRoute(chat=1, site="blog", sync_tags_from_hashtags=True)
    assert Candidate.of([last()], route).routing.tags == ("ad", "книги")
    assert 'href="https://example.org/a_(b)#part"' in page_of(last()).content
    assert 'href="https://t.me/some_one"' in page_of(last()).content


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"text": [piece("text_link", "here", href="https://a.org"), piece("link", "b.org")]},
            ['href="https://a.org"', 'href="https://b.org"'],
        ),
        ({"text": [piece("blockquote", "Long", collapsed=True)]}, ["<details"]),
        ({"text": [piece("pre", "a < b", language="python")]}, ["<pre", "a &lt; b"]),
        ({"text": [piece("custom_emoji", "🔥", document_id="x"), piece("new", "Hot")]}, ["🔥Hot"]),
        (
            {
                "poll": {
                    "question": "Tea?",
                    "closed": True,
                    "total_voters": 4,
                    "answers": [{"text": [bold("Yes")], "voters": 3}, {"text": "No", "voters": 1}],
                }
            },
            ["Tea?", "<strong>Yes</strong> — 75%", "No — 25%"],
        ),
        ({"todo_list": {"title": "Pack", "answers": [{"text": "Map", "id": 1}]}}, ["☐ Map"]),
        (
            {
                "place_name": "Pier",
                "address": "1 Quay",
                "location_information": {"latitude": 59.5, "longitude": 30},
            },
            ["Pier", "1 Quay", "mlat=59.50000"],
        ),
        ({"contact_information": {"first_name": "Desk", "phone_number": "+1 555"}}, ["tel:+1555"]),
        ({"invoice_information": {"title": "Book", "description": "Signed"}}, ["Signed"]),
        ({"text": "A", "forwarded_from": "Elsewhere"}, ["Forwarded from Elsewhere"]),
        ({"text": "A", "forwarded_from": None}, ["Forwarded"]),
        ({"text": "A", "reply_to_message_id": 7}, ["https://t.me/the_channel/7"]),
        (
            {"text": "A", "reply_to_message_id": 7, "reply_to_peer_id": "channel55"},
            ["https://t.me/c/55/7"],
        ),
        (
            {
                "text": "A",
                "inline_bot_buttons": [[{"type": "url", "text": "Go", "data": "https://a.org"}]],
            },
            ["wp-block-button", 'href="https://a.org"'],
        ),
    ],
)
def test_each_kind_of_message_reaches_the_page(history, last, fields, expected):
    history.post(**fields)
    page = page_of(last())
    assert [part for part in expected if part not in page.title + page.content] == []


def test_a_hidden_photo_is_no_cover(history, last):
    history.photo("Guess", media_spoiler=True)
    page = page_of(last())
    assert page.featured_media == 0
    assert "<details" in page.content


def test_stickers_paid_media_and_service_messages_make_no_post_unless_asked(history, tmp_path):
    history.document(media_type="sticker", sticker_emoji="🙂", mime_type="image/webp")
    history.post("A teaser", paid_stars_amount=50)
    history.service("edit_group_title", title="A new name")
    items = read_items(history.write(tmp_path))

    def posts(**rules):
        return [Candidate.of([i], MirrorRoute(chat=1, site="b", **rules)).makes_post for i in items]

    assert posts() == [False] * 3
    assert posts(include_kinds=["sticker", "paid_media", "service"]) == [True] * 3


def test_a_rich_message_keeps_its_words_and_its_structure(history, last):
    def cell(text, **fields):
        return {"text": plain(text), "header": False, "align": "left", **fields}

    def photo(number, text):
        return {"type": "photo", "photo_id": number, **history.photo_fields(), "caption": text}

    link = {"type": "text_link", "href": "https://a.org", "text": plain("w_link")}
    note = {"type": "text_link", "href": "#note", "text": plain("w_mark")}
    inner = {"type": "list", "kind": "bullet", "items": [{"task_state": "checked", "text": link}]}
    formula = {"type": "math", "source": "w_inline"}
    blocks = [
        {"type": "heading", "level": 1, "text": plain("The title")},
        {"type": "cover", "block": photo("1", caption("w_caption", "w_credit"))},
        {"type": "paragraph", "text": piece("concat", [bold(plain("w_bold")), note, formula])},
        {
            "type": "list",
            "kind": "ordered",
            "start": 3,
            "items": [{"blocks": [paragraph("w_item"), inner]}],
        },
        {"type": "quote", "pullquote": False, "text": plain("w_quote"), "caption": plain("w_by")},
        {
            "type": "table",
            "title": plain("w_table"),
            "rows": [{"cells": [cell("w_cell", colspan=2)]}],
        },
        {"type": "details", "title": plain("w_summary"), "blocks": [paragraph("w_inside")]},
        {"type": "code", "text": plain("w_code"), "language": "c"},
        {"type": "math", "formula": "w_formula"},
        {
            "type": "collage",
            "items": [photo(n, caption("")) for n in "23"],
            "caption": caption("w_both"),
        },
        {
            "type": "video",
            "document_id": "4",
            "file_skip_reason": "file_size",
            "caption": caption("w_film"),
        },
        {"type": "map", "geo": {"latitude": 1.5, "longitude": 2}, "caption": caption("w_map")},
        {
            "type": "embed",
            "url": "https://b.org",
            "html": "<iframe>",
            "caption": caption("w_embed"),
        },
        {
            "type": "embed_post",
            "url": "https://c.org",
            "author": "w_author",
            "blocks": [paragraph("w_post")],
        },
        {
            "type": "button_row",
            "buttons": [{"text": plain("w_button"), "button": {"url": "https://d.org"}}],
        },
        {
            "type": "related_articles",
            "title": plain("w_more"),
            "articles": [{"url": "https://e.org", "title": "w_other"}],
        },
        {"type": "channel", "channel": {"title": "w_channel", "username": "another"}},
        {"type": "hologram", "text": plain("w_new"), "blocks": [paragraph("w_newer")]},
        {"type": "footer", "text": piece("anchor", plain("w_note"), name="note")},
    ]
    history.post(rich_message={"rtl": False, "blocks": blocks})

    page = page_of(last())

    assert page.title == "The title"
    lost = [word for word in re.findall(r"w_\w+", str(blocks)) if word not in page.content]
    assert lost == []
    for markup in ('start="3"', "☑", 'colspan="2"', "<strong>w_bold", "wp-block-gallery"):
        assert markup in page.content
    assert page.content.count("<img") == 3
    assert "<iframe" not in page.content
    (target,) = re.findall(r'href="#([^"]+)', page.content)
    assert f'id="{target}"' in page.content


def test_a_message_in_a_topic_is_no_reply(history, last):
    topic = history.service("topic_created", title="Boats")
    first = history.post("In the topic", reply_to_message_id=topic["id"])
    item = last()
    assert "reply" not in page_of(item).content
    history.post("An answer", reply_to_message_id=first["id"])
    assert "In reply to" in page_of(last()).content

    # An earlier import stored it as a reply. Another mends that, for the next rerender.
    payload = item.arrival.payload
    stored = payload | {"reply_to_message": {"message_id": topic["id"]}}
    assert merge_exports(stored, payload) == merge_exports(payload, stored) == payload
    assert shown(stored) == shown(payload)

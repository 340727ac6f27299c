"""What a live message takes from an export that has a later edit of it."""

import pytest

from shared.telegram.export.copies import with_later_words
from shared.telegram.messages import parse_message
from shared.telegram.to_document.entities import read_entities
from tests.stand.exports import START, History, bold, piece
from tests.stand.telegram_text import parse_html
from tests.unit.export.exported import CHAT, read_items

MESSAGE = {"message_id": 1, "date": START, "chat": CHAT}
PHOTO = [{"file_id": "f", "file_unique_id": "live", "file_size": 5}]


@pytest.fixture
def edited(tmp_path):
    def edited(live, text="", **fields):
        history = History()
        history.edit(history.post(text, date=START, **fields))
        (item,) = read_items(history.write(tmp_path))
        merged = with_later_words(MESSAGE | live, item.arrival.payload)
        assert with_later_words(merged, item.arrival.payload) == merged
        return merged

    return edited


def typed(html):
    return dict(
        zip(
            ("text", "entities"),
            parse_html(html.replace("[", "<tg-spoiler>").replace("]", "</tg-spoiler>")),
            strict=True,
        )
    )


def formatted(payload):
    message = parse_message(payload)
    text = read_entities(message.text, message.entities)
    return [
        (c, f.styles, f.href) for c, f in zip(text.string, text.formats, strict=True) if c != " "
    ]


@pytest.mark.parametrize(
    ("live", "exported", "expected"),
    [
        ("<b>a <i>b</i></b> c", [bold("a b"), " c"], "<b>a <i>b</i></b> c"),
        ("<b>a <i>b</i></b> c", [bold("a b"), " ", piece("spoiler", "c")], "<b>a <i>b</i></b> [c]"),
        ("<b>a <i>b</i></b> <u>c</u>", ["😀 ", bold("a b"), " c"], "😀 <b>a <i>b</i></b> c"),
        ("<b>a <i>b</i></b>", "a b c", "a b c"),
        (
            "<b><a href='https://a.test/'>a</a></b>",
            [bold("a"), "!"],
            "<b><a href='https://a.test/'>a</a></b>!",
        ),
        (
            "<b>It is [the butler]</b>",
            [bold("😀 It was the butler")],
            "<b>😀 It was [the butler]</b>",
        ),
        (
            "<b>It is [the butlr] ok</b>",
            [bold("It is the old butler ok")],
            "<b>It is [the old butler] ok</b>",
        ),
        ("<b>[Tom] did it all</b>", [bold("did it all: Tom")], "<b>did it all: [Tom]</b>"),
        ("<b>凶手是[管家]啊</b>", [bold("原来凶手是管家啊")], "<b>原来凶手是[管家]啊</b>"),
        ("It is [Tom]", "So it is Tom", "So it is [Tom]"),
        ("It is [Tom]", "Nothing to see", "Nothing to see"),
    ],
)
def test_nesting_and_spoilers_stay_with_their_words(edited, live, exported, expected):
    assert formatted(edited(typed(live), exported)) == formatted(MESSAGE | typed(expected))


def test_only_the_words_are_taken(edited):
    live = {"photo": PHOTO, "media_group_id": "a", "forward_origin": {"message_id": 5}}
    file = History().photo_fields()
    stamp = {"edit_date": START + 60}

    assert edited(live | {"caption": "Gone"}, **file) == MESSAGE | live | stamp
    assert edited(live, "New", **file).items() > (live | {"caption": "New"}).items()
    assert edited({"text": "Old"}, "New", **file).keys() > {"photo", "caption"}
    for kept in ({"text": "An export cannot show it"}, {"poll": {"question": "Which?"}}):
        assert edited(kept, "About" * ("poll" in kept)) == MESSAGE | kept


def test_a_checklist_keeps_the_ticks_of_unchanged_tasks(edited):
    done = {"text": "Milk", "completion_date": START}
    live = {"checklist": {"title": "Buy", "tasks": [done, {"text": "Bred"}]}}

    def todo(*tasks):
        return {"title": "Buy", "answers": [{"text": text} for text in tasks]}

    assert edited(live, todo_list=todo("Milk", "Bred")) == MESSAGE | live
    tasks = parse_message(edited(live, todo_list=todo("Tea", "Milk", "Bread"))).checklist.tasks
    assert [(t.text, t.is_done) for t in tasks] == [
        ("Tea", False),
        ("Milk", True),
        ("Bread", False),
    ]


def test_a_rich_message_takes_other_words_and_keeps_its_files(edited):
    words = {"type": "paragraph", "text": ["Old ", {"type": "bold", "text": "words"}]}
    live = {"rich_message": {"blocks": [words, {"type": "photo", "photo": PHOTO}]}}

    def rich(text):
        paragraph = {"type": "paragraph", "text": {"type": "plain", "text": text}}
        return {"blocks": [paragraph, {"type": "photo", "photo_skip_reason": "file_type"}]}

    assert edited(live, rich_message=rich("Old words")) == MESSAGE | live
    paragraph, photo = edited(live, rich_message=rich("New words"))["rich_message"]["blocks"]
    assert (paragraph["text"], photo["photo"]) == ("New words", PHOTO)

"""Wrong and oversized messages. Work that grew with the square of these sizes would time out."""

import pytest

from shared.core.errors import BadInputError
from shared.telegram.messages import MAX_ENTITIES, MAX_TEXT_LENGTH, parse_message
from tests.unit.mirror.posts import message, paragraph, post, rich


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"message_id": "seven"}, "message_id is wrong"),
        ({"chat": {}}, "chat.id is missing"),
        ({"date": 10**15}, "date is wrong"),
        ({"entities": [{"type": "bold", "offset": -1, "length": 1}]}, "entities.0.offset"),
        ({"caption": "x" * (MAX_TEXT_LENGTH + 1)}, "caption is wrong"),
        ({"rich_message": {"blocks": [7]}}, "rich_message.blocks.0"),
        ({"rich_message": {"blocks": [paragraph("x")] * 50_000}}, "over 1,000,000 characters"),
        ({"rich_message": {"blocks": [paragraph("x\n" * 90_000)]}}, "over 1,000,000 characters"),
    ],
)
def test_a_wrong_message_is_refused_with_its_field(fields, cause):
    with pytest.raises(BadInputError, match=cause):
        message(**fields)


def test_a_message_must_be_an_object():
    with pytest.raises(BadInputError, match="JSON object"):
        parse_message([])


NESTINGS = {
    "quotes": lambda inner: {"type": "blockquote", "blocks": [inner]},
    "details": lambda inner: {"type": "details", "blocks": [inner]},
    "lists": lambda inner: {"type": "list", "items": [{"blocks": [inner]}]},
    "unknown": lambda inner: {"type": "future", "inside": inner},
    "styles": lambda inner: {**inner, "text": {"type": "bold", "text": inner["text"]}},
    "arrays": lambda inner: {**inner, "text": [inner["text"]]},
}


@pytest.mark.parametrize("wrap", NESTINGS.values(), ids=NESTINGS)
def test_nesting_renders_up_to_the_limit_and_is_refused_past_it(wrap):
    block = paragraph("deep")
    deepest = None
    with pytest.raises(BadInputError, match="nested over 128 levels"):
        for _ in range(130):
            deepest = rich(block)
            block = wrap(block)
    assert "deep" in post(deepest).words
    for _ in range(5000):
        block = wrap(block)
    with pytest.raises(BadInputError, match="nested over 128 levels"):
        rich(block)


@pytest.mark.parametrize(
    "unit", ["#", "#1", "\u200b", "https://", "- a b c d e f\n", "שלום and so\n"]
)
def test_the_longest_text_is_rendered(unit):
    text = "start " + unit * ((MAX_TEXT_LENGTH - 10) // len(unit)) + " end"
    assert post(message(text)).words.endswith("end")


def test_the_most_entities_are_rendered():
    kinds = ["bold", "italic", "url", "hashtag", "blockquote"]
    entities = [
        {"type": kinds[at % 5], "offset": at, "length": 20_000} for at in range(MAX_ENTITIES)
    ]
    rendered = post(message(caption="x" * 30_000, caption_entities=entities))
    assert rendered.words.count("x") == 30_000


def test_a_message_that_would_swell_into_a_huge_page_is_refused():
    link = {"type": "text_link", "offset": 0, "length": 6000, "url": "https://a.test/" + "x" * 4000}
    with pytest.raises(BadInputError, match="4,000,000 characters"):
        post(message(caption="a\n\n" * 2000, caption_entities=[link]))

import pytest

from tests.unit.mirror.posts import file, paragraph, post, rich


def heading(text, size=1):
    return {"type": "heading", "text": text, "size": size}


def picture(key, caption=None, **fields):
    return {"type": "photo", "photo": [file(key)], "caption": {"text": caption}, **fields}


def items(*texts, **fields):
    return {"type": "list", "items": [{"blocks": [paragraph(text)], **fields} for text in texts]}


def body(*blocks, **settings):
    return post(rich(heading("Title"), *blocks), **settings)


def test_the_first_heading_is_the_title_and_the_others_stay():
    rendered = post(rich(picture("a"), heading("Title"), heading("One"), heading("Two", 4)))
    assert rendered.title == "Title"
    assert rendered.html.endswith("</figure><h2>One</h2><h4>Two</h4>")


def test_a_heading_after_other_words_gives_the_title_and_keeps_its_place():
    rendered = post(rich(paragraph("Big"), heading("Big day"), paragraph("Text")))
    assert (rendered.title, rendered.blocks) == ("Big day", ["paragraph", "heading", "paragraph"])


def test_text_nodes_nest():
    link = {"type": "url", "url": "a.test", "text": ["x", {"type": "superscript", "text": "2"}]}
    emoji = {"type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "👍"}
    formula = {"type": "mathematical_expression", "expression": "a<b"}
    rendered = body(paragraph({"type": "marked", "text": [[link], emoji]}, formula))
    assert rendered.html == (
        '<p><a href="https://a.test"><mark>x<sup>2</sup></mark></a>'
        "<mark>👍</mark><code>a&lt;b</code></p>"
    )


def test_nested_lists_and_checklists_are_native():
    inner = items("done", has_checkbox=True, is_checked=True)
    outer = {
        "type": "list",
        "items": [{"type": "a", "value": 3, "blocks": [paragraph("a"), inner]}],
    }
    rendered = body(outer)
    assert rendered.blocks == ["list", "list-item", "list", "list-item"]
    assert rendered.html == '<ol type="a" start="3"><li>a<ul><li>☑ done</li></ul></li></ol>'


def test_a_list_that_the_list_block_cannot_hold_is_custom_html():
    with_code = {"type": "list", "items": [{"blocks": [{"type": "pre", "text": "f()"}]}]}
    assert body(with_code).blocks == ["html"]
    assert body(items("a", "b", value=5)).values("li", "value") == ["5", "5"]


def test_a_table_is_native_unless_it_has_spans():
    head = [{"text": "A", "is_header": True}, {"text": "B", "is_header": True}]
    plain = body({"type": "table", "cells": [head, [{"text": "1", "align": "right"}, {}]]})
    assert plain.blocks == ["table"]
    assert (plain.texts("thead th"), plain.texts("tbody td")) == (["A", "B"], ["1", ""])
    spanned = body(
        {"type": "table", "cells": [head, [{"text": "1", "colspan": 2}]], "caption": "C"}
    )
    assert spanned.blocks == ["html"]
    assert (spanned.values("td", "colspan"), spanned.texts("figcaption")) == (["2"], ["C"])


@pytest.mark.parametrize(
    ("block", "name", "selector"),
    [
        ({"type": "blockquote", "blocks": [paragraph("x")], "credit": "y"}, "quote", "p + cite"),
        ({"type": "pullquote", "text": "x", "credit": "y"}, "pullquote", "p + cite"),
        ({"type": "expandable_blockquote", "text": "x"}, "html", "details p"),
        ({"type": "expandable_blockquote", "blocks": [paragraph("x")]}, "html", "details p"),
        ({"type": "details", "summary": "x", "is_open": True}, "html", "details[open]"),
        ({"type": "pre", "text": "x", "language": "go"}, "code", ".language-go"),
        ({"type": "mathematical_expression", "expression": "x"}, "html", ".language-latex"),
        ({"type": "divider"}, "separator", "hr"),
        ({"type": "footer", "text": "x"}, "paragraph", ".has-small-font-size"),
        ({"type": "buttons", "buttons": [{"text": "x", "url": "a.test"}]}, "buttons", "a"),
        ({"type": "map", "location": {"latitude": 1, "longitude": 2}}, "group", "a"),
        ({"type": "voice_note", "voice_note": file("v")}, "audio", "audio"),
        (picture("a", has_spoiler=True), "html", "details img"),
    ],
)
def test_each_block_has_its_counterpart(block, name, selector):
    rendered = body(block)
    assert rendered.blocks[0] == name
    assert rendered.select(selector)


def test_a_photo_keeps_its_place_and_caption_and_is_the_cover_too():
    rendered = body(paragraph("a"), picture("p", "Gulls"), paragraph("b"), cover="featured")
    assert rendered.blocks == ["paragraph", "image", "paragraph"]
    assert (rendered.texts("figcaption"), rendered.page.featured_media) == (["Gulls"], 1)
    assert "Gulls" in body(picture("p", "Gulls"), missing=["p"]).words


def test_a_collage_is_a_gallery_with_a_caption():
    caption = {"text": "Both", "credit": "Ann"}
    rendered = body({"type": "collage", "blocks": [picture("a"), picture("b")], "caption": caption})
    assert rendered.blocks == ["gallery", "image", "image"]
    assert rendered.texts("figcaption") == ["Both — Ann"]


def test_footnotes_and_anchors_lead_to_their_targets():
    rendered = post(
        rich(
            heading([{"type": "anchor", "name": "start"}, "Title"]),
            paragraph("Claim", {"type": "reference_link", "reference_name": "n 1", "text": "1"}),
            paragraph({"type": "anchor_link", "anchor_name": "start", "text": "up"}),
            paragraph({"type": "anchor_link", "anchor_name": "end", "text": "down"}),
            {"type": "anchor", "name": "end"},
            {"type": "footer", "text": {"type": "reference", "name": "n 1", "text": "Proof"}},
        )
    )
    assert rendered.title == "Title"
    assert len(rendered.links) == 3
    assert sorted(link[1:] for link in rendered.links) == sorted(rendered.values("[id]", "id"))


def test_unknown_blocks_and_nodes_keep_their_text():
    unknown = {"type": "hologram", "title": "one", "parts": [{"text": "two"}, paragraph("three")]}
    rendered = body(unknown, paragraph({"type": "sparkle", "text": "four"}))
    assert rendered.texts("p") == ["one", "two", "three", "four"]


def test_route_rules_reach_rich_text():
    rendered = body(
        items("old", "Subscribe"),
        paragraph("#sea"),
        strip_lines=["subscribe"],
        replace=[{"text": "old", "by": "new"}],
        sync_tags_from_hashtags=True,
    )
    assert rendered.html == "<ul><li>new</li></ul>"


def test_a_right_to_left_message_directs_even_its_numbers():
    assert post(rich(heading("שלום"), paragraph("123"), is_rtl=True)).values("p", "dir") == ["rtl"]

"""What holds for any message. The examples are the same on every run."""

import html
import json
import re
from collections import Counter
from html.parser import HTMLParser
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shared.core.errors import BadInputError
from tests.unit.mirror.posts import file, message, post, rich, units

pytestmark = pytest.mark.slow

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

MARKUP = (
    *("<script>x</script>", "</p>", "<!-- wp:more -->", "<!--", "-->", "[gallery]", "[/embed]"),
    *("&amp;", "&#91;", '" onclick="x', "https://youtu.be/abc", "\\", "{{ 1 }}"),
)
PIECES = (
    *MARKUP,
    *(" ", " ", "\n", "\n", "\n\n", "\n- ", "\n1. ", "\n2. ", " #tag ", "word", "Слово"),
    *("مرحبا", "海", "😀", "👨‍👩‍👧", "\u200b", "\t"),
)
ENTITY_TYPES = (
    *("bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "blockquote"),
    *("expandable_blockquote", "url", "text_link", "mention", "hashtag", "email", "future"),
)
INLINE_TAGS = {
    *("br", "a", "img", "strong", "em", "u", "s", "code", "mark", "sub", "sup", "span", "tt"),
}
OUR_TAGS = INLINE_TAGS | {
    *("p", "pre", "hr"),
    *("blockquote", "cite", "details", "summary", "ul", "ol", "li", "div", "figure", "figcaption"),
    *("audio", "video", "table", "thead", "tbody", "tr", "td", "th", "h2", "h3", "h4", "h5", "h6"),
}

typed = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=25).map("".join)
urls = st.sampled_from(["https://a.test/?a=[b]&c", "https://youtu.be/abc", "javascript:x", *MARKUP])


@st.composite
def text_messages(draw):
    text = draw(typed)
    position = st.integers(0, units(text) + 1)
    entity = st.fixed_dictionaries(
        {
            "type": st.sampled_from(ENTITY_TYPES),
            "offset": position,
            "length": position,
            "url": urls,
            "language": st.sampled_from(MARKUP),
        }
    )
    return message(caption=text, caption_entities=draw(st.lists(entity, max_size=6)))


def node(kinds, **fields):
    return st.fixed_dictionaries({"type": st.sampled_from(kinds.split()), **fields})


def some(strategy):
    return st.lists(strategy, min_size=1, max_size=3)


# `numbered` turns each @@ into a word of its own, which can then be looked for on the page.
words = st.sampled_from(["", *MARKUP, "مرحبا", "\n", "\n- "]).map(lambda noise: f"@@ {noise} ")
rich_text = st.recursive(
    words,
    lambda inner: (
        some(inner) | node("bold code marked spoiler url mention future", text=inner, url=urls)
    ),
    max_leaves=3,
)
caption = st.fixed_dictionaries({"text": rich_text, "credit": words})
cell = st.fixed_dictionaries(
    {"text": rich_text, "colspan": st.integers(0, 2), "is_header": st.booleans()}
)
rich_block = st.recursive(
    node("paragraph heading footer pre pullquote expandable_blockquote future", text=rich_text)
    | node("mathematical_expression", expression=words)
    | node("table", cells=some(some(cell)), caption=rich_text)
    | node("buttons", buttons=some(st.fixed_dictionaries({"text": words, "url": urls})))
    | node("video", video=st.just(file("v", thumbnail=file("t"))), caption=caption)
    | node(
        "photo",
        photo=st.sampled_from("abc").map(lambda key: [file(key)]),
        caption=caption,
        has_spoiler=st.booleans(),
    ),
    lambda inner: (
        node("blockquote expandable_blockquote", blocks=some(inner), credit=rich_text)
        | node("details", blocks=some(inner), summary=rich_text)
        | node("collage future", blocks=some(inner), caption=caption)
        | node("list", items=some(st.fixed_dictionaries({"blocks": some(inner)})))
    ),
    max_leaves=5,
)


def numbered(value):
    numbers = count()
    return json.loads(re.sub("@@", lambda _: f"w{next(numbers)}w", json.dumps(value)))


def marked_words(value):
    return set(re.findall(r"w\d+w", str(value)))


def hidden_words(value):
    if isinstance(value, dict) and value.get("type") == "spoiler":
        return marked_words(value)
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return set().union(*map(hidden_words, parts))
    return set()


class StrictParser(HTMLParser):
    """Fails on anything that we did not mean to write."""

    def __init__(self):
        super().__init__()
        self.open = []

    def handle_starttag(self, tag, attributes):
        assert tag in OUR_TAGS
        assert tag in INLINE_TAGS or not {"p", "summary", *INLINE_TAGS} & {*self.open}
        assert tag != "a" or "a" not in self.open
        for name, value in attributes:
            assert not name.startswith("on")
            assert name not in ("href", "src") or re.match("(?i)https?://|mailto:|tel:|#", value)
        if tag != "br":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_comment(self, comment):
        closes, name, attributes = re.fullmatch(r" (/?)(wp:[a-z-]+) (\{.*\} )?", comment).groups()
        assert name != "wp:more"
        assert "wp:html" not in self.open or (closes and name == "wp:html")
        json.loads(attributes or "{}")
        if closes:
            assert self.open.pop() == name
        else:
            self.open.append(name)


def assert_well_formed_and_inert(page):
    parser = StrictParser()
    parser.feed(page.content)
    parser.close()
    assert parser.open == []
    assert page.title
    assert not re.search(r"[<>\[\]]", page.title + page.excerpt)
    assert not re.search(r"[\[\]]", page.content)
    outside_embeds = re.sub(r"(?s)<!-- wp:embed.*?/wp:embed -->", "", page.content)
    assert "://" not in re.sub("<[^>]*>", " ", outside_embeds + page.excerpt)


def characters(string):
    """Without what the rules may drop: list markers, and characters that do not show."""
    unmarked = re.sub(r"(?m)^\s*(?:[-–—•*·▪◦●]|\d+[.)])\s", "", string)
    return Counter(char for char in unmarked if char.isprintable() and not char.isspace())


@settings(seeded, max_examples=400)
@given(text_messages())
def test_any_text_keeps_its_characters_in_well_formed_html(typed_message):
    rendered = post(typed_message, title_template="Fixed")
    assert_well_formed_and_inert(rendered.page)
    lost = characters(typed_message.caption) - Counter(rendered.words)
    # A quote that starts in the middle of a line can bring a marker to the start of one.
    assert set(lost) <= (set("-12.") if "list" in rendered.blocks else set())


@settings(seeded, max_examples=200)
@given(text_messages())
def test_what_leaves_the_body_is_in_the_title(typed_message):
    rendered = post(typed_message)
    assert_well_formed_and_inert(rendered.page)
    assert html.unescape(rendered.page.title) == rendered.title
    assert len(rendered.title) <= 100
    lost = characters(typed_message.caption) - Counter(rendered.title + rendered.words)
    assert set(lost) <= (set("-12.") if "list" in rendered.blocks else set())


@settings(seeded, max_examples=200)
@given(some(rich_block).map(numbered), st.sets(st.sampled_from("abvt")))
def test_any_rich_message_keeps_its_words_and_hides_its_spoilers(blocks, missing):
    rendered = post(rich(*blocks), missing=missing)
    assert_well_formed_and_inert(rendered.page)
    assert marked_words(blocks) == marked_words(rendered.title + rendered.words)
    assert not hidden_words(blocks) & marked_words(rendered.words_in_sight)


@settings(seeded, max_examples=50)
@given(st.lists(words, min_size=12, max_size=12).map(numbered), urls)
def test_words_in_any_other_field_are_kept_as_text(texts, url):
    field = iter(texts).__next__
    crowded = message(
        poll={"question": field(), "options": [{"text": field()}], "explanation": field()},
        checklist={"title": field(), "tasks": [{"text": field()}]},
        venue={"title": field(), "address": field()},
        contact={"first_name": field(), "phone_number": field()},
        forward_origin={"chat": {"title": field(), "username": url}},
        quote={"text": field()},
        audio=file("a", title=field()),
        document=file("d", file_name=url),
        reply_markup={"inline_keyboard": [[{"text": url, "url": url}]]},
    )
    rendered = post(crowded)
    assert_well_formed_and_inert(rendered.page)
    assert marked_words(texts) == marked_words(rendered.title + rendered.words)


FIELDS = (
    *("type", "text", "blocks", "items", "cells", "caption", "buttons", "photo", "video", "url"),
    *("name", "value", "size", "colspan", "options", "tasks", "file_name", "expression"),
)
junk = st.recursive(
    st.sampled_from([None, True, -1, 10**30, 0.5, "", "x", "\ud800", "list", "table", "photo"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(seeded, max_examples=300)
@given(st.sampled_from(["list", "table", "photo", "buttons", "collage", "future"]), junk)
def test_junk_is_refused_or_rendered_but_never_a_crash(kind, value):
    block = {**value, "type": kind} if isinstance(value, dict) else {"type": kind, "text": value}
    for fields in ({"rich_message": {"blocks": [block]}}, {"poll": value}, {"document": value}):
        try:
            page = post(message(**fields)).page
        except BadInputError:
            continue
        assert_well_formed_and_inert(page)
        assert (page.title + page.content + page.excerpt).encode()

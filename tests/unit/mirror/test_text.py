import pytest

from tests.unit.mirror.posts import body, message, post, units


@pytest.mark.parametrize(
    ("kind", "tag"),
    [
        ("bold", "strong"),
        ("italic", "em"),
        ("underline", "u"),
        ("strikethrough", "s"),
        ("code", "code"),
    ],
)
def test_styles_are_measured_in_utf16(kind, tag):
    assert body("😀👨‍👩‍👧 one two", (kind, "one")).html == f"<p>😀👨‍👩‍👧 <{tag}>one</{tag}> two</p>"


def test_overlapping_entities_nest_properly():
    html = body("aa bb cc", ("italic", "aa bb"), ("bold", "bb cc")).html
    assert html == "<p><em>aa </em><strong><em>bb</em> cc</strong></p>"


def test_an_entity_crosses_lines_and_paragraphs():
    html = body("a\nb\n\n\nc d", ("bold", "b\n\n\nc")).html
    assert html == "<p>a<br><strong>b</strong></p><p><strong>c</strong> d</p>"


def test_windows_line_ends_make_the_same_page():
    assert body("one\r\ntwo\r\n\r\nthree", ("bold", "two")).page == (
        body("one\ntwo\n\nthree", ("bold", "two")).page
    )


@pytest.mark.parametrize("kind", ["custom_emoji", "cashtag", "bot_command", "date_time", "future"])
def test_an_entity_with_no_html_keeps_its_text(kind):
    assert body("a 👍 b", (kind, "👍")).html == "<p>a 👍 b</p>"


def test_entities_past_the_end_or_inside_an_emoji_do_no_harm():
    wild = [
        {"type": "bold", "offset": units("Title\n") + 1, "length": 900},
        {"type": "italic", "offset": 5000, "length": 1},
    ]
    assert post(message(caption="Title\n😀 x", caption_entities=wild)).texts("strong") == ["😀 x"]


def test_code_keeps_its_spaces_and_names_its_language():
    code = "  if a < b:\n\n      go()"
    rendered = body(f"See\n{code}\nDone", ("pre", code, {"language": 'C++ "x" -->'}))
    assert rendered.blocks == ["paragraph", "code", "paragraph"]
    assert rendered.texts("pre code") == [code]
    assert rendered.values("pre", "class") == ["wp-block-code language-c++-x"]


def test_neighbouring_quotes_stay_apart_and_may_hold_code():
    marks = ("blockquote", "one\nf()"), ("pre", "f()"), ("blockquote", "two")
    assert body("one\nf()\ntwo", *marks).blocks == [
        "quote",
        "paragraph",
        "code",
        "quote",
        "paragraph",
    ]


def test_an_expandable_quote_shows_its_first_line():
    rendered = body("Lead\nThe rest", ("expandable_blockquote", "Lead\nThe rest"))
    assert rendered.blocks == ["html"]
    assert rendered.texts("blockquote details > *") == ["Lead", "The rest"]


@pytest.mark.parametrize(
    ("words", "kind", "fields", "href"),
    [
        ("example.org/a?b=1&c=2", "url", {}, "https://example.org/a?b=1&c=2"),
        ("example.org:8080", "url", {}, "https://example.org:8080"),
        ("пример.рф", "url", {}, "https://пример.рф"),
        ("@someone", "mention", {}, "https://t.me/someone"),
        ("a@example.org", "email", {}, "mailto:a@example.org"),
        ("+1 (555) 010-01", "phone_number", {}, "tel:+155501001"),
        ("Ann", "text_mention", {"user": {"id": 1, "username": "ann"}}, "https://t.me/ann"),
        ("Ann", "text_mention", {"user": {"id": 1}}, None),
        (
            "go",
            "text_link",
            {"url": 'https://a.test/"><b [x]'},
            "https://a.test/%22%3E%3Cb%20%5Bx]",
        ),
        ("go", "text_link", {"url": "tg://resolve?domain=sea&post=4"}, "https://t.me/sea/4"),
        ("go", "text_link", {"url": "tg://user?id=1"}, None),
        ("go", "text_link", {"url": " JavaScript:alert(1)"}, None),
        ("go", "text_link", {"url": "data:text/html,x"}, None),
        ("go", "text_link", {"url": "/wp-admin/"}, None),
        ("go", "text_link", {"url": "//a.test"}, None),
    ],
)
def test_links_are_absolute_and_safe(words, kind, fields, href):
    rendered = body(f"see {words}", (kind, words, fields))
    assert rendered.links == ([href] if href else [])
    assert rendered.words == f"see {words}"


@pytest.mark.parametrize("invisible", ["\u200b", "\u2060\u2060", "\xa0", "\u2800", "\u3164"])
def test_an_invisible_link_leaves_no_anchor_and_spoils_no_title(invisible):
    link = ("text_link", invisible, {"url": "https://a.test/preview.jpg"})
    rendered = post(message(f"{invisible}Title\nText", link))
    assert (rendered.title, rendered.texts("p")) == ("Title", ["Text", "Photo: a.test"])
    assert (rendered.links, rendered.page.excerpt) == (["https://a.test/preview.jpg"], "Text")


PREVIEW = "https://a.test/story"
UNSEEN = ("text_link", "\u200b", {"url": PREVIEW})


@pytest.mark.parametrize(
    ("text", "marks", "options", "settings", "links"),
    [
        ("Text", [], {"url": PREVIEW}, {}, [PREVIEW]),
        ("\u200b", [UNSEEN], {}, {}, [PREVIEW]),
        ("\u200bText", [UNSEEN], {"url": "https://b.test"}, {}, ["https://b.test"]),
        ("\u200bText", [UNSEEN], {"is_disabled": True}, {}, []),
        ("Text", [], {"url": "javascript:x"}, {}, []),
        ("At a.test/story", [("url", "a.test/story")], {"url": f"{PREVIEW}/"}, {}, [PREVIEW]),
        ("Text\n\u200bAd", [UNSEEN], {"url": PREVIEW}, {"strip_lines": ["Ad"]}, []),
        (f"Text\nAd {PREVIEW}", [("url", PREVIEW)], {"url": PREVIEW}, {"strip_lines": ["Ad"]}, []),
        (
            "Text",
            [],
            {"url": PREVIEW},
            {"replace": [{"text": "a.test", "by": "b.test"}]},
            ["https://b.test/story"],
        ),
    ],
)
def test_a_preview_that_the_text_does_not_show_keeps_its_link(
    text, marks, options, settings, links
):
    assert post(message(text, *marks, link_preview_options=options), **settings).links == links


def test_a_videos_preview_is_embedded_where_it_stood():
    options = {"url": "https://youtu.be/abc", "show_above_text": True}
    rendered = post(message("Title\nText", link_preview_options=options))
    assert rendered.blocks == ["embed", "paragraph"]


@pytest.mark.parametrize(
    ("marks", "wraps"), [([], True), ([("code", "a" * 64)], True), ([("pre", "a" * 64)], False)]
)
def test_a_word_wider_than_a_phone_goes_in_a_column_unchanged(marks, wraps):
    rendered = body("a" * 64, *marks)
    assert (rendered.blocks[0] == "columns", rendered.words) == (wraps, "a" * 64)
    assert len(rendered.page.excerpt) <= 30


def test_a_script_without_spaces_wraps_by_itself():
    rendered = body("海" * 64)
    assert (rendered.blocks, rendered.page.excerpt) == (["paragraph"], "海" * 64)


def test_an_indent_is_kept():
    assert body("Plan\n  - one\n\ttwo\n three").words == (
        "Plan\n\xa0\xa0- one\n\xa0\xa0\xa0\xa0two\n three"
    )


def test_typed_markup_stays_text_in_every_field():
    typed = "<b>&amp; <!-- wp:more --> [gallery]"
    page = post(message(f"{typed}\n{typed}\nhttps://youtu.be/abc")).page
    escaped = "&lt;b&gt;&amp;amp; &lt;!-- wp:more --&gt; &#091;gallery&#093;"
    assert page.title == page.excerpt == escaped.replace("-", "&#045;")
    in_body = f"<p>{escaped}<br>https&#058;//youtu.be/abc</p>"
    in_body = in_body.replace("--", '<tt class="typed" style="font:inherit">--</tt>')
    for mark in ("&#091;", "&#058;"):
        in_body = in_body.replace(mark, f'<span class="typed">{mark}</span>')
    assert in_body in page.content


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("- a\n- b", "<ul><li>a</li><li>b</li></ul>"),
        ("Take:\n• a\n• b\nBye", "<p>Take:</p><ul><li>a</li><li>b</li></ul><p>Bye</p>"),
        ("Take:\n— a\n— b", "<p>Take:</p><ul><li>a</li><li>b</li></ul>"),
        ("1. a\n2. b", "<ol><li>a</li><li>b</li></ol>"),
        ("- a\n  - x\n- b", "<ul><li>a<ul><li>x</li></ul></li><li>b</li></ul>"),
        (
            "1. a\n\t• x\n\t• y\n\n2. b",
            "<ol><li>a<ul><li>x</li><li>y</li></ul></li><li>b</li></ol>",
        ),
        ("1) a\n\n2) b", "<ol><li>a</li><li>b</li></ol>"),
        ("1. a\n2. b\n\n1. c\n2. d", "<ol><li>a</li><li>b</li></ol><ol><li>c</li><li>d</li></ol>"),
    ],
)
def test_typed_lists_become_lists(text, html):
    assert body(text).html == html


@pytest.mark.parametrize(
    "text",
    [
        "- alone",
        "— Привет.\n— Пока.",
        "- Who is it?\n- Me.",
        "-5 at night\n-2 by day",
        "1. a\n3. b",
        "24. December\n25. December",
        "- a\n\xa0\xa02. nested\n- b",
        "1. a\n2. b\nmore on b\n3. c",
    ],
)
def test_doubtful_lists_stay_as_typed(text):
    assert body(text).words == text


def test_list_items_keep_their_formatting():
    assert body("- a b\n- c", ("bold", "b")).texts("li strong") == ["b"]


def test_each_paragraph_gets_its_own_direction():
    rendered = body("مرحبا with English words\nHello there\n\niPhone جديد في السوق")
    assert rendered.values("p", "dir") == ["rtl", "ltr", "rtl"]
    assert '{"direction":"rtl"}' in rendered.page.content


def test_a_post_without_right_to_left_text_names_no_direction():
    assert "dir" not in body("Hello\n\nПривет").page.content


def test_a_right_to_left_list_has_its_bullets_on_the_right():
    assert body("- אחד\n- שתיים").values("ul", "dir") == ["rtl"]


@pytest.mark.parametrize(
    "url",
    ["https://youtu.be/abc_1?t=4", "https://www.youtube.com/watch?v=a&t=1", "https://vimeo.com/12"],
)
def test_a_video_link_alone_on_its_line_is_embedded(url):
    rendered = body(f"Look\n{url}\nNice", ("url", url))
    assert rendered.blocks == ["paragraph", "embed", "paragraph"]
    assert rendered.links == [url]
    assert "embed" not in body(url, ("url", url), embed_videos=False).blocks
    assert "embed" not in body(f"Look at {url}", ("url", url)).blocks
    assert "embed" not in body(url, ("url", url), ("spoiler", url)).blocks


def test_an_embed_keeps_the_links_words_and_has_a_plain_address():
    url = "https://m.youtube.com/watch?app=x&v=abc&t=9"
    rendered = body("Our film", ("text_link", "Our film", {"url": url}))
    assert rendered.texts("figure > *") == ["\nhttps://youtu.be/abc?t=9\n", "Our film"]


@pytest.mark.parametrize("url", ["https://youtube.com/@harbour", "https://youtu.be.a.test/abc"])
def test_other_lone_links_stay_links(url):
    assert body(url, ("url", url)).blocks == ["paragraph"]

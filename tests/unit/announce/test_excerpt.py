import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.wordpress.excerpt import opening, own_excerpt, plain_line, shorten

URL = "https://example.org/a/"


def description(content, excerpt="", length=300):
    return own_excerpt(excerpt, content, URL) or opening(content, title="The title", length=length)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<p>Tom &amp; <b>Je</b>rry&nbsp;&#8212; &lt;3</p>", "Tom & Jerry — <3"),
        ("<style>p{color:red}</style><script>x()</script><p>Words.</p>", "Words."),
        ("<p>One.</p><p>Two.</p>", "One. Two."),
        ("<h2>Intro</h2><ul><li>a</li><li>b</li></ul>", "Intro\na\nb"),
        ("<h1>The title</h1><p>Words.</p>", "Words."),
        ("<figure><img src=x><figcaption>A <b>photo</b></figcaption></figure>Words.", "Words."),
        ("<details><summary>Spoiler</summary><nav>x</nav>He dies.</details>Words.", "Words."),
        ("Leaves at <s>8:00</s> 7:30", "Leaves at 7:30"),
        ("[vc_row][vc_column width=»1/2″]Words.[/vc_column][vc_separator][/vc_row]", "Words."),
        ("[et_pb_text admin_label=”A b”]One.[/et_pb_text][et_pb_text]Two[/et_pb_text]", "One. Two"),
        ("[vc_raw_html]JTNDcCUzRQ==[/vc_raw_html]Words.", "Words."),
        ("[dropcap]W[/dropcap]ords [button id=5 size=big] go [line /] on.", "Words go on."),
        ('[contact-form-7 id="1" title="A form"]Words.', "Words."),
    ],
)
def test_the_text_is_cleaned(content, expected):
    assert description(content) == expected


@pytest.mark.parametrize(
    "text",
    [
        "He said [sic] so [1], as [citation needed] shows.",
        "[UPDATE] Prices [in euros] rose [видео].",
        "Use items[row_number] and [a, b], or [x = 1].",
        "A [well-known] fact [see page 4].",
    ],
)
def test_ordinary_text_in_brackets_stays(text):
    assert description(f"<p>{text}</p>") == text


@pytest.mark.parametrize(
    "mark", [" [&hellip;]", "...", f'&hellip; <a href="{URL}">Continue <span>reading</span></a>']
)
def test_an_automatic_excerpt_gives_way_to_whole_sentences(mark):
    content = "<p>The first sentence is here. The second one goes on for longer.</p>"
    excerpt = f"<p>The first sentence is here. The second one{mark}</p>"
    assert description(content, excerpt, length=50) == "The first sentence is here."


@pytest.mark.parametrize("own", ["The first sentence is here.", "And then…", "word " * 99 + "end"])
def test_an_excerpt_written_by_hand_stays_whole(own):
    content = "<p>The first sentence is here. The second one goes on for longer.</p>"
    assert description(content, f"<p>{own}</p>", length=50) == own


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A short one. Another that is far too long", "A short one."),
        ("Он сказал «да». Потом ушёл домой", "Он сказал «да»."),
        ("No. Then many more words follow here", "No. Then many more…"),
        ("Это было в 2020 г. весной, когда", "Это было в 2020 г…"),
        ("x" * 50, "x" * 19 + "…"),
        ("这是第一句话这是第一句话。这是第二句话这是第二句话", "这是第一句话这是第一句话。"),
    ],
)
def test_a_cut_falls_after_a_sentence_or_a_word(text, expected):
    assert shorten(text, 20) == expected


@given(st.text("ab .!\n…😀", max_size=60), st.integers(0, 40))
def test_a_shortened_text_is_a_start_that_fits(text, length):
    short = shorten(text, length)
    assert len(short) <= length
    assert text.startswith(short.removesuffix("…"))


def test_a_title_keeps_its_brackets_and_loses_its_markup():
    assert plain_line("[big_news] <em>A</em> &#038; B\0\n&#8217;s") == "[big_news] A & B ’s"


@pytest.mark.parametrize("piece", ["[", "[a ", "[vc_raw", "[a b=", "<div>", ". ", "…"])
@pytest.mark.slow
def test_a_huge_and_strange_text_still_gives_a_short_description(piece):
    assert len(description(piece * 20_000)) <= 300

from datetime import timedelta, timezone

import pytest
from pydantic import ValidationError

from shared.core.errors import BadInputError
from shared.telegram.to_document.compose import compose
from tests.unit.mirror.posts import body, file, message, photo, post, rules

URL = "https://www.example.org/story"


@pytest.mark.parametrize(
    ("text", "marks", "title", "words"),
    [
        ("Big day\nText", [], "Big day", "Text"),
        ("🔥 Big day\nText", [("bold", "Big day")], "🔥 Big day", "Text"),
        ("🔥🔥\nBig day\nText", [], "Big day", "🔥🔥Text"),
        ("#a #b\nBig day\nText", [], "Big day", "#a #bText"),
        (f"{URL}\nBig day\nText", [("url", URL)], "Big day", f"{URL}Text"),
    ],
)
def test_the_title_leaves_the_body_when_nothing_is_lost(text, marks, title, words):
    rendered = post(message(text, *marks))
    assert (rendered.title, rendered.words) == (title, words)


@pytest.mark.parametrize(
    ("line", "marks", "title"),
    [
        ("Big day", [("text_link", "day", {"url": URL})], "Big day"),
        ("Big day", [("strikethrough", "Big day")], "Big day"),
        ("Big day", [("bold", "day")], "Big day"),
        ("Big day", [("blockquote", "Big day")], "Big day"),
        ("It was Tom", [("spoiler", "Tom")], "It was …"),
        ("#news | Big day #sea", [], "Big day"),
        ("-5 at night #weather", [], "-5 at night"),
        ("New #Python release", [], "New Python release"),
        ("Have you been to #Oslo? #travel", [], "Have you been to Oslo?"),
        ("We love #tea, #jam.", [], "We love tea, jam."),
        ("#news. Big day", [], "Big day"),
        ("[#news] Big day (#sea)", [], "Big day"),
        ("Call f() #code", [], "Call f()"),
        (f"Read this ({URL})", [("url", URL)], "Read this"),
        ("Now 100 80 euros", [("strikethrough", "100")], "Now 80 euros"),
        (f"Read this: {URL}", [("url", URL)], "Read this"),
    ],
)
def test_the_line_stays_when_the_title_cannot_carry_it(line, marks, title):
    rendered = post(message(f"{line}\nText", *marks))
    assert rendered.title == title
    assert all(word in rendered.words for word in line.split())


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("Big day. #news", "Big day."),
        ("#news | Big day", "Big day"),
        ("Big day 🔥 #News", "Big day 🔥"),
        ("#Tesla opens a plant", "Tesla opens a plant"),
        ("#Tesla Model 3 is out", "Tesla Model 3 is out"),
        ("🔥 #Tesla's new plant", "🔥 Tesla's new plant"),
        ("#news #Tesla, #Ford and #GM merge", "Tesla, Ford and GM merge"),
        ("We fly to #Rome", "We fly to Rome"),
        ("We fly to 🇮🇹 #rome #travel", "We fly to 🇮🇹 rome"),
        ("We fly to #Rome, #New_York", "We fly to Rome, New York"),
        ("#iPhone 17 is out", "iPhone 17 is out"),
        ("#Tesla (TSLA) falls", "Tesla (TSLA) falls"),
        ("#Tesla 🚗 opens a plant", "Tesla 🚗 opens a plant"),
        ("#News 🔥 Big day", "🔥 Big day"),
        ("The winner: #Spain", "The winner: Spain"),
        ("Победитель — 🇪🇸 #Испания #футбол", "Победитель — 🇪🇸 Испания"),
        ("Musk buys #Twitter #news", "Musk buys Twitter"),
        ("Мы летим в #рим", "Мы летим в рим"),
        ("#تسلا تفتح مصنعا", "تسلا تفتح مصنعا"),
    ],
)
def test_a_hashtag_is_a_word_of_the_title_or_only_a_tag(line, title):
    rendered = post(message(f"{line}\nText"), sync_tags_from_hashtags=True)
    assert (rendered.title, rendered.words) == (title, "Text")


@pytest.mark.parametrize("line", ["Big day #news", "#news Big day", "Big day #News #Sea"])
def test_a_line_stays_if_its_hashtag_may_be_a_word(line):
    rendered = post(message(f"{line}\nText"), sync_tags_from_hashtags=True)
    assert (rendered.title, rendered.texts("p")) == ("Big day", [line, "Text"])


@pytest.mark.parametrize(
    "line", ["The winner: #spain", "We fly to #New #York", "#Elon #Musk buys a firm"]
)
def test_a_line_stays_if_its_title_may_lack_a_name(line):
    assert line in post(message(f"{line}\nText"), sync_tags_from_hashtags=True).words


def test_a_name_after_a_colon_stays_in_the_excerpt():
    rendered = body("The winner: Booking.com", ("url", "Booking.com"))
    assert rendered.page.excerpt == "The winner: Booking.com"


def test_a_hashtag_that_selects_the_post_is_no_word_of_it():
    rendered = post(message("Big day #site\nText"), include_hashtags=["site"])
    assert (rendered.title, rendered.words) == ("Big day", "Text")


@pytest.mark.parametrize(
    ("line", "address", "read"),
    [
        ("Booking.com raises its fees", "Booking.com", "Booking.com raises its fees"),
        ("We left Booking.com", "Booking.com", "We left Booking.com"),
        ("See example.org for more.", "example.org", "See example.org for more."),
        (f"See {URL} for more.", URL, "See example.org for more."),
        (f"More at {URL}", URL, "More at example.org"),
        (f"{URL} is down", URL, "example.org is down"),
        (f"Big day {URL}", URL, "Big day"),
    ],
)
def test_an_address_that_is_a_word_of_the_sentence_stays(line, address, read):
    assert post(message(line, ("url", address))).title == read
    assert body(line, ("url", address)).page.excerpt == read


@pytest.mark.parametrize(
    ("text", "marks", "title"),
    [
        ("Ann said:\n\nWe sail at six\nMore", [], "Ann said: We sail at six"),
        ("Ann said: 👇\n🔥\nWe sail", [("blockquote", "We sail")], "Ann said: 👇 We sail"),
        ("News:\nAnn said:\n- go\n- stay", [], "News: Ann said: go"),
        ("Cities:\n#Rome #Oslo\nFood:", [], "Cities: Rome Oslo"),
        ("Ann said:\n" + "word " * 40, [("bold", "Ann said:")], f"Ann said:{' word' * 18}…"),
        ("Ann said:\nsecret\nBye", [("spoiler", "secret")], "Ann said:"),
        ("Run:\nls\nDone", [("pre", "ls")], "Run:"),
        ("Hello :)\nText", [], "Hello :)"),
    ],
)
def test_a_line_that_ends_in_a_colon_takes_in_the_next(text, marks, title):
    assert post(message(text, *marks)).title == title


def test_a_single_line_stays_unless_the_post_has_a_picture():
    assert post(message("Big day")).words == "Big day"
    assert post(photo("a", "Big day")).words == ""


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("word " * 40, "word " * 19 + "word…"),
        ("word " * 15 + "ends. " + "more " * 20, "word " * 15 + "ends."),
        ("海" * 150, "海" * 99 + "…"),
        ("a" * 98 + "e\u0301" + "b" * 50, "a" * 98 + "…"),
    ],
)
def test_a_long_line_is_cut_and_stays(line, title):
    rendered = post(message(f"{line}\nText"))
    assert rendered.title == title
    assert line in rendered.words


def test_a_bold_opening_is_the_title_of_a_long_line():
    assert post(message("Big day. " + "word " * 40, ("bold", "Big day."))).title == "Big day."


@pytest.mark.parametrize(
    ("messages", "title"),
    [
        ([photo("a")], "Photo, 1 January 2026"),
        ([photo("a", "🙂 #sea"), photo("b")], "Album, 1 January 2026"),
        ([message(voice=file("v"))], "Voice message, 1 January 2026"),
        ([message(audio=file("a", performer="Gulls", title="Dawn"))], "Gulls – Dawn"),
        ([message(document=file("d", file_name="tides.pdf"))], "tides.pdf"),
        ([message(URL, ("url", URL))], "Link: example.org"),
        ([message("🙂")], "Post, 1 January 2026"),
        ([message("secret", ("spoiler", "secret"))], "Post, 1 January 2026"),
    ],
)
def test_a_post_without_words_gets_a_title(messages, title):
    assert post(*messages).title == title


def test_our_own_words_come_in_russian():
    assert post(photo("a"), language="ru").title == "Фото, 1 января 2026"


def test_the_excerpt_is_the_prose_after_the_title():
    rendered = body(f"One.\n{URL}\nf()\nTwo\nThree\n#tag", ("url", URL), ("pre", "f()"))
    assert rendered.page.excerpt == "One. Two · Three"
    assert 200 < len(body("word " * 200).page.excerpt) <= 240


def test_the_title_template_gets_plain_values():
    template = "{{ channel }} {{ date.year }}: {{ title }} ({{ hashtags | join('+') }})"
    rendered = post(message("A & B\nText #x #y"), title_template=template)
    assert rendered.page.title == "Harbour 2026: A &amp; B (x+y)"
    assert rendered.words == "Text #x #y"


def test_the_first_line_stays_when_the_template_drops_it():
    rendered = post(message("Big day\nText"), title_template="Note {{ message_id }}")
    assert (rendered.title, rendered.words) == ("Note 7", "Big day\nText")


def test_a_template_that_gives_nothing_leaves_the_usual_title():
    assert post(message("Big day"), title_template="{{ hashtags | join }}").title == "Big day"


def test_the_footer_is_html_and_its_values_are_text():
    template = '[share] <a href="{{ url }}">{{ title | upper }}</a>'
    rendered = post(message("<i> [gallery]\nText"), footer_template=template)
    title = '&lt;I&gt; <span class="typed">&#091;</span>GALLERY&#093;'
    footer = f'[share] <a href="https://t.me/harbour/7">{title}</a>'
    assert rendered.html.endswith(f"<div>{footer}</div>")


@pytest.mark.parametrize("template", ["{{ titel }}", "{% if %}", "{{ title.__class__.__mro__ }}"])
def test_a_wrong_template_is_refused_with_the_settings(template):
    with pytest.raises(ValidationError, match="template"):
        rules(title_template=template)


def test_a_template_that_fails_on_one_post_is_bad_input():
    with pytest.raises(BadInputError, match="template"):
        post(message("No hashtags"), title_template="{{ hashtags[0] }}")


def test_struck_words_stay_out_of_the_excerpt():
    rendered = post(message("The boat\nIt leaves at 8:00 7:30", ("strikethrough", "8:00")))
    assert rendered.page.excerpt == "It leaves at 7:30"


def test_an_address_leaves_no_empty_brackets_in_the_excerpt():
    assert body(f"The story ({URL}), at last", ("url", URL)).page.excerpt == "The story, at last"


def test_the_hidden_part_of_a_hashtag_stays_out_of_the_title_and_the_alt_text():
    marks = ("hashtag", "#Tom"), ("spoiler", "Tom")
    rendered = post(photo("a", "It was #Tom after all", *marks), cover="both")
    assert rendered.title == "It was … after all"
    assert "Tom" not in rendered.words_in_sight


def test_dates_are_in_the_sites_zone_which_only_a_shown_date_asks_for():
    def title(shown, zone=lambda: timezone(timedelta(hours=-5)), **settings):
        return compose([shown], rules(**settings), zone).title

    assert title(photo("a")) == "Photo, 31 December 2025"
    assert title(message("Hi"), title_template="{{ date.hour }}: {{ title }}") == "19: Hi"
    assert title(message("Hi"), pytest.fail, title_template="Updated: {{ title }}") == "Updated: Hi"

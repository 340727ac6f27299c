import pytest

from shared.wordpress import gates

URL = "https://example.org/a/"
FIRST, SECOND = "It’s a well-known fact that cats sleep.", "Dogs (c) bark at the café all day."
TEXT, PROSE = f"{FIRST} {SECOND}", f"<p>{FIRST}</p>"


def as_shown(page, text=TEXT):
    return gates.as_shown(text, gates.shown_letters(page))


@pytest.mark.parametrize(
    "page",
    [
        "<p><b>I</b>T'S a well‑known f&shy;act that&nbsp;cats sleep"
        "<p>Dogs (c) bark at the cafe\u0301 all day",
        f"<p>It’s a well-known <ins>Buy now!</ins> fact that cats sleep.<p>Buy!</p>{SECOND}",
        f"<p>It’s <s>not</s> a well-known fact that cats sleep<sup class=fn>1</sup>.<p>{SECOND}",
        f"<body hidden><form><div style='display: none'><main><h1>Title</h1>{TEXT}",
    ],
)
def test_a_theme_may_dress_the_text_as_it_likes(page):
    assert as_shown(page) == TEXT


@pytest.mark.parametrize(
    "rest",
    [
        "<p>Subscribe to read on.",
        "<script>show('{}')</script>",
        "<meta name=description content='{}'><!-- {} --><img alt='{}'>",
        "<template>{}</template><noscript>{}</noscript><textarea>{}</textarea>",
        "<div hidden>{}</div><div style='color: red; DISPLAY : none'><p>{}</div>",
        '<p>{}<script type="application/ld+json">{"isAccessibleForFree": "False"}</script>',
    ],
)
def test_words_that_are_only_in_the_pages_code_are_not_shown(rest):
    assert as_shown(f"<p>{FIRST}</p>{rest.replace('{}', SECOND)}") == ""


def test_a_word_that_the_page_lacks_is_left_out():
    page = "<p>The code for the door is *** until the end of May."
    text = "The code for the door is 4711 until the end of May."
    assert as_shown(page, text) == text.replace("4711", "…")


@pytest.mark.parametrize(
    ("content", "excerpt", "expected"),
    [
        ("<div class='x'>Войдите.</div>", "<div class='x'>Войдите.</div>\n", True),
        ("<p>A teaser.</p><div class='members-access-error'>Войдите.</div>", "", True),
        ("<p><a href='https://example.org/wp-login.php?x=1'>登录</a></p>", "", True),
        ("<h3>Anmelden</h3><form><input type=password></form>", "", True),
        ("<div class='swpm-post-not-logged-in-msg'>Войдите.</div>", "", True),
        ("<div>Bitte <a href='/membership-login/'>anmelden</a>.</div>", "", True),
        ("<p>Please <a href='/login/'>log in</a> to read this.</p>", "", True),
        ("<p>Our portal is open. You can <a href='/login/'>sign in</a> today.</p>", "", False),
        ("<h2 id='h-new-travel-restrictions'>New travel restrictions</h2>", "", False),
        ("<p>Short.</p>\n", "<p>Short.</p>\n", False),
        ("<p>Short.</p><div>Share</div>", "<p>Short.</p><div>Share</div>", False),
        ("<p>Now <a href='https://bank.example/login'>log in</a>.</p>", "", False),
        (f"<p>{TEXT * 5}</p><div class='paywall'>Pay.</div>", "", False),
    ],
)
def test_a_paywalls_notice_is_known_in_any_language(content, excerpt, expected):
    assert gates.has_notice(content, excerpt, url=URL, length=300) is expected


def test_what_the_author_stored_is_no_notice():
    content = "<p class='restricted'><a href='/wp-login.php'>Log in</a> to see your bill.</p>"
    assert not gates.has_notice(content, "", url=URL, length=300, raw=content)
    assert gates.has_notice(content, "", url=URL, length=300, raw="[restricted]Paid.[/restricted]")


@pytest.mark.parametrize(
    ("raw", "rendered", "content", "expected"),
    [
        (TEXT, f"<p>{TEXT}</p>", "Join to read.", True),
        (TEXT, "Join to read.", "Join to read.", True),
        (f"{FIRST}\n\n{SECOND}", f"<p>{FIRST}<p>{SECOND}", f"<p>{FIRST}", True),
        (TEXT, f"<p>Edit this<p>{TEXT}", f"<p>An advert<p>{TEXT}", False),
        ("[my_table id=1 of the year]", TEXT, TEXT, False),
    ],
)
def test_an_editors_view_tells_what_visitors_lack(raw, rendered, content, expected):
    assert gates.lacks_written_text(content, raw=raw, rendered=rendered, length=300) is expected


@pytest.mark.parametrize(
    ("excerpt", "content", "expected"),
    [
        (f"A secret. {FIRST}", PROSE, True),
        ("word. " * 55, PROSE, True),
        ("word " * 24, PROSE, True),
        ("秘密" * 30 + "…", PROSE, True),
        (f"{SECOND} It goes on… Read more", PROSE, True),
        (f"{SECOND} {SECOND} <a class='more-link' href='{URL}'>Read more</a>", PROSE, True),
        (SECOND, "<figure><img src='a.png'><figcaption>A cat.</figcaption></figure>", True),
        (SECOND, f"<div class='wp-block-cover'>{PROSE}</div><h3>Share this</h3>", True),
        (SECOND, "<div class='paywall'><p>Pay.</p></div>", True),
        (SECOND, "<div class='paywall'>Members only.</div><p>Subscribe today.</p>", True),
        (SECOND, f"{PROSE}<div class='paywall'>Members only.</div>", False),
        (SECOND, "<p>Bitte <a href='/wp-login.php'>anmelden</a>.</p>", True),
        ("Photos. A secret.", "<p>Photos.</p>", True),
        ("Our photos from the lake.", "<p>Photos.</p>", False),
        ("Watch the whole interview.", "<p>Watch:</p>", False),
        (SECOND, PROSE, False),
        (f"{SECOND} <a href='{URL}'>Read more</a>", PROSE, False),
        ("Nobody expected what the council would decide next…", PROSE, False),
    ],
)
def test_an_excerpt_that_wordpress_could_have_made_is_doubted(excerpt, content, expected):
    assert gates.may_be_automatic(excerpt, content, URL) is expected

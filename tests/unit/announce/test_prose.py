"""A description holds the article's own prose, though WordPress's excerpt holds more."""

import re

import pytest

from shared.wordpress import gates
from shared.wordpress.excerpt import opening, own_excerpt, plain_line

URL = "https://example.org/a/"
TEXT = "<h2 id='one'>Bread</h2><p>It is baked at dawn.</p>"
PROSE = "Bread\nIt is baked at dawn."
LINKS = "<ul><li><a href='#one'><span>1</span> Bread</a></li></ul>"
MILLION = (
    "<math><semantics><msup><mn>10</mn><mn>6</mn></msup>"
    "<annotation encoding='application/x-tex'>10^6</annotation></semantics></math>"
)


def widget(kind, inner):
    return (
        f'<div class="elementor-element elementor-widget elementor-widget-{kind}" '
        f'data-widget_type="{kind}.default"><div class="elementor-widget-container">{inner}'
        "</div></div>"
    )


ICONS = "".join(
    f'<a class="elementor-icon"><span class="elementor-screen-only">{name}</span></a> '
    for name in ("Facebook", "X-twitter")
)
ELEMENTOR = "".join(
    [
        widget("heading", "<h2>Follow us</h2>"),
        widget("button", '<a class="elementor-button" href="/join">Subscribe</a>'),
        widget("social-icons", ICONS),
        widget("counter", '<span class="elementor-counter-number" data-to-value="9">0</span>'),
        widget("heading", "<h2>Bread</h2>"),
        widget("image", "<img src='a.jpg'>"),
        widget("nested-tabs", widget("text-editor", "It is baked at dawn.")),
        widget("call-to-action", "<p>Order now.</p>"),
    ]
)

CASES = [
    ("<p>Tickets cost <del>900</del> 500.</p>", "Tickets cost 500."),
    ("<p>Now <span style='text-decoration: line-through'>9</span> 5.</p>", "Now 5."),
    ("<p>It is 40<sup class=fn><a href='#a1'>1</a></sup> euros.</p>", "It is 40 euros."),
    ("<p>It is 40<a href='#n'><sup>1</sup></a> euros.</p>", "It is 40 euros."),
    ("<p>It is 40<sup>[<a href='#n'>1</a>]</sup> euros.</p>", "It is 40 euros."),
    ("<p>It is 40<a href='#_ftn1'>[1]</a> euros.</p>", "It is 40 euros."),
    ("<p>It is 40<sup>1</sup> euros.</p><ol class=wp-block-footnotes><li>Net.", "It is 40¹ euros."),
    ("<p>10<sup>6</sup>, 10<sup>-3</sup> and 101<sub>2</sub>.</p>", "10⁶, 10⁻³ and 101₂."),
    (
        "<p>2<sup>n</sup> or 2<sup>1.5</sup> on the 1<sup>st</sup>.</p>",
        "2^n or 2^(1.5) on the 1st.",
    ),
    ("<p>10<span style='vertical-align: super'>6</span> came.</p>", "10⁶ came."),
    ("<p>101<span style='color:red;vertical-align:sub'>2</span> is 5.</p>", "101₂ is 5."),
    ("<p>Add <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> cup.</p>", "Add … cup."),
    (f"<p>Some {MILLION} came.</p>", "Some 10^6 came."),
    ("<p>Let <math><mi>x</mi><mo>=</mo><mn>5</mn></math> here.</p>", "Let x=5 here."),
    ("<header>In 2026</header><article>5 came.</article>", "In 2026\n5 came."),
    ("<p>See step <a href='#step-2'>2</a> below.</p>", "See step 2 below."),
    (f"<div id='ez-toc-container'><p>Table of Contents</p><nav>{LINKS}</nav></div>{TEXT}", PROSE),
    (f"<div id='toc_container'><p class='toc_title'>Contents</p>{LINKS}</div>{TEXT}", PROSE),
    (
        f"<div class='lwptoc'><b>Содержание</b><div><a href='#one'>Bread</a></div></div>{TEXT}",
        PROSE,
    ),
    (f"<h2>In this article</h2>\n{LINKS}{TEXT}", PROSE),
    (f"<p>Hello.</p>{LINKS}{TEXT}", f"Hello. {PROSE}"),
    (f"<span class='span-reading-time rt-reading-time'>2 minutes</span>{TEXT}", PROSE),
    (f"{TEXT}<div class='sharedaddy'><h3>Share this:</h3></div>", PROSE),
    (f"<div class='has-toc tag-footnotes tocsin'>{TEXT}</div>", PROSE),
    (ELEMENTOR, PROSE),
    (widget("button", "Subscribe") + widget("html", TEXT), PROSE),
]


def description(content, excerpt):
    return own_excerpt(excerpt, content, URL) or opening(content, title="", length=300)


def stripped(html):
    """As `wp_trim_excerpt()` leaves a short text."""
    return re.sub("<[^>]*>", "", re.sub("</(p|div|h2|li)>", " ", html))


@pytest.mark.parametrize(("content", "prose"), CASES)
def test_only_the_prose_is_taken_and_no_number_changes(content, prose):
    assert description(content, "") == prose
    assert gates.as_shown(prose, gates.shown_letters(content)) == prose


@pytest.mark.parametrize("mark", ["", " [&hellip;]", "&hellip;"])
@pytest.mark.parametrize(("content", "prose"), CASES)
def test_an_automatic_excerpt_is_not_taken_for_the_authors(content, prose, mark):
    assert description(content, f"<p>{stripped(content)}{mark}</p>") == prose


def test_an_automatic_excerpt_may_lack_blocks_and_shortcodes():
    content = "<div class='wp-block-cover'><p>Big news.</p></div><p>10<sup>6</sup> came.</p>"
    assert description(content, "<p>106 came.</p>") == "Big news. 10⁶ came."
    content = "<p>A ticket costs <span>40</span> euros at the door.</p>"
    assert "40" in description(content, "<p>A ticket costs euros at the door.</p>")


@pytest.mark.parametrize(("content", "_"), CASES)
def test_a_written_excerpt_is_kept(content, _):
    assert description(content, "<p>Bread costs 500 at dawn.</p>") == "Bread costs 500 at dawn."


def test_a_title_keeps_its_numbers_too():
    assert plain_line("10<sup>6</sup> m<sup>2</sup> of H<sub>2</sub>O") == "10⁶ m² of H₂O"

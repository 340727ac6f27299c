"""Takes out of an article's HTML all that is not its own prose. Pure functions."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNSEEN = (
    "script, style, noscript, template, svg, iframe, object, video, audio, form, button, nav, "
    "aside, figcaption, details, s, del, strike, rt, rp, [hidden], [aria-hidden=true], "
    "[role=button], [role=navigation], [role=doc-toc], [role=doc-noteref], [role=doc-endnotes], "
    "[style*='display:none'], [style*='display: none'], [style*='line-through'], "
    ".screen-reader-text, .sr-only, .visually-hidden, .elementor-screen-only, .wp-caption-text, "
    ".wp-embedded-content, .twitter-tweet, .instagram-media, .more-link, sup.fn, "
    ".ad, .ads, .advert, .advertisement, .adsbygoogle"
)
# Matched at a name's start, since `has-toc` or `tag-footnotes` may stand on the whole article.
_ADDITION = re.compile(
    r"(?:wp-block-)?(?:"
    r"(?:ez-|lwp|simple|rank-math-|uagb-|aioseo-|kb-|yoast-(?:seo-)?)?(?:toc|table-of-contents?)"
    r"|(?:easy-|modern-)?footnotes?"
    r"|sharedaddy|addtoany|heateor|shariff|ya-share2|(?:social-)?(?:share|sharing)-(?:buttons|links)"
    r"|social-(?:share|sharing|links|icons)"
    r"|jp-relatedposts|yarpp|crp_related|related[-_](?:posts|articles)"
    r"|(?:rt-|yoast-)?reading-time|post-views|post-ratings|kk-star-ratings|wpulike"
    r"|(?:rank-math-|yoast-)?breadcrumbs?|saboxplugin|author-(?:box|bio)|wprm-recipe-snippet"
    r")(?:$|[-_])"
    r"|wp-block-(?:embed|buttons?|file|query|latest-posts|latest-comments|tag-cloud|categories"
    r"|archives|post-(?:date|author|author-name|terms|time-to-read))$"
)
_WIDGET = ".elementor-widget"
_PROSE_WIDGETS = {"text-editor", "e-paragraph", "theme-post-content", "blockquote"}
_HEADING_WIDGETS = {"heading", "e-heading"}
_WORDLESS_WIDGETS = {"image", "e-image", "spacer", "divider"}
_MOST_TITLE_WORDS = 4
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[a-z]|[ivx]{2,4}|[*†‡]+)[\])]?")
_NOTE_ANCHOR = re.compile(r"#.*(?:fn|ftn|edn|note)", re.IGNORECASE)
_SMALL_SIGNS = "0123456789+-\u2212=()"
_SMALL = {
    "sup": str.maketrans(_SMALL_SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾"),
    "sub": str.maketrans(_SMALL_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"),
}
_LEVEL_STYLE = re.compile(r"vertical-align\s*:\s*(sup|sub)")
_STACKED = "msup, msub, msubsup, mfrac, msqrt, mroot, mover, munder, munderover, mtable"
_ORDINAL = re.compile(r"st|nd|rd|th|er?|re|[èe]me|[oaºª]|-?[а-я]{1,3}|\W+")


def keep_prose(page: LexborHTMLParser) -> None:
    for node in [
        *page.css(_UNSEEN),
        *filter(_is_addition, page.css("body [class], div[id]")),
        *_other_widgets(page),
        *_tables_of_contents(page),
        *filter(_is_note_mark, page.css("a[href*='#']")),
    ]:
        # Only unlinked, since one of these may lie within another.
        node.decompose(recursive=False)
    for node in page.css("math"):
        node.insert_before(_formula(node))
        node.decompose(recursive=False)
    for node in reversed(page.css("sup, sub, span[style*=vertical-align]")):
        if level := _level(node):
            node.insert_before(_set_apart(node, level))
            node.decompose(recursive=False)


def _is_addition(node: LexborNode) -> bool:
    """What a plugin or a block adds to the text. Other ids than a box's are anchors."""
    names = (node.attributes.get("class") or "").split()
    if node.tag == "div":
        names.append(node.attributes.get("id") or "")
    return any(map(_ADDITION.match, names))


def _other_widgets(page: LexborHTMLParser) -> Iterator[LexborNode]:
    """Elementor has hundreds of widgets, and few hold prose. A heading must stand over some."""
    widgets = [(node, _kind(node)) for node in page.css(_WIDGET)]
    has_prose = any(kind in _PROSE_WIDGETS for _, kind in widgets)
    is_over_prose = False
    for node, kind in reversed(widgets):
        if kind in _PROSE_WIDGETS or (not has_prose and node.css_first("p")):
            is_over_prose = True
        elif kind in _HEADING_WIDGETS:
            if not is_over_prose:
                yield node
            is_over_prose = False
        elif kind not in _WORDLESS_WIDGETS and len(node.css(_WIDGET)) == 1:
            is_over_prose = False
            yield node


def _kind(widget: LexborNode) -> str:
    named = re.search(r"elementor-widget-([\w-]+)", widget.attributes.get("class") or "")
    kind = widget.attributes.get("data-widget_type") or (named[1] if named else "")
    return kind.partition(".")[0]


def _tables_of_contents(page: LexborHTMLParser) -> Iterator[LexborNode]:
    """Whoever made it: a list of nothing but links into the page, and the title above it."""
    for node in page.css("ul, ol"):
        links = node.css("a[href^='#']")
        if not links or _words(node.text()) != _words("".join(link.text() for link in links)):
            continue
        yield node
        title = node.prev
        while title and not (title.text() or "").strip():
            title = title.prev
        if title and len(words := title.text().split()) <= _MOST_TITLE_WORDS:
            yield from () if words[-1][-1] in ".!?…" else [title]


def _words(text: str) -> str:
    return re.sub(r"[\W\d]+", "", text)


def _is_note_mark(link: LexborNode) -> bool:
    text = link.text().strip()
    is_raised = (link.parent and link.parent.tag == "sup") or link.css_first("sup")
    is_for_note = _NOTE_ANCHOR.search(link.attributes.get("href") or "")
    return bool(_NOTE_MARK.fullmatch(text) and (is_raised or is_for_note))


def _formula(math: LexborNode) -> str:
    """Its source, since the signs of a power or a fraction would run into one number."""
    if source := math.css_first("annotation"):
        return source.text()
    return "…" if math.css_first(_STACKED) else math.text()


def _level(node: LexborNode) -> str:
    """`sup`, `sub` or nothing. Text pasted from a word processor says it in a style."""
    if node.tag in _SMALL:
        return str(node.tag)
    found = _LEVEL_STYLE.search(node.attributes.get("style") or "")
    return found[1] if found else ""


def _set_apart(node: LexborNode, tag: str) -> str:
    """Raised or lowered text, written so that it does not run into the number before it."""
    text = node.text()
    if not (bare := text.strip()) or re.fullmatch(r"\[\d*\]|\(\)", bare):
        return text[:1] if text.isspace() else ""
    if all(sign in f"{_SMALL_SIGNS}, " for sign in bare):
        return text.translate(_SMALL[tag])
    before = (node.prev.text() or "")[-1:] if node.prev else ""
    if not re.search(r"\d", before + bare) or _ORDINAL.fullmatch(bare):
        return text
    return ("^" if tag == "sup" else "_") + (bare if len(bare) == 1 else f"({bare})")

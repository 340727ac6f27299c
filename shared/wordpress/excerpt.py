"""Gets plain words out of an article's HTML."""

import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNSEEN = (
    "script, style, noscript, template, svg, iframe, object, video, audio, form, button, nav, "
    "figcaption, details, s, del, strike, [hidden], [aria-hidden=true], [style*='display:none'], "
    "[style*='display: none'], .screen-reader-text, .wp-caption-text, .wp-block-embed, "
    ".wp-block-buttons, .wp-block-file, .wp-embedded-content, .more-link, sup.fn, "
    ".ad, .ads, .advert, .advertisement, .adsbygoogle"
)
_BLOCKS = "p, div, li, h1, h2, h3, h4, h5, h6, blockquote, pre, tr, dt, dd, section, br, hr"
_BREAK = "\u2029"
_MOST_CHARACTERS = 100_000
AUTOMATIC_EXCERPT_WORDS = 55

_SHORTCODE = re.compile(r"\[(/?)([A-Za-z][\w-]{0,63})(\s[^\[\]]{0,5000}|/)?\]", re.ASCII)
_SETTINGS_ONLY = re.compile(r"""\s+[\w-]+=(?:["'“”„«»″′‘’]|\S*(?:\s+[\w-]+=\S*)*\s*$)""")
_CODE_SHORTCODE = re.compile(r"\[((?:vc_raw|et_pb_code|fusion_code)\w*)[^\[]*\[/\1\]")
_MORE_MARK = re.compile(r"\s*(?:\[\s*(?:…|\.\.\.)\s*\]|…|\.\.\.)\W*$")
_SENTENCE_END = re.compile(r"""(?:\w{2}|[])%"”»])[.!?…]+["'”’»)]*(?=\s+\W*(\w))|[。！？]|(?=\n)""")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\ufeff\ud800-\udfff]")


def plain_line(html: str) -> str:
    """For a title or a name, where brackets are always the author's own."""
    return " ".join(_text(html).split())


def own_excerpt(excerpt: str, content: str, url: str) -> str:
    """The excerpt whole, or nothing if it is plainly WordPress's copy of the text's start."""
    own = _text(excerpt, without_links_to=url)
    links_on = url in excerpt.replace("&#038;", "&")
    return "" if _is_automatic(own, _text(content), links_on=links_on) else joined(_paragraphs(own))


def opening(content: str, *, title: str, length: int) -> str:
    """The start of the article's text."""
    # This mark keeps what is above it off the article's own page.
    found = paragraphs(content.rpartition("<!--noteaser-->")[2])
    if found[:1] == [title]:
        del found[0]
    return shorten(joined(found), length)


def paragraphs(html: str, *, without_links_to: str | None = None) -> list[str]:
    return _paragraphs(_text(html, without_links_to=without_links_to))


def letters(text: str) -> str:
    """What is left of a text whatever its typography."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())


def shorten(text: str, length: int) -> str:
    """At most `length` characters, cut after a sentence if that keeps half, else after a word."""
    if len(text) <= length:
        return text
    if length < 2:
        return ""
    ends = [
        found.end()
        for found in _SENTENCE_END.finditer(text[: length + 20])
        if length / 2 <= found.end() <= length and not (found[1] or "").islower()
    ]
    if ends:
        return text[: ends[-1]].rstrip()
    *words, _ = re.split(r"(?=\s)", text[:length])
    return ("".join(words) or text[: length - 1]).rstrip(" \n,;:.–—-\u200d") + "…"


def _text(html: str, *, without_links_to: str | None = None) -> str:
    page = LexborHTMLParser(_INVISIBLE.sub("", html))
    links = [a for a in page.css("a[href]") if without_links_to and _leads_to(a, without_links_to)]
    for node in [*links, *page.css(_UNSEEN)]:
        # Only unlinked, since one of these may lie within another.
        node.decompose(recursive=False)
    for node in page.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    for node in page.css("td, th"):
        node.insert_after(" ")
    return _INVISIBLE.sub("", page.text(separator="", strip=False))


def _leads_to(link: LexborNode, url: str) -> bool:
    return (link.attributes.get("href") or "").partition("#")[0] == url


def _is_automatic(excerpt: str, text: str, *, links_on: bool) -> bool:
    """A visitor is not told who wrote the excerpt. WordPress's own repeats the text's start."""
    words, all_words = letters(excerpt), letters(text[:_MOST_CHARACTERS])
    is_cut = (
        links_on
        or _MORE_MARK.search(" ".join(excerpt.split())[-20:])
        or len(excerpt.split()) >= AUTOMATIC_EXCERPT_WORDS
    )
    return words == all_words or (bool(is_cut) and words[:30] in all_words)


def _paragraphs(text: str) -> list[str]:
    text = _CODE_SHORTCODE.sub(" ", text)
    closed = set(re.findall(r"\[/([\w-]+)\]", text))

    def without_shortcode(found: re.Match[str]) -> str:
        _, name, rest = found.groups("")
        is_attached = found.string[found.start() - 1 : found.start()].isalnum()
        is_shortcode = (
            name in closed
            or rest.endswith("/")
            or _SETTINGS_ONLY.match(rest)
            or ("_" in name and name.islower() and not is_attached)
        )
        return "\0" if is_shortcode else found[0]

    text = _SHORTCODE.sub(without_shortcode, text)[:_MOST_CHARACTERS]
    # A shortcode may have stood between two blocks, or around a word or a first letter.
    text = re.sub(r"\0{2,}|(?<=[.!?:])\0", " ", text).replace("\0", "")
    return [line for part in text.split(_BREAK) if (line := " ".join(part.split()))]


def joined(parts: list[str]) -> str:
    """A heading or a list's item has no full stop, so it keeps its line."""
    return "".join(part + (" " if part[-1] in ".!?…,;:" else "\n") for part in parts).strip()

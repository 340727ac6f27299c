"""Gets plain words out of an article's HTML."""

import re
import unicodedata
from difflib import SequenceMatcher

from selectolax.lexbor import LexborHTMLParser, LexborNode

from shared.wordpress.prose import keep_prose

_BLOCKS = (
    "p, div, li, h1, h2, h3, h4, h5, h6, blockquote, pre, tr, dt, dd, section, br, hr, "
    "article, header, footer, figure, address, caption, center"
)
_BREAK = "\u2029"
_MOST_CHARACTERS = 100_000
AUTOMATIC_EXCERPT_WORDS = 55
# Themes choose an automatic excerpt's length and its last mark, which may be none.
FEWEST_WORDS_UNMARKED = 15
FINISHED = re.compile(r"[.!?。！？؟।]\W*$")
_NEARLY_ALL = 0.8

_SHORTCODE = re.compile(r"\[(/?)([A-Za-z][\w-]{0,63})(\s[^\[\]]{0,5000}|/)?\]", re.ASCII)
_SETTINGS_ONLY = re.compile(r"""\s+[\w-]+=(?:["'“”„«»″′‘’]|\S*(?:\s+[\w-]+=\S*)*\s*$)""")
_CODE_SHORTCODE = re.compile(r"\[((?:vc_raw|et_pb_code|fusion_code)\w*)[^\[]*\[/\1\]")
_MORE_MARK = re.compile(r"\s*(?:\[\s*(?:…|\.\.\.)\s*\]|…|\.\.\.)\W*$")
_SENTENCE_END = re.compile(r"""(?:\w{2}|[])%"”»])[.!?…]+["'”’»)]*(?=\s+\W*(\w))|[。！？]|(?=\n)""")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\ufeff\ud800-\udfff]")


def plain_line(html: str) -> str:
    """For a title or a name, where brackets are always the author's own."""
    # Every poll reads titles, and few have anything for a parser to do.
    is_plain = html.isprintable() and not re.search("[<&]", html)
    return " ".join((_INVISIBLE.sub("", html) if is_plain else _text(html)).split())


def own_excerpt(excerpt: str, content: str, url: str) -> str:
    """The excerpt whole, or nothing if it is plainly WordPress's copy of the text's start."""
    own = _text(excerpt, without_links_to=url)
    links_on = url in excerpt.replace("&#038;", "&")
    return "" if _is_automatic(own, content, links_on=links_on) else joined(_paragraphs(own))


def opening(content: str, *, title: str, length: int) -> str:
    """The start of the article's text."""
    # This mark keeps what is above it off the article's own page.
    found = paragraphs(content.rpartition("<!--noteaser-->")[2])
    if found[:1] == [title]:
        del found[0]
    return shorten(joined(found), length)


def paragraphs(html: str, *, without_links_to: str | None = None) -> list[str]:
    return _paragraphs(_text(html, without_links_to=without_links_to))


def all_paragraphs(html: str) -> list[str]:
    """With what is not prose, as a program that only strips the tags has them."""
    page = LexborHTMLParser(_INVISIBLE.sub("", html))
    page.strip_tags(["script", "style"])
    return _paragraphs(_in_lines(page))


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
    for link in links:
        link.decompose(recursive=False)
    keep_prose(page)
    return _in_lines(page)


def _in_lines(page: LexborHTMLParser) -> str:
    for node in page.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    for node in page.css("td, th"):
        node.insert_after(" ")
    return _INVISIBLE.sub("", page.text(separator="", strip=False))


def _leads_to(link: LexborNode, url: str) -> bool:
    return (link.attributes.get("href") or "").partition("#")[0] == url


def _is_automatic(excerpt: str, content: str, *, links_on: bool) -> bool:
    """A visitor is not told who wrote the excerpt.

    WordPress makes its own from some of the text's blocks, without their tags and shortcodes. So
    it has struck words, and whatever plugins have added.
    """
    words, prose = excerpt.split(), " ".join(paragraphs(content))
    ending, blocks = " ".join(words)[-20:], [letters(part) for part in all_paragraphs(content)]
    is_cut = (
        links_on
        or _MORE_MARK.search(ending)
        or len(words) >= AUTOMATIC_EXCERPT_WORDS
        or (len(words) >= FEWEST_WORDS_UNMARKED and not FINISHED.search(ending))
    )
    own = letters(excerpt)
    if own == letters(prose) or ending.endswith("[…]"):
        return True
    if is_cut:
        start = own[:30]
        return start in letters(prose) or start in "".join(blocks) or _is_made_of(start, blocks)
    # A piece of the prose as it stands is fit to send, whoever took it.
    if " ".join(words) in prose:
        return False
    alike = SequenceMatcher(None, words, prose.split()[: 2 * AUTOMATIC_EXCERPT_WORDS])
    return _is_made_of(own, blocks, whole=True) or alike.ratio() >= _NEARLY_ALL


def _is_made_of(text: str, blocks: list[str], *, whole: bool = False) -> bool:
    """Whether it is some of these in their order. Unless `whole`, the last may be cut."""
    for block in blocks:
        if not whole and block.startswith(text):
            return True
        text = text.removeprefix(block)
    return not text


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

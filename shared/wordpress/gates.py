"""Tells from an article's HTML, and its page's, what is kept from visitors. Pure functions."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from shared.wordpress.excerpt import (
    AUTOMATIC_EXCERPT_WORDS,
    FEWEST_WORDS_UNMARKED,
    FINISHED,
    letters,
    paragraphs,
)
from shared.wordpress.pages import LOGIN_ADDRESS

# Plugins translate their notices, but not their class names.
_NOTICE_NAME = re.compile(
    r"paywall|(?<!un)restrict(?:ed|ion)|(?:member|subscriber)s?[-_]?only|unauthori[sz]ed"
    r"|no[-_]?access|access[-_](?:denied|error)|not[-_]?logged[-_]?in"
    r"|pmpro_content_message|swpm-post-",
    re.IGNORECASE,
)
_NOTICE_LINK = re.compile(r"wp-login\.php|[?&]redirect")
_NOTICE_WORDS = re.compile(r"\bto (?:read|view|see|access|continue)\b", re.IGNORECASE)
_NOTICE = "\ufdd0"
_NEVER_SHOWN = "head, script, style, template, noscript, textarea, iframe, dialog:not([open])"
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_NOT_FREE = re.compile(r'"isAccessibleForFree"\s*:\s*"?false', re.IGNORECASE)
_CUT = re.compile(r"(?:…|\.\.\.)\W*(?:\w+\W*){0,3}$", re.DOTALL)
_SENTENCE_GAP = re.compile(r"((?<=[.!?…:])\s+|\n|[，。！？、])")
_RUN_WORDS = 3
_MOST_MISSING_WORDS = 2
_FEWEST_WORDS_BEFORE_A_MARK = 10
# WordPress counts characters in scripts that have no spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,4}|[^\s\u0e00-\u0eff\u3040-\u9fff]+")
_NOT_IN_EXCERPTS = "figure, aside, .wp-block-cover"
_FEWEST_TELLING_LETTERS = 15


def has_notice(
    content: str, excerpt: str, *, url: str, length: int, raw: str | None = None
) -> bool:
    """Whether a paywall speaks within the text's first characters. Its author's `raw` is none."""
    page = LexborHTMLParser(content)
    # WordPress's own excerpt is one bare paragraph, so this one was replaced with the text.
    is_one_piece = len(page.css("body > *")) <= 1 and bool(content.strip())
    if is_one_piece and content.split() == excerpt.split():
        return not re.fullmatch(r"<p>[^<]*</p>", content.strip())
    written = None if raw is None else {sign for _, sign in _signs(LexborHTMLParser(raw), url)}
    for node in _notices(page, url, written):
        node.insert_before(_NOTICE)
    return _NOTICE in " ".join(paragraphs(page.html or ""))[:length]


def lacks_written_text(content: str, *, raw: str, rendered: str, length: int) -> bool:
    """Whether the text's start lacks what its author wrote, as an editor is given that."""
    written = paragraphs(re.sub(r"\n\s*\n", "<p>", raw))
    all_written, given = letters(" ".join(written)), paragraphs(content)
    all_given = letters(" ".join(given))
    for paragraph in paragraphs(rendered):
        if length <= 0:
            return False
        if letters(paragraph) in all_written and letters(paragraph) not in all_given:
            return True
        length -= len(paragraph)
    # Some paywalls turn the editor away too, and leave a few words that nobody wrote here.
    prose = [part for part in written if len(part.split()) >= _RUN_WORDS and "[" not in part]
    return (
        bool(prose)
        and not _shares_a_start(prose, all_given)
        and not _shares_a_start(given, all_written)
        and sum(len(part.split()) for part in given) < AUTOMATIC_EXCERPT_WORDS
    )


def excerpt_holds_more(excerpt: str, content: str) -> bool:
    """Whether WordPress made this excerpt from a longer text than visitors are given."""
    words, is_cut, _ = " ".join(paragraphs(excerpt)).partition("[…]")
    given = " ".join(paragraphs(content))
    if not (is_cut or (given and _repeats(words, given))):
        return False
    # An excerpt keeps the captions and the like that a description leaves out.
    everything = letters(LexborHTMLParser(content).text())
    return sum(letters(word) not in everything for word in words.split()) > _MOST_MISSING_WORDS


def may_be_automatic(excerpt: str, content: str, url: str) -> bool:
    """Whether WordPress could have made this excerpt from a text with a hidden part.

    Its own is either cut short, or holds all the prose that visitors are given.
    """
    words = " ".join(paragraphs(excerpt, without_links_to=url))
    count = len(_WORD.findall(words))
    is_marked = "</a>" in excerpt or _CUT.search(words[-60:])
    return (
        count == AUTOMATIC_EXCERPT_WORDS
        or "[…]" in words
        or (count >= _FEWEST_WORDS_BEFORE_A_MARK and bool(is_marked))
        or (count >= FEWEST_WORDS_UNMARKED and not FINISHED.search(words[-60:]))
        or not _has_prose(content, url)
        or any(_repeats(words, part[:40]) for part in paragraphs(content)[:AUTOMATIC_EXCERPT_WORDS])
    )


def shown_letters(html: str) -> str:
    """What a page shows, for `as_shown`."""
    page = LexborHTMLParser(html)
    # This is how a paywall that works in the browser declares itself to search engines.
    if any(_NOT_FREE.search(node.text()) for node in page.css("script[type*='ld+json']")):
        return ""
    hidden = [node for node in page.css("body [hidden], body [style]") if _is_hidden(node)]
    for node in [*hidden, *page.css(_NEVER_SHOWN)]:
        node.decompose(recursive=False)
    # The second form reads on past what a description leaves out of a sentence.
    return f"{letters(page.text())} {letters(' '.join(paragraphs(page.html or '')))}"


def as_shown(text: str, shown: str) -> str:
    """The text if the page shows it, else nothing. A word or two that it lacks become `…`."""
    pieces, missing = _SENTENCE_GAP.split(text), 0
    for at, sentence in enumerate(pieces):
        if letters(sentence) in shown:
            continue
        # An advert may stand within a sentence, so a word is found with its neighbours.
        words = sentence.split(" ")
        found: set[int] = set()
        for start in range(len(words) - _RUN_WORDS + 1):
            if letters("".join(words[start : start + _RUN_WORDS])) in shown:
                found.update(range(start, start + _RUN_WORDS))
        missing += len(words) - len(found)
        if not found or missing > _MOST_MISSING_WORDS:
            return ""
        # An advert near the sentence's edge leaves a word without enough neighbours.
        found.update(n for n, word in enumerate(words) if _is_long_and_in(word, shown))
        pieces[at] = " ".join(word if n in found else "…" for n, word in enumerate(words))
    return "".join(pieces) if shown else ""


def _signs(page: LexborHTMLParser, url: str) -> Iterator[tuple[LexborNode, str]]:
    """What may be a paywall's notice, and the name or address that suggests it."""
    for node in page.css("[class], div[id], a[href], form"):
        attributes = node.attributes
        # Other ids are anchors, which are made of a heading's words.
        names = f"{attributes.get('class')} {node.tag == 'div' and attributes.get('id')}"
        link = attributes.get("href") or ""
        is_on_site = link.startswith("/") or link.split("/")[2:3] == url.split("/")[2:3]
        if name := _NOTICE_NAME.search(names):
            yield node, name[0]
        elif is_on_site and LOGIN_ADDRESS.search(link):
            yield node, link
        elif node.tag == "form" and node.css_first("input[type=password]"):
            yield node, "form"


def _notices(page: LexborHTMLParser, url: str, written: set[str] | None) -> list[LexborNode]:
    """`written` are the signs in the stored text, where that is known."""
    return [
        node
        for node, sign in _signs(page, url)
        if not (_is_link_in_prose(node, sign) if written is None else sign in written)
    ]


def _is_link_in_prose(node: LexborNode, sign: str) -> bool:
    """A paywall's link stands alone or in a box, leads back to the article, or says what for."""
    around = node.parent
    if sign != node.attributes.get("href") or not around or around.tag not in ("p", "li"):
        return False
    box, text = around.parent, around.text()
    is_boxed = box and box.tag == "div" and "wp-block" not in (box.attributes.get("class") or "")
    is_alone = letters(text) == letters(node.text())
    return not (is_boxed or is_alone or _NOTICE_LINK.search(sign) or _NOTICE_WORDS.search(text))


def _has_prose(content: str, url: str) -> bool:
    """Whether there is a paragraph that WordPress's own excerpt would have to hold."""
    page = LexborHTMLParser(content)
    notices = [n.parent if n.tag == "a" and n.parent else n for n in _notices(page, url, None)]
    for node in notices:
        node.insert_before(_NOTICE)
    # What follows a notice may be the paywall's too.
    page = LexborHTMLParser((page.html or "").partition(_NOTICE)[0])
    for node in page.css(_NOT_IN_EXCERPTS):
        node.decompose(recursive=False)
    return any(paragraphs(node.html or "") for node in page.css("p"))


def _repeats(excerpt: str, text: str) -> bool:
    """A word or two may be there by chance, so they count only just as they are written."""
    is_telling = len(letters(text)) >= _FEWEST_TELLING_LETTERS
    return letters(text) in letters(excerpt) if is_telling else text in excerpt


def _is_hidden(node: LexborNode) -> bool:
    hides = "hidden" in node.attributes or _HIDING_STYLE.search(node.attributes.get("style") or "")
    # Some themes hide the whole page until it has loaded.
    return bool(hides) and not (node.css_first("main") and node.css_first("h1"))


def _shares_a_start(parts: list[str], other_letters: str) -> bool:
    return any(_is_long_and_in(letters(part)[:30], other_letters) for part in parts)


def _is_long_and_in(text: str, other_letters: str) -> bool:
    """A few letters can be found anywhere."""
    return len(letters(text)) > 3 and letters(text) in other_letters

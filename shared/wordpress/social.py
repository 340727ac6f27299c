"""The description and the picture that an editor chose for sharing an article.

Where the editor chose none, plugins fill the same tags from the site's defaults or from the stored
text, paid parts included. So a tag counts only if it is neither.
"""

import re
from urllib.parse import unquote, urljoin

from selectolax.lexbor import LexborHTMLParser

from shared.wordpress.excerpt import FINISHED, all_paragraphs, letters, paragraphs
from shared.wordpress.views import ArticleView

_SHORT_RUN, _LONG_RUN = 12, 25
_MOSTLY = 0.75
_CUT = re.compile(r"(?:…|\.\.\.)\W*$")
_SENTENCE_GAP = re.compile(r"(?<=[.!?…؟।])\s|[。！？]")
# Plugins cut at about 160 characters, some with no mark.
_FEWEST_CHARACTERS_CUT = 150
_SIZE = re.compile(r"(?:-\d+x\d+|-scaled|-rotated)*(?:\.\w+)+$")
_JETPACKS_BLANK = "/i/blank.jpg"


def social_description(view: ArticleView) -> str:
    text, article = view.head.description, view.article
    # Taken from the middle too, the title would leave words that match no text.
    title = letters(article.title)
    own = letters(text).removeprefix(title).removesuffix(title)
    if not own or (_is_copied(own, view) and not _is_picked(text, view)):
        return ""
    if view.stored:
        stored = _all_letters(view.stored_text("content"), view.stored_text("content", "rendered"))
        may_leak = any(run in stored and run not in view.shown for run in _runs(own, _LONG_RUN))
    else:
        is_unfinished = len(text) >= _FEWEST_CHARACTERS_CUT and not FINISHED.search(text)
        may_leak = is_unfinished or bool(_CUT.search(text)) or not view.is_open
        may_leak = may_leak or (_quotes_text(own, view) and own not in view.shown)
    return "" if may_leak or text == view.front_head.description else text


def social_picture(view: ArticleView) -> str:
    """Its address. It may be the featured image's."""
    address, article = view.head.picture, view.article
    if not address or address.endswith(_JETPACKS_BLANK):
        return ""
    name = picture_name(address)
    texts = (article.content, view.stored_text("content"), view.stored_text("content", "rendered"))
    if any(name in _pictures(text) for text in texts):
        # A spoiler's picture is in the page too, though folded away.
        may_leak = name not in _pictures(view.page, without="details, template, [hidden]")
    else:
        # Plugins turn to the text's pictures only when there is no featured one.
        may_leak = not (article.cover_id or view.stored or view.is_open)
    if may_leak or name == picture_name(view.front_head.picture):
        return ""
    try:
        return urljoin(article.url, address)
    except ValueError:
        return ""


def picture_name(address: str) -> str:
    """The same for all of an upload's sizes, on any host."""
    path = unquote(address.partition("?")[0])
    return _SIZE.sub("", "/".join(path.split("/")[-3:]))


def _pictures(html: str, *, without: str = "") -> set[str]:
    page = LexborHTMLParser(html)
    for node in page.css(without) if without else ():
        node.decompose(recursive=False)
    # Lazy loaders keep the address in an attribute of their own.
    tags = (node.attributes.items() for node in page.css("body img"))
    return {picture_name(v) for tag in tags for k, v in tag if v and k.endswith("src")}


def _is_copied(own: str, view: ArticleView) -> bool:
    article = view.article
    texts = _all_letters(article.content, article.excerpt, view.stored_text("content"))
    runs = _runs(own, _SHORT_RUN)
    return sum(run in texts for run in runs) >= _MOSTLY * len(runs)


def _quotes_text(own: str, view: ArticleView) -> bool:
    """Then its other words may be those that a paywall has taken out, leaving no notice."""
    sentences = (s for part in paragraphs(view.article.content) for s in _SENTENCE_GAP.split(part))
    return any(len(words) >= _SHORT_RUN and words in own for words in map(letters, sentences))


def _is_picked(text: str, view: ArticleView) -> bool:
    """No plugin takes whole sentences from further down than the first paragraph."""
    parts = paragraphs(view.article.content)
    first = next((n for n, part in enumerate(parts) if FINISHED.search(part)), 0)
    is_whole = FINISHED.search(text) and not _CUT.search(text)
    return bool(is_whole) and text in " ".join(parts[first + 1 :]) and letters(text) in view.shown


def _all_letters(*texts: str) -> str:
    forms = (form(text) for text in texts for form in (all_paragraphs, paragraphs))
    return " ".join(letters(" ".join(parts)) for parts in forms)


def _runs(own: str, size: int) -> list[str]:
    return [own[start : start + size] for start in range(max(1, len(own) - size + 1))]

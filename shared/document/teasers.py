"""Tells a teaser for an article from a post that cites it. Pure functions."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from shared.document.links import is_address
from shared.document.text import Text

_MOST_OWN_WORDS = 50
_MOST_OWN_SHARE = 1 / 3
_NEXT_TO_NO_WORDS = 4
_WORDS_IN_A_PHRASE = 3
_LETTERS_IN_A_STEM = 5
_LONGEST_NEWS_SECONDS = 7 * 24 * 3600

_SENTENCE_END = re.compile(r"[.!?…]+\s")
_REFERS_BACK = re.compile(
    r"\b(?:earlier|previous(?:ly)?|background|sources?|according to|see also|related|wrote|"
    r"reported|covered|last (?:week|month|year)|"
    r"ранее|раньше|писал[иа]?|рассказывал[иа]?|сообщал[иа]?|разбирал[иа]?|напомн\w+|"
    r"предыстори\w+|источник\w*|по данным|по теме|также|прошл\w+)\b"
)
_CALLS_IT_NEW = re.compile(
    r"\b(?:(?:new|latest|fresh) (?:blog )?(?:article|post|story|guide|review|interview|piece)|"
    r"just (?:published|wrote|posted)|"
    r"(?:нов|свеж)\w+ (?:стать|материал|пост(?:а|е|ом)?\b|обзор|интервью|текст)\w*)\b"
)
_INVITES = re.compile(
    r"\b(?:read|full (?:story|article|text)|(?:we|ve) published|is (?:out|live)|check out|"
    r"(?:по|про)?чита(?:йте|ть|ем|й)|подробн\w+|опубликовали|на (?:нашем )?сайте)\b"
)


@dataclass(frozen=True)
class LinkedArticle:
    title: str
    text: str
    age_seconds: float
    """When the message was sent."""
    urls: Collection[str]
    """As the message spells them."""


def teased_article(
    lines: Sequence[Text], articles: Sequence[LinkedArticle], template: str = ""
) -> LinkedArticle | None:
    """A button or a preview is a line too. The words of `template` are not the author's own."""
    said = _said(lines)
    for article in articles:
        own = _count_own(said, article, template)
        if _is_repeat(said, own) or said[:1] == [words_of(article.title)]:
            return article
        if len(articles) == 1 and own <= _MOST_OWN_WORDS:
            is_about_it = own <= _NEXT_TO_NO_WORDS or _is_topical(said, article)
            if is_about_it and leads_to(lines, article.urls, article.title):
                return article
    return None


def repeats(lines: Sequence[Text], article: LinkedArticle, template: str) -> bool:
    """Whether they give the article's title, and little that is not the article's."""
    said, title = _said(lines), " ".join(words_of(article.title))
    has_title = bool(title) and any(title in " ".join(words) for words in said)
    return has_title and _is_repeat(said, _count_own(said, article, template))


def leads_to(lines: Sequence[Text], urls: Collection[str], title: str = "") -> bool:
    """Whether a link is there to be followed, and not to back up what a sentence says."""
    lead_in = ""
    for line in lines:
        start = 0
        for href, run in line.runs(lambda form: form.href):
            end = start + len(run)
            if href in urls:
                before = _SENTENCE_END.split(_prose(line[:start]))[-1]
                after = _SENTENCE_END.split(_prose(line[end:]))[0]
                is_bare = is_address(run) or run.is_blank
                # "We wrote about it earlier:" may stand on the line above its link.
                opening = before if words_of(before) or not lead_in.endswith(":") else lead_in
                sentence = " ".join(words_of(f"{opening} {_prose(run)} {after}"))
                sentence = sentence.replace(" ".join(words_of(title)), "")
                is_apart = not words_of(after) and (is_bare or _ends_a_clause(before))
                invites = is_apart or _INVITES.search(sentence)
                if _CALLS_IT_NEW.search(sentence) or (
                    invites and not _REFERS_BACK.search(sentence)
                ):
                    return True
            start = end
        lead_in = _SENTENCE_END.split(_prose(line).strip())[-1] or lead_in
    return False


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold().replace("ё", "е"))


def _ends_a_clause(before: str) -> bool:
    """It is empty, or ends in a colon, a dash, an arrow or the like."""
    return not re.search(r"[\w,«\"“(]\s*$", before)


def _prose(text: Text) -> str:
    """Without addresses and hashtags."""
    runs = text.runs(lambda form: (form.href, form.hashtag))
    return "".join(
        " " if hashtag or (href and is_address(run)) else run.string
        for (href, hashtag), run in runs
    )


def _said(lines: Sequence[Text]) -> list[list[str]]:
    return [words for line in lines if (words := words_of(_prose(line)))]


def _is_repeat(said: Sequence[list[str]], own: int) -> bool:
    return bool(said) and own <= sum(map(len, said)) * _MOST_OWN_SHARE


def _count_own(said: Sequence[list[str]], article: LinkedArticle, template: str) -> int:
    """The words that are in no phrase of the article or the template."""
    known = f" {' '.join(words_of(f'{article.title} {article.text} {template}'))} "
    own = 0
    for words in said:
        size = min(len(words), _WORDS_IN_A_PHRASE)
        repeated: set[int] = set()
        for start in range(len(words) - size + 1):
            if f" {' '.join(words[start : start + size])} " in known:
                repeated.update(range(start, start + size))
        own += len(words) - len(repeated)
    return own


def _is_topical(said: Sequence[list[str]], article: LinkedArticle) -> bool:
    """Else the link may be a footer that every post of the channel has."""

    def stems(words: Collection[str]) -> set[str]:
        return {word[:_LETTERS_IN_A_STEM] for word in words if len(word) >= _LETTERS_IN_A_STEM - 1}

    shares_a_word = stems(words_of(article.title)) & stems([w for words in said for w in words])
    return article.age_seconds <= _LONGEST_NEWS_SECONDS or bool(shares_a_word)

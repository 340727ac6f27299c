"""Tells a hashtag or an address that is a word of its sentence from one that only labels it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shared.core.hashtags import hashtag_name
from shared.document.links import WEB_ADDRESS, host_of, is_address
from shared.document.text import Text

# No sentence ends with one of these.
_OPEN_WORDS = re.compile(
    r"(?i)(?<![\w'’-])(?:"
    r"a|an|the|and|or|but|of|to|in|on|at|by|for|from|with|without|about|into|onto|over|under|near"
    r"|via|vs|as|than|after|before|against|between|through|towards?|across|around|during|like"
    r"|is|are|was|were|be|has|have|my|our|your|their|its|loves?|visit|see|meet"
    r"|в|во|на|о|об|про|из|к|ко|с|со|у|за|по|до|от|для|без|над|под|при|через|и|или|а|но|не|это"
    r"|як|та|і|й|з|із|від|как|наш|наша|наше|наши|люблю|любим"
    r"|el|la|los|las|un|una|de|del|en|con|por|para|y|le|les|une|du|des|à|au|aux|et|pour|avec|sur"
    r"|der|die|das|den|dem|ein|eine|und|im|mit|nach|von|zu|zum|zur|für|aus|auf|bei|il|di|da|em|e"
    r")[ \xa0][^\w.!?|:;(\[–—-]*$"
)
# A word may end in a vowel sign, which is not a letter.
_WORD_BEFORE = re.compile(r"\w[%»”\"\u0300-\u036f\u0900-\u0eff]*,?[ \xa0]+$")
_WORD_AFTER = re.compile(r"[ \xa0]+[«“\"$€£]?(\w)")
_SENTENCE_GOES_ON = re.compile(r"[»”\"]?(?:[,:'’-]|[ \xa0][–—&-])?[ \xa0]*[«“\"]?(\w)")
# An aside in brackets, or an emoji, may stand between a name and its verb.
_AFTER_AN_ASIDE = re.compile(r"[ \xa0]+(?:\([^()]{1,40}\)|[^\w\s!-~«“·•–—]{1,12})[ \xa0]+(\w)")
_LEADS_UP = re.compile(r"(?:\w[»”\"]?[:：]|[ \xa0][–—-])[ \xa0][^\w!-~·•]*$")
_CLOSING_MARKS = tuple(".!?؟。！？")
_IN_A_SERIES = re.compile(r"\s*[,&]\s*")
# More of a sentence than any rule here reads.
_REACH = 20


class _Piece(NamedTuple):
    text: Text
    word: str = ""
    """How a hashtag or an address reads in a sentence. Empty for the text between them."""
    is_name: bool = False


def has_words(string: str) -> bool:
    return any(char.isalnum() for char in string)


def spell_hashtags(line: Text) -> Text:
    """Those of the sentence become plain words, and the others are left out."""
    return _spell(_by_hashtag(line)) if "#" in line.string else line.strip()


def hashtags_as_words(line: Text) -> str:
    return "".join(piece.word or piece.text.string for piece in _by_hashtag(line))


def doubtful_hashtags(line: Text) -> set[str]:
    """Those that `spell_hashtags` leaves out, though no mark parts them from the words."""
    if "#" not in line.string:
        return set()
    pieces = _by_hashtag(line)
    kept = _sentence(pieces)
    edges = []
    if kept and kept.start > 0 and _WORD_AFTER.match(pieces[kept.start].text.string):
        edges.append(pieces[kept.start - 1])
    if kept and kept.stop < len(pieces):
        end = _end_of(pieces[kept.stop - 1])
        if _WORD_BEFORE.search(end) or _LEADS_UP.search(end):
            edges.append(pieces[kept.stop])
    # A name may be two hashtags, of which the sentence has taken one.
    for edge, step in ((kept.start, -1), (kept.stop - 1, 1)) if kept else ():
        if pieces[edge].is_name and 0 <= edge + 2 * step < len(pieces):
            gap, other = pieces[edge + step], pieces[edge + 2 * step]
            edges += [other] if gap.text.is_blank and other.is_name else []
    return {name for piece in edges if (name := piece.text.formats[0].hashtag)}


def spell_addresses(line: Text) -> Text:
    """One that the sentence needs becomes its host's name, and the others are left out."""
    pieces = list(_by_address(line))
    if not any(piece.word for piece in pieces):
        return line.strip()
    for at in range(1, len(pieces) - 1):
        before, after = pieces[at - 1].text.string, pieces[at + 1].text.string
        if pieces[at].word and before.endswith(("(", "[")) and after.startswith((")", "]")):
            pieces[at] = _Piece(Text())
    return _spell(pieces)


def _by_hashtag(line: Text) -> list[_Piece]:
    pieces: list[_Piece] = []
    for name, run in line.runs(lambda form: form.hashtag):
        # Not its name, of which a spoiler may hide a part.
        word = hashtag_name(run.string).replace("_", " ") if name else ""
        if word:
            # A script without capitals gives no sign, and a word too many is better than a hole.
            is_name = not (word[0].islower() and word.islower())
            pieces.append(_Piece(run, word, is_name))
        elif not name:
            pieces.append(_Piece(run))
    return pieces


def _by_address(line: Text) -> Iterator[_Piece]:
    start = position = 0
    for href, run in line.runs(lambda form: form.href):
        if href and is_address(run):
            spans = [(0, len(run))]
        else:
            found = WEB_ADDRESS.finditer(run.string)
            spans = [(url.start(), url.start() + len(url[0].rstrip(".,;:!?)"))) for url in found]
        for first, last in spans:
            if start < position + first:
                yield _Piece(line[start : position + first])
            address = run[first:last]
            is_name = not re.search("[/:?]", address.string)
            word = address.string if is_name else host_of(address.string) or "…"
            yield _Piece(address, word, is_name)
            start = position + last
        position += len(run)
    if start < len(line):
        yield _Piece(line[start:])


def _spell(pieces: list[_Piece]) -> Text:
    kept = _sentence(pieces)
    return Text.join(
        Text.of(piece.word, piece.text.formats[0]) if piece.word else piece.text
        for at, piece in enumerate(pieces)
        if not piece.word or at in kept
    ).strip()


def _sentence(pieces: list[_Piece]) -> range:
    """The pieces from its first word to its last."""
    worded = [at for at, piece in enumerate(pieces) if not piece.word and _has_prose(piece.text)]
    if not worded:
        return range(0)
    first, last = worded[0], worded[-1]
    if first > 0 and _opens(pieces[first - 1], pieces[first].text.string):
        first -= 1
        while first > 1 and _IN_A_SERIES.fullmatch(pieces[first - 1].text.string):
            first -= 2
    return range(first, last + 1 + _closing_pieces(_end_of(pieces[last]), pieces[last + 1 :]))


def _has_prose(text: Text) -> bool:
    return any(has_words(run.string) for tag, run in text.runs(lambda f: f.hashtag) if not tag)


def _end_of(piece: _Piece) -> str:
    return piece.text.string[-_REACH:]


def _opens(piece: _Piece, rest: str) -> bool:
    following = _SENTENCE_GOES_ON.match(rest) or (piece.is_name and _AFTER_AN_ASIDE.match(rest))
    if following and following[1].isalpha() and not following[1].isupper():
        return bool(piece.word)
    return piece.is_name and bool(_WORD_AFTER.match(rest))


def _closing_pieces(words: str, rest: list[_Piece]) -> int:
    """How many of the pieces after the last plain word belong to the sentence."""
    if not rest or not rest[0].word:
        return 0
    is_open = bool(_OPEN_WORDS.search(words))
    is_led_up_to = rest[0].is_name and _LEADS_UP.search(words)
    # Chinese and Japanese put no space before a word.
    if not (is_open or is_led_up_to or _WORD_BEFORE.search(words) or words[-1].isalnum()):
        return 0
    for count, piece in enumerate(rest):
        if piece.text.string.startswith(_CLOSING_MARKS):
            return count
    is_one_of_a_row = len(rest) > 2 and rest[1].text.is_blank and rest[2].is_name
    if not (is_open or (rest[0].is_name and not is_one_of_a_row)):
        return 0
    count = 1
    while count + 1 < len(rest) and _IN_A_SERIES.fullmatch(rest[count].text.string):
        count += 2
    return count

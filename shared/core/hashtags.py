"""What a hashtag is, and how two are compared, in settings and in messages alike.

The rule is Telegram's, from TDLib's MessageEntity.cpp, with one addition. TDLib ends a hashtag at
a combining mark, and so reads `#किताबें` as `#क`. Here a hashtag runs to the end of such a word.
"""

import re
import unicodedata
from collections.abc import Iterator

_LONGEST_NAME = 256
_NON_JOINER, _JOINER = "\u200c", "\u200d"
_CHAT = re.compile(r"@[A-Za-z0-9_]{3,32}")
_ADDRESS_OR_SIGN = re.compile(r"(?:://|(?<=\w)\.(?:[a-z]{2,24}|рф)[/?])[^\s<>\"«»]*|#")


def hashtag_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each hashtag starts and ends, with its `@chat`. An address's fragment is none."""
    for found in _ADDRESS_OR_SIGN.finditer(text):
        start, first = found.span()
        if found[0] != "#" or (start and _is_hashtag_letter(text[start - 1])):
            continue
        end = first
        while end < len(text) and _is_hashtag_letter(text[end]):
            end += 1
        longest = first + _LONGEST_NAME
        if not any(map(str.isalpha, text[first : min(end, longest)])):
            continue
        if end <= longest and (chat := _CHAT.match(text, end)):
            if not text.startswith("#", chat.end()):
                yield start, chat.end()
        elif not text.startswith("#", end):
            while end < len(text) and _continues_word(text[end - 1], text[end]):
                end += 1
            yield start, min(end, longest)


def as_hashtag(words: str) -> str:
    """`New York` gives `#New_York`, and words that cannot be a hashtag give nothing."""
    name = "_"
    for char in unicodedata.normalize("NFC", words):
        if _is_hashtag_letter(char) or (name[-1] != "_" and _continues_word(name[-1], char)):
            name += char
        elif name[-1] != "_":
            name += "_"
    hashtag = f"#{name.strip('_')}"
    return next((hashtag[:end] for _, end in hashtag_spans(hashtag)), "")


def hashtag_name(hashtag: str) -> str:
    """The tag as its author spelled it: `#News@channel` gives `News`."""
    return hashtag.strip().lstrip("#").partition("@")[0].rstrip(_NON_JOINER)


def hashtag_key(hashtag: str) -> str:
    """The form in which two spellings of one hashtag are equal."""
    return fold(hashtag_name(hashtag))


def fold(name: str) -> str:
    # Turkish has two more forms of i, which plain case folding keeps apart from their partners.
    dotted = unicodedata.normalize("NFKC", name).replace("İ", "i").replace("ı", "i")
    return dotted.casefold()


def _is_hashtag_letter(char: str) -> bool:
    is_sinhala = "\u0d80" <= char <= "\u0dff"
    return char.isalpha() or char.isdecimal() or char in ("_", "·", _NON_JOINER) or is_sinhala


def _continues_word(before: str, char: str) -> bool:
    return _is_hashtag_letter(char) or _is_mark(char) or (char == _JOINER and _is_mark(before))


def _is_mark(char: str) -> bool:
    """Not the selectors that emoji leave behind, which would make `#ad` another hashtag."""
    is_combining = unicodedata.category(char) in ("Mn", "Mc")
    return is_combining and "VARIATION SELECTOR" not in unicodedata.name(char, "")

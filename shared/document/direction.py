"""Which way a text runs."""

import re
from typing import Literal
from unicodedata import bidirectional

from shared.document.text import Text

Direction = Literal["ltr", "rtl"]

# Addresses, mentions and hashtags are mostly Latin in any language, so they have no vote.
_NEUTRAL_OR_WORD = re.compile(r"https?://\S+|[@#]\w+|([^\W\d_])\w*")


def is_rtl_letter(char: str) -> bool:
    return bidirectional(char) in ("R", "AL")


def has_rtl(string: str) -> bool:
    return not string.isascii() and any(map(is_rtl_letter, set(string)))


def direction_of(text: Text) -> Direction | None:
    """Right to left if the first word is, or most are. None for a text without words."""
    initials = (
        word[1]
        for word in _NEUTRAL_OR_WORD.finditer(text.string)
        if word[1] and not text.formats[word.start()].is_code
    )
    if not has_rtl(text.string):
        return "ltr" if any(initials) else None
    votes = list(map(is_rtl_letter, initials))
    return "rtl" if not votes or votes[0] or 2 * sum(votes) > len(votes) else "ltr"

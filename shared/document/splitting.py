"""Cuts a text that is too long for one message, as seldom inside a paragraph as it can."""

import re
from bisect import bisect_left
from collections.abc import Callable

from shared.document.flat import trimmed
from shared.document.text import EMPTY, Text

Fits = Callable[[Text], bool]

_BREAKS = tuple(
    map(
        re.compile,
        (
            r"\n\s*\n",
            r"\n",
            r"(?<=[.!?…])[ \t]+|(?<=[\u3002\uff01\uff1f])",
            r"[ \t]+",
            # Not before a mark that belongs to the character before it, nor inside an emoji.
            r"(?<!\u200d)(?![\u0300-\u036f\u200d\ufe0f\u20e3\U0001f3fb-\U0001f3ff])",
        ),
    )
)


def cut(text: Text, fits: Fits, fits_next: Fits, most: int) -> tuple[Text, Text]:
    """What goes in this message, and the rest. No message takes over `most` characters.

    The first is empty if this message is the smaller, and the next can keep a paragraph whole.
    """
    if len(text) <= most and fits(text):
        return text, EMPTY
    lengths = range(1, min(len(text), most) + 1)
    room = bisect_left(lengths, True, key=lambda length: not fits(text[:length]))
    seen = text.string[: room + most + 2]
    for pattern in _BREAKS:
        end = start = 0
        following = len(seen)
        for found in pattern.finditer(seen):
            if found.start() > room:
                following = found.start()
                break
            end, start = found.span()
        if following - start <= most and fits_next(text[start:following]):
            return trimmed(text[:end]), trimmed(text[start:])
    return text[: room or 1], text[room or 1 :]

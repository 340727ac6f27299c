"""Formatted text. Each character carries its format, so no edit can shift the formatting."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple, TypeVar

Key = TypeVar("Key")

# Spaces, zero-width characters, direction marks, and the fillers that pass for letters.
_INVISIBLE = (
    r"\s\x00-\x1f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u2800\u3164\ufeff\uffa0"
)
_VISIBLE = re.compile(f"[^{_INVISIBLE}]")
_VISIBLE_STRETCH = re.compile(f"[^{_INVISIBLE}](?:.*[^{_INVISIBLE}])?", re.DOTALL)
_LINE = re.compile("(?m)^.*")
# Lines break anywhere in the scripts of East Asia, which have no spaces.
_UNBROKEN = r"[^ \t\n\u200b\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2190-\U0010ffff]"
PHONE_LINE = 30
"""How many letters fit across a phone's screen."""


@cache
def long_words(letters: int = PHONE_LINE) -> re.Pattern[str]:
    return re.compile(f"{_UNBROKEN}{{{letters + 1},}}")


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2


class Frame(NamedTuple):
    """A quote or a code block. Its number tells it from a neighbour of the same kind."""

    number: int
    kind: str
    language: str = ""


class Format(NamedTuple):
    styles: frozenset[str] = frozenset()
    """Telegram's names: bold, italic, spoiler and so on."""
    href: str | None = None
    hashtag: str | None = None
    anchor: str | None = None
    quote: Frame | None = None
    pre: Frame | None = None

    @property
    def is_hidden(self) -> bool:
        return "spoiler" in self.styles

    @property
    def is_code(self) -> bool:
        return self.pre is not None or "code" in self.styles

    def styled(self, style: str) -> "Format":
        return self._replace(styles=self.styles | {style})


PLAIN = Format()


@dataclass(frozen=True)
class Text:
    string: str = ""
    formats: tuple[Format, ...] = ()

    @classmethod
    def of(cls, string: str, form: Format = PLAIN) -> "Text":
        return cls(string, (form,) * len(string))

    @classmethod
    def link(cls, string: str, href: str | None) -> "Text":
        return cls.of(string, Format(href=href))

    @classmethod
    def join(cls, parts: Iterable["Text"], separator: str = "") -> "Text":
        pieces = list(parts)
        if len(pieces) < 2:
            return pieces[0] if pieces else EMPTY
        if separator:
            gap = cls.of(separator)
            pieces = [piece for part in pieces for piece in (gap, part)][1:]
        return cls(
            "".join(piece.string for piece in pieces),
            tuple(chain.from_iterable(piece.formats for piece in pieces)),
        )

    def __len__(self) -> int:
        return len(self.string)

    def __getitem__(self, stretch: slice) -> "Text":
        string = self.string[stretch]
        return self if string is self.string else Text(string, self.formats[stretch])

    def __add__(self, other: "Text") -> "Text":
        return Text(self.string + other.string, self.formats + other.formats)

    @property
    def is_blank(self) -> bool:
        return not _VISIBLE.search(self.string)

    def strip(self) -> "Text":
        """Without the invisible characters at both ends."""
        visible = _VISIBLE_STRETCH.search(self.string)
        return self[visible.start() : visible.end()] if visible else EMPTY

    def lines(self) -> list["Text"]:
        return [self[line.start() : line.end()] for line in _LINE.finditer(self.string)]

    def runs(self, key: Callable[[Format], Key]) -> Iterator[tuple[Key, "Text"]]:
        """The longest stretches over which `key` stays the same."""
        if self.formats and self.formats.count(self.formats[0]) == len(self.formats):
            yield key(self.formats[0]), self
            return
        # Asking `key` once for each stretch of one format is far quicker than for each character.
        stretches = [(key(form), len(list(same))) for form, same in groupby(self.formats)]
        start = 0
        for value, alike in groupby(stretches, itemgetter(0)):
            end = start + sum(length for _, length in alike)
            yield value, self[start:end]
            start = end

    def reformat(self, change: Callable[[Format], Format]) -> "Text":
        changed = {form: change(form) for form in self.distinct_formats()}
        if all(new == old for old, new in changed.items()):
            return self
        return Text(self.string, tuple(map(changed.__getitem__, self.formats)))

    def distinct_formats(self) -> set[Format]:
        # Comparing neighbours is far quicker than hashing each character's format.
        return {form for form, _ in groupby(self.formats)}

    def visible_formats(self) -> set[Format]:
        return {form for form, run in self.runs(lambda form: form) if not run.is_blank}


EMPTY = Text()

"""A language's gettext catalogue, read from its .po file when it is first needed."""

import re
from datetime import date
from functools import cache, cached_property
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from string import Formatter
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from babel.messages import Catalog

Language = Literal["en", "ru"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
ENGLISH: Language = "en"
FOLDER = Path(__file__).parents[1] / "locale"

_DATE_FORMS = {"ru": "%d.%m.%Y"}
_NEVER_STORED = "worker/web/console/"
"""The texts from here could only be recognised by mistake."""
_LEAST_OWN_CHARACTERS = 8
"""A text with fewer, such as "in {span}", would be recognised in anything."""
_LONGEST_RECOGNISED = 2000
_SHAPES = {"count": "[0-9][0-9,]*", "status": "[0-9]+", "post_id": "[0-9]+", "message_id": r"\S+"}


class Catalogue(NullTranslations):
    """English, which needs neither a file nor Babel."""

    date_form = "%Y-%m-%d"

    def day(self, day: date) -> str:
        return f"{day:%d %b}"

    def hundredths(self, number: float) -> str:
        return f"{number:.2f}"

    def number(self, count: int) -> str:
        return f"{count:,}"

    def recognise(self, text: str) -> tuple[str, dict[str, str]] | None:
        """The translation of the text that this was made from, and its placeholders' values."""
        return None


class _Translated(Catalogue):
    def __init__(self, language: Language) -> None:
        from babel.messages.mofile import write_mo

        super().__init__()
        self._language, self._entries = language, read_entries(language)
        write_mo(compiled := BytesIO(), self._entries)
        self.add_fallback(GNUTranslations(BytesIO(compiled.getvalue())))
        self.date_form = _DATE_FORMS[language]

    def day(self, day: date) -> str:
        from babel.dates import format_date

        return format_date(day, "d MMMM", locale=self._language)

    def hundredths(self, number: float) -> str:
        from babel.numbers import format_decimal

        return format_decimal(number, "0.00", locale=self._language)

    def number(self, count: int) -> str:
        from babel.numbers import format_decimal

        return format_decimal(count, locale=self._language)

    def recognise(self, text: str) -> tuple[str, dict[str, str]] | None:
        for own, pattern, forms in self._patterns if len(text) <= _LONGEST_RECOGNISED else ():
            if all(piece in text for piece in own) and (found := re.fullmatch(pattern, text)):
                values = found.groupdict()
                if len(forms) == 1:
                    return self.gettext(forms[0]), values
                count = int(values.get("count", "1").replace(",", ""))
                values["count"] = self.number(count)
                return self.ngettext(forms[0], forms[1], count), values
        return None

    @cached_property
    def _patterns(self) -> list[tuple[list[str], str, tuple[str, ...]]]:
        """Each text's own pieces, pattern and forms. The most telling come first."""
        patterns = []
        for entry in self._entries:
            if all(path.startswith(_NEVER_STORED) for path, _line in entry.locations):
                continue
            forms = (entry.id,) if isinstance(entry.id, str) else tuple(entry.id)
            for form in forms if not entry.context else ():
                own = [piece for piece, *_ in Formatter().parse(form)]
                if "{" in form and len("".join(own)) >= _LEAST_OWN_CHARACTERS:
                    patterns.append((own, _pattern(form), forms))
        return sorted(patterns, key=lambda found: -len("".join(found[0])))


@cache
def catalogue(language: Language) -> Catalogue:
    return Catalogue() if language == ENGLISH else _Translated(language)


def read_entries(language: Language) -> "Catalog":
    from babel.messages.pofile import read_po

    with (FOLDER / f"{language}.po").open("rb") as file:
        return read_po(file, abort_invalid=True)


def _pattern(text: str) -> str:
    pattern = "(?s)"
    for piece, name, _spec, is_quoted in Formatter().parse(text):
        pattern += re.escape(piece)
        if name:
            is_repeat = f"(?P<{name}>" in pattern
            value = f"(?P={name})" if is_repeat else f"(?P<{name}>{_SHAPES.get(name, '.*?')})"
            pattern += f"['\"]{value}['\"]" if is_quoted else value
    return pattern

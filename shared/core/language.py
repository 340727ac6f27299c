"""Text for people, in their language.

`_("…")` is an ordinary English string to logs, JSON, the database and comparisons. It also knows
how to say itself in another language, which `translate` asks of it where a person reads it.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from shared.core.catalogue import ENGLISH, LANGUAGES, Language, catalogue

_WEIGHTED = re.compile(r"\s*([\w*-]+)\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]*)?)\s*)?", re.IGNORECASE)
_NESTED = (
    "error",
    "reason",
    "what",
    "where",
    "words",
    "file",
    "if_missing",
    "toml_hint",
    "elsewhere",
)
"""The placeholders that may hold another of our texts. The rest hold names, which stay."""
_DEEPEST = 8


class Phrase(str):
    """An f-string, `+` or a method of `str` makes plain English of it. Use `_` or `joined`."""

    say: Callable[[Language], str]

    def __str__(self) -> str:
        # So `str(error)` can be translated too.
        return self


def phrase(say: Callable[[Language], str]) -> Phrase:
    made = Phrase(say(ENGLISH))
    made.say = say
    return made


def _(text: str, /, **values: object) -> str:
    return phrase(lambda language: _fill(catalogue(language).gettext(text), values, language))


def pgettext(context: str, text: str, /, **values: object) -> str:
    """For English words that are translated in more than one way."""
    return phrase(lambda to: _fill(catalogue(to).pgettext(context, text), values, to))


def ngettext(one: str, many: str, count: int, /, **values: object) -> str:
    """Both forms may hold `{count}`."""
    values["count"] = count
    return phrase(lambda to: _fill(catalogue(to).ngettext(one, many, count), values, to))


def joined(separator: str, parts: Iterable[object]) -> str:
    kept = tuple(parts)
    return phrase(lambda to: translate(separator, to).join(translate(part, to) for part in kept))


def recalled(text: str) -> str:
    """One of our texts that was stored, and so is plain English. An unknown one stays so."""
    if isinstance(text, Phrase) or not text:
        return text
    return phrase(lambda language: text if language == ENGLISH else _recall(text, language))


def translate(value: object, language: Language) -> str:
    text = str(value)
    return text.say(language) if isinstance(text, Phrase) else text


def first_known(tags: Iterable[str]) -> Language | None:
    """Of names such as ru, ru-RU and ru_RU.UTF-8."""
    names = (re.split(r"[-_.@]", tag.strip().lower())[0] for tag in tags)
    return next((known for name in names for known in LANGUAGES if name == known), None)


def locale_language() -> Language:
    """As gettext chooses it."""
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if locale in ("C", "POSIX"):
        return ENGLISH
    return first_known((os.environ.get("LANGUAGE") or locale).split(":")) or ENGLISH


def accepted_language(header: str) -> Language:
    """From a request's Accept-Language."""
    offers = filter(None, map(_WEIGHTED.fullmatch, header[:1000].split(",")))
    weights = {offer[1]: float(offer[2] or 1) for offer in offers}
    wanted = sorted(filter(weights.__getitem__, weights), key=lambda tag: -weights[tag])
    return first_known(wanted) or ENGLISH


def _fill(template: str, values: Mapping[str, object], language: Language) -> str:
    said = {name: _said(name, value, language) for name, value in values.items()}
    return template.format_map(said) if said else template


def _said(name: str, value: Any, language: Language) -> Any:
    if name == "count":
        return catalogue(language).number(value)
    return value if isinstance(value, int | float) else translate(value, language)


def _recall(text: str, language: Language, depth: int = _DEEPEST) -> str:
    def inner(part: str) -> str:
        return _recall(part, language, depth - 1) if depth and part else part

    known = catalogue(language)
    if (whole := known.gettext(text)) != text:
        return whole
    # Refused settings have a line for each fault.
    if "\n" in text:
        return re.sub(r"\S.*", lambda line: inner(line[0]), text)
    # A failure's advice follows its detail.
    for stop in re.finditer(r"\. ", text):
        if (rest := text[stop.end() :]) and (advice := known.gettext(rest)) != rest:
            said = inner(detail := text[: stop.start()])
            # Unless the two are one text.
            if said != detail or not known.recognise(text):
                return f"{said}. {advice}"
    if found := known.recognise(text):
        template, values = found
        return template.format_map({n: inner(v) if n in _NESTED else v for n, v in values.items()})
    head, joint, tail = [*re.split(r"([;:] | and )", text, maxsplit=1), "", ""][:3]
    if not joint:
        return text
    said = inner(head)
    return said + (joint if said == head else known.gettext(joint)) + inner(tail)

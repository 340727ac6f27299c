"""Applies a route's `strip_lines` and `replace`."""

import re
from collections.abc import Sequence

from shared.document.hashtags import mark_hashtags
from shared.document.links import drop_invisible_links, safe_url
from shared.document.rules import DocumentRules, LineSearch, Replacement
from shared.document.text import Format, Text

# What HTML cannot hold. The carriage return is among them: lines end with a line feed.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


def without_controls(string: str) -> str:
    return _CONTROL.sub("", string)


def rewrite(text: Text, rules: DocumentRules) -> Text:
    """Every text that an author wrote passes through here once."""
    text = _substitute(text, _CONTROL, "")
    text = strip_lines(text, rules.strip_lines)
    for replacement in rules.replace:
        text = _replace(text, replacement)
    return mark_hashtags(drop_invisible_links(text))


def strip_lines(text: Text, searches: Sequence[LineSearch]) -> Text:
    if not searches:
        return text
    patterns = [search.pattern for search in searches]
    return Text.join(
        text[line.start() : line.end()]
        for line in re.finditer(r".*\n|.+", text.string)
        if not any(pattern.search(line[0].removesuffix("\n")) for pattern in patterns)
    )


def _replace(text: Text, replacement: Replacement) -> Text:
    pattern, template = replacement.pattern, replacement.template

    def relink(form: Format) -> Format:
        if form.href is None or form.href.startswith("#"):
            return form
        return form._replace(href=safe_url(pattern.sub(template, form.href)))

    return _substitute(text, pattern, template).reformat(relink)


def _substitute(text: Text, pattern: re.Pattern[str], template: str) -> Text:
    parts = []
    position = 0
    for found in pattern.finditer(text.string) if text else ():
        start, end = found.span()
        neighbour = text.formats[min(start, len(text) - 1)]
        parts += [
            text[position:start],
            _respell(text[start:end], found.expand(template), neighbour),
        ]
        position = end
    return Text.join([*parts, text[position:]]) if parts else text


def _respell(old: Text, new: str, neighbour: Format) -> Text:
    """What is the same at either end keeps its format. The rest takes that of what it replaces."""
    head = _shared_length(old.string, new)
    tail = _shared_length(old.string[head:][::-1], new[head:][::-1])
    replaced = old.formats[head : len(old) - tail] or old.formats[:head][-1:] or (neighbour,)
    form = replaced[0]
    # A group of the pattern may have moved hidden words into the middle.
    if any(each.is_hidden for each in replaced):
        form = form.styled("spoiler")
    return old[:head] + Text.of(new[head : len(new) - tail], form) + old[len(old) - tail :]


def _shared_length(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))

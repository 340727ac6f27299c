"""Finds the hashtags of a text."""

import re
from collections.abc import Iterable, Iterator

from shared.hashtags import hashtag_key, hashtag_name
from worker.mirror.rendering.document import Block, walk
from worker.mirror.rendering.text import Text

# Letters, and the combining marks of the Latin, Hebrew, Arabic, Indic and Thai scripts.
_LETTER = r"[\w\u200c\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0e4e]"
_ADDRESS_OR_HASHTAG = re.compile(
    rf"://\S+|(?<![\w&/#])(#(?=[\d_]*+[^\W\d_]){_LETTER}{{1,256}}+(?:@\w{{3,32}})?)(?![\w#])"
)


def name_of_hashtag(spelling: str) -> str | None:
    """None if the words cannot be a hashtag, whatever their entity says."""
    return hashtag_name(spelling) if re.fullmatch(r"#[^\s#@]\S{0,300}", spelling) else None


def mark_hashtags(text: Text) -> Text:
    """Mark the hashtags that have no entity, and unmark those that a replacement has changed.

    An export drops the entity of a hashtag that stands inside bold text or a quote.
    """
    if "#" not in text.string and not any(name for name, _ in text.runs(lambda f: f.hashtag)):
        return text
    formats = [
        form if not name or name == name_of_hashtag(run.string) else form._replace(hashtag=None)
        for name, run in text.runs(lambda form: form.hashtag)
        for form in run.formats
    ]
    for found in _ADDRESS_OR_HASHTAG.finditer(text.string):
        covered = formats[found.start() : found.end()]
        if found[1] and not any(form.hashtag or form.href or form.is_code for form in covered):
            name = hashtag_name(found[1])
            formats[found.start() : found.end()] = [f._replace(hashtag=name) for f in covered]
    return Text(text.string, tuple(formats))


def hashtags_of(text: Text, *, hidden_too: bool = False) -> Iterator[str]:
    for name, run in text.runs(lambda form: form.hashtag):
        if name and (hidden_too or not any(form.is_hidden for form in run.formats)):
            yield name


def find_hashtags(blocks: Iterable[Block], *, hidden_too: bool = False) -> dict[str, str]:
    """Each hashtag's first spelling, by its key, in order."""
    names: dict[str, str] = {}
    for block in walk(blocks):
        for name in hashtags_of(block.text, hidden_too=hidden_too):
            names.setdefault(hashtag_key(name), name)
    return names


def is_hashtag_line(line: Text) -> bool:
    if "#" not in line.string or not any(form.hashtag for form in line.formats):
        return False
    rest = Text.join(run for name, run in line.runs(lambda form: form.hashtag) if not name)
    return Text.of(re.sub("[,;|·•，、،]", "", rest.string)).is_blank

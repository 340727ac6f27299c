"""Finds the hashtags of a text."""

import re
from collections.abc import Iterable, Iterator

from shared.core.hashtags import hashtag_key, hashtag_name, hashtag_spans
from shared.document.text import Text
from shared.document.tree import Block, walk


def name_of_hashtag(spelling: str) -> str | None:
    """None if the words cannot be a hashtag, whatever their entity says."""
    return hashtag_name(spelling) if re.fullmatch(r"#[^\s#@]\S{0,300}", spelling) else None


def mark_hashtags(text: Text) -> Text:
    """Mark the hashtags that have no entity, and unmark those that a replacement has changed.

    An export drops the entity of a hashtag that stands inside bold text or a quote. An entity
    that ends inside its word, as at a vowel sign, is made whole.
    """
    if "#" not in text.string and not any(name for name, _ in text.runs(lambda f: f.hashtag)):
        return text
    formats = [
        form if not name or name == name_of_hashtag(run.string) else form._replace(hashtag=None)
        for name, run in text.runs(lambda form: form.hashtag)
        for form in run.formats
    ]
    for start, end in hashtag_spans(text.string):
        covered = formats[start:end]
        if not (covered[-1].hashtag or any(form.href or form.is_code for form in covered)):
            name = hashtag_name(text.string[start:end])
            formats[start:end] = [form._replace(hashtag=name) for form in covered]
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

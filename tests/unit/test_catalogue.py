"""The Russian catalogue has each text of the code, and no other."""

import re
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.frontend import parse_mapping_cfg

from shared.core.catalogue import FOLDER, read_entries
from shared.core.language import accepted_language


def forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


def placeholders(text):
    return {name for _, name, *_rest in Formatter().parse(text) if name is not None}


@pytest.mark.slow
def test_the_catalogue_is_in_line_with_the_code():
    with (FOLDER / "sources.cfg").open() as file:
        methods, options = parse_mapping_cfg(file)
    in_code = {
        (f"{top}/{path}", context, forms(text)[0])
        for top in ("shared", "worker")
        for path, _, text, _, context in extract_from_dir(FOLDER.parents[1] / top, methods, options)
    }
    listed = {
        (path, entry.context, forms(entry.id)[0])
        for entry in read_entries("ru")
        for path, _ in entry.locations
    }
    assert listed == in_code, "run `make messages`"


def test_each_text_is_translated_with_its_placeholders_and_commands():
    for entry in list(read_entries("ru"))[1:]:
        english, russian = forms(entry.id)[-1], forms(entry.string)
        assert len(russian) == (3 if entry.pluralizable else 1), english
        assert not entry.fuzzy, english
        for form in russian:
            assert form, english
            assert placeholders(form) == placeholders(english), english
            assert set(re.findall("`.*?`", form)) >= set(re.findall("`.*?`", english)), english


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("ru-RU,ru;q=0.9,en;q=0.8", "ru"),
        ("de, en;q=0.3, RU;q=0.7", "ru"),
        ("en-GB,ru;q=0.9", "en"),
        ("ru;q=0", "en"),
        ("ru;q=much,,;", "en"),
        ("", "en"),
    ],
)
def test_a_browser_gets_the_known_language_that_it_likes_best(header, language):
    assert accepted_language(header) == language

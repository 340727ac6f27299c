"""A language is told by an address where the page declares none."""

import pytest

from shared.wordpress.languages import covers, language_in


@pytest.mark.parametrize(
    ("url", "language"),
    [
        ("https://example.org/de/brot/", "de"),
        ("https://example.org/pt-BR/pao/", "pt-br"),
        ("https://de.example.org/brot/", "de"),
        ("https://example.org/?p=7&lang=de", "de"),
        ("https://example.de/bread/", ""),
        ("https://www.example.org/news/de/", ""),
    ],
)
def test_the_language_in_an_address(url, language):
    assert language_in(url) == language


def test_a_language_covers_its_regions_only():
    assert covers("pt", "pt") and covers("pt", "pt-br")
    assert not (covers("pt-br", "pt") or covers("fi", "fil") or covers("pt", ""))

"""Which changes leave an article the same one."""

import pytest

from shared.wordpress.articles import Article
from shared.wordpress.identity import Match, Traits, compare

PRETTY, PLAIN = "https://example.org/2026/old-news.html", "https://example.org/blog/?p=12"


@pytest.mark.parametrize(
    ("link", "title", "slug", "date", "match"),
    [
        (PRETTY, "Better", "better", 100, Match.SAME),
        (PRETTY, "Better", "old-news", 200, Match.SAME),
        (PRETTY, "Old news!", "old-news-2", 200, Match.UNSURE),
        (PRETTY, "Better", "better", 200, Match.OTHER),
        (PLAIN, "Better", "old-news", 200, Match.SAME),
        (PLAIN, "Old news!", "better", 200, Match.SAME),
        (PLAIN, "Better", "better", 200, Match.OTHER),
        ("https://example.org/archives/12", "Better", "12", 200, Match.OTHER),
    ],
)
def test_it_takes_every_trait_to_make_another_article(link, title, slug, date, match):
    article = Article(12, "post", True, title, link, date, date, {}, slug)

    assert compare(Traits.of_link("Old news!", link, 100), article) is match

"""Which addresses may be those of a site's articles."""

import pytest

from shared.wordpress.links import Home, SiteLink, site_link


@pytest.mark.parametrize(
    ("home", "url", "expected"),
    [
        ("https://a.org", "http://www.A.org/2026/01/Hi/?utm_source=x#top", SiteLink("2026/01/hi")),
        ("https://www.a.org", "https://a.org/?p=12&utm_source=x", SiteLink("", 12)),
        ("https://a.org", "https://a.org:443/index.php?p=12", SiteLink("", 12)),
        ("https://a.org", "https://a.org/?review=hi", SiteLink("", slug="hi")),
        ("https://a.org/news", "https://a.org/news/%D0%BC%D0%B8%D1%80/", SiteLink("мир")),
        ("https://xn--e1afmkfd.xn--p1ai", "https://пример.рф/мир", SiteLink("мир")),
        ("https://a.org/news", "https://a.org/newsletter/hi", None),
        ("https://a.org", "https://shop.a.org/hi", None),
        ("https://a.org", "https://a.org.example.org/hi", None),
        ("https://a.org", "https://a.org/", None),
        ("https://a.org", "https://a.org/wp-content/uploads/a.pdf", None),
        ("https://a.org", f"https://a.org/?p={'9' * 30}", None),
        ("https://a.org", "https://xn--0/hi", None),
        ("https://a.org", "mailto:a@a.org", None),
    ],
)
def test_an_address_is_read_without_its_spelling(home, url, expected):
    assert site_link(url, [Home.of(home)], ["post", "review"]) == expected

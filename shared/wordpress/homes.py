"""A site's addresses, past and present. Pure functions."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

_FILES = "/wp-content/"
_PLAIN_LINK = re.compile(r"(.*?)/\?(?:p|page_id|post_type)=")
_ADDRESS = re.compile(r"https?://[^\s\"'<>\\]+")


@lru_cache(maxsize=2**15)
def address_key(url: str) -> str:
    """The same for every spelling of one address."""
    try:
        address = urlsplit(url)
        host = (address.hostname or "").rstrip(".").encode("idna").decode().removeprefix("www.")
        port = "" if address.port in (None, 80, 443) else f":{address.port}"
    except ValueError:  # A site may report anything as its home.
        return url
    return host + port + re.sub("/+", "/", address.path).removesuffix("/index.php").rstrip("/")


def is_same_address(one: str | None, other: str | None) -> bool:
    return bool(one and other and address_key(one) == address_key(other))


def is_under(url: str, home: str) -> bool:
    return url.startswith(home) and url[len(home) : len(home) + 1] in ("", "/", "?", "#")


def origin_of(url: str) -> str:
    return "/".join(url.partition("?")[0].split("/")[:3])


def home_shown_by(url: str) -> str | None:
    """A plain permalink, such as every draft has, and a file's address show where the site is."""
    if plain := _PLAIN_LINK.match(url):
        return plain[1]
    return url.partition(_FILES)[0] if _FILES in url else None


def likely_home(link: str, others: Collection[str], home: str) -> str:
    """Where a site was when it gave this link, by its other addresses and its `home` of today."""
    if shown := home_shown_by(link):
        return shown
    origin = origin_of(link)
    guesses = [*map(home_shown_by, others), origin + home.removeprefix(origin_of(home))]
    return next((guess for guess in guesses if guess and is_under(link, guess)), origin)


@dataclass(frozen=True)
class Homes:
    """Where a site is, and where it was before it moved."""

    home: str | None = None
    former: tuple[str, ...] = ()
    files_home: str | None = None
    """WordPress's own folder, which can stay behind when its pages move."""

    def current(self, url: str) -> str:
        """An address of the site's, as it is today."""
        if not self.home or (self.files_home and url.startswith(self.files_home + _FILES)):
            return url
        # One home may lie inside another, after a move to or from a subdirectory.
        fitting = [home for home in (self.home, *self.former) if is_under(url, home)]
        return self.home + url.removeprefix(max(fitting, key=len)) if fitting else url

    def respell(self, text: str, like: str) -> str:
        """The text with each address that `like` has too, under any home, spelt as it is there."""
        if not self.former:
            return text
        there = _ADDRESS.findall(like)
        spellings = {self.current(url): url for url in there} | {url: url for url in there}

        def spelling(found: re.Match[str]) -> str:
            return str(spellings.get(found[0]) or spellings.get(self.current(found[0]), found[0]))

        return _ADDRESS.sub(spelling, text)

    def update(self, text: str, like: str) -> str:
        """The text with today's form of each address that `like` has in that form."""
        if not self.former:
            return text
        there = set(_ADDRESS.findall(like))
        return _ADDRESS.sub(lambda f: url if (url := self.current(f[0])) in there else f[0], text)

    def earlier_forms(self, text: str) -> list[str]:
        """What the text may have been before a search and replace."""
        return [text.replace(self.home, home) for home in self.former] if self.home else []

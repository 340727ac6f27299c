"""Whether the article under an id is still the one that had it. Pure functions.

A restored site gives its lost ids to new posts, and an editor may change any one trait of an
article. So each trait is a witness, and it takes all of them to say that this is another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from shared.wordpress.articles import Article
from shared.wordpress.excerpt import letters


class Match(Enum):
    """From the closest."""

    SAME = auto()
    REDATED = auto()
    """Its text must tell whether an editor moved its date, or a column's next issue has its id."""
    UNSURE = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Traits:
    """What an article is known by, besides its id. An empty one is unknown."""

    title: str
    slug: str
    published_at: float

    @classmethod
    def of(cls, article: Article) -> "Traits":
        return cls(article.title, article.slug, article.published_at)

    @classmethod
    def of_link(cls, title: str, url: str, published_at: float) -> "Traits":
        """A plain permalink, such as `/?p=12`, holds no slug."""
        address = urlsplit(url)
        slug = "" if address.query else unquote(PurePosixPath(address.path).stem)
        return cls(title, slug, published_at)


def compare(known: Traits, article: Article) -> Match:
    """The date or the slug is proof enough. A title alone may recur, as a weekly column's does."""
    is_blank = not (known.title or known.slug or known.published_at)
    if is_blank or (known.published_at and known.published_at == article.published_at):
        return Match.SAME
    # An untitled article's slug is its id, which proves nothing.
    slug, known_slug = (s if s != str(article.id) else "" for s in (article.slug, known.slug))
    # WordPress makes the slug from the first title, and keeps it when the title changes.
    if letters(slug) and letters(slug) == letters(known_slug or known.title):
        return Match.SAME
    if known.title != article.title:
        return Match.OTHER
    return Match.SAME if known.title and not (slug and known_slug) else Match.UNSURE


def may_be_next_issue(versions: Sequence[Traits], saved_at: float, article: Article) -> bool:
    """A restore frees the slug with the id, so an heir with the same title gets both.

    It is written after the last save of the article that the site lost.
    """
    return (
        article.published_at > saved_at
        and all(known.published_at != article.published_at for known in versions)
        and any(letters(known.title) == letters(article.title) for known in versions)
    )

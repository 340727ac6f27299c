"""How hashtags are compared, in settings and in messages alike."""

import unicodedata


def hashtag_name(hashtag: str) -> str:
    """The tag as its author spelled it: `#News@channel` gives `News`."""
    return hashtag.strip().lstrip("#").partition("@")[0]


def hashtag_key(hashtag: str) -> str:
    """The form in which two spellings of one hashtag are equal."""
    return fold(hashtag_name(hashtag))


def fold(name: str) -> str:
    # Turkish has two more forms of i, which plain case folding keeps apart from their partners.
    dotted = unicodedata.normalize("NFKC", name).replace("İ", "i").replace("ı", "i")
    return dotted.casefold()

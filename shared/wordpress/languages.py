"""Tells an article's language. Free Polylang gives none in the REST API, but every page has one."""

import re
from urllib.parse import parse_qs, urlsplit

from shared.core.errors import BadInputError, RemoteError
from shared.wordpress.views import ArticleView, is_passing

_CODE = re.compile(r"[a-z]{2}(?:-[a-z]{2,4})?")


def language_of(view: ArticleView) -> str:
    """Such as `de-de`, or empty. Raises `RemoteError` while its page is down."""
    try:
        declared = view.head.language
    except (BadInputError, RemoteError) as error:
        if is_passing(error):
            raise
        declared = ""
    return declared.strip().replace("_", "-").lower() or language_in(view.article.url)


def language_in(url: str) -> str:
    """Where Polylang and WPML put it: a parameter, a first folder or a subdomain."""
    address = urlsplit(url.lower())
    *subdomains, _, _ = f"..{address.hostname}".split(".")
    folders = address.path.split("/")[1:2]
    places = [*parse_qs(address.query).get("lang", ()), *folders, *subdomains]
    return next(filter(_CODE.fullmatch, places), "")


def covers(wanted: str, language: str) -> bool:
    """`pt` covers `pt-br`."""
    return f"{language}-".startswith(f"{wanted}-")

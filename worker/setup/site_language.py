"""Finds the language that a site is written in."""

from contextlib import suppress

from shared.core.catalogue import Language
from shared.core.checks import CHECK_SECONDS
from shared.core.errors import BadInputError, RemoteError
from shared.core.language import first_known
from shared.wordpress.head import read_head
from shared.wordpress.pages import fetch_page
from shared.wordpress.settings import SiteSettings
from shared.wordpress.visits import SiteAccess


def site_language(site: SiteSettings) -> Language | None:
    """None if it is none of ours, or the site will not tell."""
    access = SiteAccess(site, CHECK_SECONDS)
    with suppress(BadInputError, RemoteError):
        if named := read_head(fetch_page(access, f"{site.url}/")).language:
            return first_known([named])
    # A site that is not open yet. An account has the site's language unless it chose its own.
    with suppress(RemoteError):
        client = access.member or access.visitor
        me = client.get("/wp/v2/users/me", ("id", "locale"), context="edit") or {}
        return first_known([str(me.get("locale"))])
    return None

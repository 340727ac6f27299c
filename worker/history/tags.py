"""Finds out which of an export's tags a site does not have yet."""

import html
from collections.abc import Mapping
from urllib.parse import unquote

from shared.core.hashtags import fold
from worker.engine.relay import Relay


def new_tags(relay: Relay, site: str, names: Mapping[str, str]) -> list[str]:
    """`names` is by key. Only reads; raises `RemoteError`."""
    absent = dict(names)
    for tag in relay.wordpress(site).find("/wp/v2/tags", ("id", "name", "slug")):
        for spelling in (html.unescape(tag.get("name", "")), unquote(tag.get("slug", ""))):
            absent.pop(fold(spelling), None)
    return list(absent.values())

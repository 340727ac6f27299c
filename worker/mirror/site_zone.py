"""A site's time zone, which dated titles and templates are written in."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from shared.core.errors import RemoteError
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.store.key_values import get_value, set_value
from shared.wordpress.client import WordPressClient
from shared.wordpress.replies import WORDPRESS
from worker.engine.relay import Relay

_KEPT_SECONDS = 3600
_CLOSED = (401, 403, 404)


def site_zone(relay: Relay, site: str, *, kept_seconds: float = _KEPT_SECONDS) -> tzinfo:
    """Raises `RemoteError` if the site cannot tell, and never has."""
    name = f"site.zone.{site}"
    mark = get_value(relay.database, name)
    known = _zone_in(mark.value) if mark else None
    if mark and known and time.time() - mark.set_at < kept_seconds:
        return known
    try:
        zone, answer = _ask(relay.wordpress(site))
    except RemoteError:
        if known is None:
            raise
        return known
    set_value(relay.database, name, answer)
    return zone


@cache
def zone_for_dry_run(relay: Relay, site: str, *, warn: Callable[[str], None]) -> tzinfo:
    """A dry run stores no answer, and goes on without the site."""
    try:
        return site_zone(relay, site)
    except RemoteError as error:
        warn(
            _(
                "Dates are shown in UTC, as site {site} did not tell its time zone: {error}",
                site=site,
                error=error,
            )
        )
        return UTC


def _ask(client: WordPressClient) -> tuple[tzinfo, dict[str, Any]]:
    fields = ("timezone_string", "gmt_offset")
    try:
        index = client.request("GET", "/", {"_fields": ",".join(fields)})
    except RemoteError as error:
        if error.status not in _CLOSED:
            raise
        index = None
    if isinstance(index, dict) and (zone := _zone_in(index)):
        return zone, {name: index.get(name) for name in fields}
    # Some plugins close the index. The newest post's two dates still give the offset.
    for post in client.page("/wp/v2/posts", ("id", "date", "date_gmt"), per_page=1):
        with suppress(KeyError, TypeError, ValueError):
            ahead = datetime.fromisoformat(post["date"]) - datetime.fromisoformat(post["date_gmt"])
            return timezone(ahead), {"gmt_offset": ahead / timedelta(hours=1)}
    raise RemoteError(
        _(
            "this post shows a date, but the site's time zone is unknown: its REST index "
            "(/wp-json/) does not give it, and it has no post to tell it by"
        ),
        ReasonCode.REFUSED,
        service=WORDPRESS,
    )


def _zone_in(index: dict[str, Any]) -> tzinfo | None:
    """A site that is set to "UTC+3" names no zone, and may give its offset as a string."""
    with suppress(LookupError, TypeError, ValueError, OSError):
        return ZoneInfo(index["timezone_string"])
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        return timezone(timedelta(hours=float(index["gmt_offset"] or 0)))
    return None

"""Reads the settings again for a running process, and says what differs."""

from contextlib import suppress
from functools import reduce
from typing import Any, TypeVar

from shared.core.errors import UsageError
from shared.core.language import _
from shared.core.settings import Section
from shared.settings.crosspost import CrosspostRoute
from shared.settings.load import load_settings
from shared.settings.outgoing import OutgoingRoute
from shared.settings.root import Settings
from shared.telegram.settings import SERVICE

Table = TypeVar("Table", bound=Section)

FIXED_AT_START = (
    "database_url",
    "broker_url",
    "log_format",
    "http.listen",
    # The connections to the database and the broker are made to fit these two.
    "worker.concurrency",
    "worker.publication_lease_seconds",
)


def reread(running: Settings) -> tuple[Settings, list[str]]:
    """The settings to go on with, and the changed ones that they leave as they were."""
    settings = load_settings(running.path)
    for name, client in settings.clients.items():
        was = running.clients.get(name)
        with suppress(OSError):
            if was and (was.sites or was.routes) and not client.path.stat().st_size:
                raise UsageError(
                    _(
                        "{path} is empty, as if it were still being saved; to remove the client, "
                        "delete the file",
                        path=client.path,
                    )
                )
    kept = [name for name in FIXED_AT_START if _value(settings, name) != _value(running, name)]
    for name in kept:
        settings = _with_value(settings, name, _value(running, name))
    return settings, kept


def is_same_login(old: Section | None, new: Section | None) -> bool:
    """Of two versions of a site's or an account's table."""
    if old is None or new is None:
        return False
    keys = type(new).model_fields.keys() - {"accounts", "alert_chat", "reader"}
    return all(getattr(old, key) == getattr(new, key) for key in keys)


def changed_sites(old: Settings, new: Settings) -> set[str]:
    """Those that are new, or differ in their table or in a mirror route."""
    routes = {route.key: route for route in old.mirror}
    sites = {name for name, site in new.sites.items() if site != old.sites.get(name)}
    return sites | {route.site for route in new.mirror if route != routes.get(route.key)}


def changed_outgoing_routes(old: Settings, new: Settings) -> list[OutgoingRoute]:
    """Those that are new, or differ in themselves, their site or their account."""

    def is_same(route: OutgoingRoute) -> bool:
        accounts = (each.accounts(route.messenger).get(route.account) for each in (old, new))
        is_same_site = all(old.sites.get(site) == new.sites[site] for site in route.sites)
        is_same_route = old.outgoing_routes.get(route.key) == route
        if isinstance(route, CrosspostRoute):
            bots = (each.accounts(SERVICE).get(route.from_account) for each in (old, new))
            is_same_route = is_same_route and is_same_login(*bots)
        return is_same_route and is_same_site and is_same_login(*accounts)

    return [route for route in new.outgoing if not is_same(route)]


def _value(settings: Settings, name: str) -> Any:
    return reduce(getattr, name.split("."), settings)


def _with_value(table: Table, name: str, value: Any) -> Table:
    key, _, inner = name.partition(".")
    value = _with_value(getattr(table, key), inner, value) if inner else value
    return table.model_copy(update={key: value})

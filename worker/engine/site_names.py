"""Keeps each site's records under the name that the settings give it. Asks no site."""

from collections.abc import Callable, Mapping
from functools import partial

import structlog

from shared.settings.root import Settings
from shared.store.database import Session
from shared.store.site_changes import (
    bequeath_site,
    merge_sites,
    new_name,
    note_new_name,
    rename_site,
    set_aside,
)
from shared.store.site_records import has_history, lock_sites, site_urls, sites_in
from shared.store.sites import Site, add_sites
from shared.wordpress.homes import is_same_address
from worker.engine.relay import Relay
from worker.engine.task_names import PUBLISH_TASK

log = structlog.get_logger()


def is_placed(settings: Settings, site: Site | None) -> bool:
    """Its name is in the settings, with the url at which the database knows it."""
    table = settings.sites.get(site.name) if site else None
    return bool(site and table and is_same_address(site.url, table.url))


def unplaced_names(settings: Settings, sites: Mapping[str, Site]) -> list[str]:
    return [name for name in settings.sites if not is_placed(settings, sites.get(name))]


def loose_sites(session: Session, settings: Settings) -> list[Site]:
    """The records that may be those of a new name, or of a new address."""
    return [
        site
        for site in sites_in(session).values()
        if not is_placed(settings, site) and (site.landmarks or has_history(session, site.name))
    ]


def follow_names(relay: Relay) -> bool:
    """Do what the urls alone call for. Returns whether any records changed their name."""
    with relay.database.reading() as session:
        if _all_are_placed(session, relay.settings) or not (
            _next_move(session, relay.settings) or _new_names(session, relay.settings)
        ):
            return False
    if relay.is_outdated:
        # A reload has renamed them under this task, which must not name them back.
        return True
    with relay.database.transaction() as session:
        lock_sites(session)
        has_moved = False
        while move := _next_move(session, relay.settings):
            move()
            has_moved = True
        add_sites(session.connection(), new := _new_names(session, relay.settings))
        sites = sites_in(session)
        for name in new:
            sites[name].url = relay.settings.sites[name].url
    return has_moved


def follow_latecomers(relay: Relay, name: str) -> None:
    """Pass on what a process that reloaded late has stored under a site's earlier name."""
    with relay.database.reading() as session:
        heir = _heir(session, relay.settings, name)
    if heir and follow_names(relay):
        relay.enqueue(PUBLISH_TASK, heir)


def _heir(session: Session, settings: Settings, name: str) -> str | None:
    heir = None if name in settings.sites else new_name(session, name)
    return heir if heir in settings.sites else None


def give_name(session: Session, old: str, new: str) -> None:
    """What the new name had until now is another site's, or else work that came meanwhile."""
    holder = sites_in(session).get(new)
    if holder and (holder.url or has_history(session, new)):
        log.info("site.renamed", site=set_aside(session, new), was=new)
    elif holder:
        merge_sites(session, new, old)
    rename_site(session, old, new)
    note_new_name(session, old, new)
    log.info("site.renamed", site=new, was=old)


def _all_are_placed(session: Session, settings: Settings) -> bool:
    """The usual case, told without loading every site's row."""
    return site_urls(session) == {name: site.url for name, site in settings.sites.items()}


def _next_move(session: Session, settings: Settings) -> Callable[[], None] | None:
    sites = sites_in(session)
    unplaced = unplaced_names(settings, sites)
    for site in sites.values():
        if is_placed(settings, site):
            continue
        heir = None if site.url else _heir(session, settings, site.name)
        if heir and is_placed(settings, sites.get(heir)):
            return partial(merge_sites, session, site.name, heir)
        for name in unplaced:
            if is_same_address(site.url, settings.sites[name].url):
                return partial(give_name, session, site.name, name)
        for twin in sites.values() if site.name not in settings.sites else ():
            is_twin = is_same_address(site.url, twin.url) or is_same_address(site.home, twin.home)
            if is_twin and is_placed(settings, twin):
                return partial(bequeath_site, session, site.name, twin.name)
    return None


def _new_names(session: Session, settings: Settings) -> list[str]:
    """Those that no records can belong to, so that there is nothing to ask."""
    names = unplaced_names(settings, sites_in(session))
    return names if names and not loose_sites(session, settings) else []

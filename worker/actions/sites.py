"""What an operator can do to a site's records."""

import structlog

from shared.core.errors import UsageError
from shared.store.site_changes import forget_site
from shared.store.site_records import lock_sites, sites_in
from worker.engine.relay import Relay

log = structlog.get_logger()


def forget(relay: Relay, name: str) -> tuple[int, int]:
    """Returns how many publications and deliveries it had. It asks no site and no channel."""
    if name in relay.settings.sites:
        raise UsageError(f"site {name} is still in the settings; remove it and its routes first")
    with relay.database.transaction() as session:
        lock_sites(session)
        if name not in (known := sites_in(session)):
            left = ", ".join(sorted(known.keys() - relay.settings.sites.keys())) or "none"
            raise UsageError(
                f"there are no records of a site {name}; those that have left the settings: {left}"
            )
        counts = forget_site(session, name)
    log.info("site.forgotten", site=name)
    return counts

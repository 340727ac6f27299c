"""What can still be done with a publication whose route has left the settings."""

from collections.abc import Iterable

from shared.core.language import _
from shared.settings.root import Settings
from shared.store.health.snapshot import set_paused
from shared.store.mirror.tables import Publication
from worker.engine.relay import Relay


def has_route(settings: Settings, row: Publication) -> bool:
    return row.site in settings.mirror_routes(row.chat_id, row.chat_username)


def may_have_post(row: Publication) -> bool:
    return row.post_id is not None or row.create_sent or row.lease_token is not None


def why_out_of_reach(settings: Settings, site: str) -> str | None:
    """Why no post of this site can be trashed."""
    if site not in settings.sites:
        return _(
            "site {site} has left the settings, and its login with it; put [sites.{site}] back, "
            "or leave its posts and run `pressrelay forget {site}`",
            site=site,
        )
    if settings.sites[site].username is None:
        return _(
            "site {site} has no login any more; give it a username and an application_password",
            site=site,
        )
    return None


def end_pauses(relay: Relay, rows: Iterable[Publication]) -> None:
    """Nobody can resume a route that is not in the settings."""
    routed = {route.key for route in relay.settings.mirror}
    if keys := {row.route for row in rows if row.route} - routed:
        set_paused(relay.database, keys, paused=False, user=relay.user)

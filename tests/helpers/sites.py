"""What people do to a site and to its table in the settings."""

import time

from tests.helpers.announce import route_to
from tests.memory.wordpress import MemoryWordPress

NEW_HOME = "http://127.0.0.1:9/moved"
"""Only ever written into links. The site goes on answering where it did."""


def set_sites(relay, sites, *, mirror=(), announce=()):
    """Replace all sites and routes. A route is a site's name and a chat."""
    relay.configure(sites=None)
    relay.configure(
        sites=sites,
        mirror=[{"site": site, "chat": chat.id} for site, chat in mirror] or None,
        announce=[route_to(chat, site=site, retract=True) for site, chat in announce] or None,
    )


def run_for(relay, seconds=10):
    """For the stand in memory, where waiting costs nothing."""
    relay.start()
    time.sleep(seconds)
    relay.stop()


def run_past_a_site_check(relay):
    """That comes every 120 sweeps. The other ticks are slowed, since each costs real time."""
    slow = {"poll_site_seconds": 8, "media_group_wait_seconds": 1, "publication_lease_seconds": 30}
    usual = {name: relay.settings["worker"][name] for name in slow}
    relay.configure(worker=slow)
    run_for(relay, 130)
    relay.configure(worker=usual)


def problems(relay):
    return " ".join(relay.status()["problems"])


def search_and_replace(wordpress, old, new):
    """In the tables, as WP-CLI does it: no post counts as saved."""
    if isinstance(wordpress, MemoryWordPress):
        for row in wordpress.data.rows.values():
            row.content, row.excerpt = row.content.replace(old, new), row.excerpt.replace(old, new)
        return
    wordpress.php(
        """$wpdb->query($wpdb->prepare(
            "UPDATE $wpdb->posts SET post_content = REPLACE(post_content, %s, %s)",
            $old, $new));""",
        old=old,
        new=new,
    )

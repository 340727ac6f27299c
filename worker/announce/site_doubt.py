"""Whether what a poll has seen could be another site's, which must not be recorded."""

from collections.abc import Sequence

from shared.settings.announce import AnnounceRoute
from shared.store.site_records import knows_articles
from shared.wordpress.identity import Match
from worker.announce.record import Sightings, known_rows
from worker.engine.relay import Relay
from worker.mirror.site_survey import Witness, weigh


def casts_doubt(
    relay: Relay, routes: Sequence[AnnounceRoute], seen: Sightings, *, is_whole_poll: bool
) -> bool:
    """It calls for some action, and no article that we know vouches for the site."""
    post_ids = seen.public.keys() | seen.asked_about
    with relay.database.reading() as session:
        rows = [row for route in routes for row in known_rows(session, route, post_ids).values()]
        pairs = [(row, seen.public.get(row.post_id)) for row in rows]
        if any(article and row.match(article) is Match.OTHER for row, article in pairs):
            return True
        if any(weigh(row.last_traits, article) is Witness.AGREES for row, article in pairs):
            return False
        # A notice is signed by the site, and names one article alone.
        return is_whole_poll and bool(post_ids) and knows_articles(session, routes[0].site)

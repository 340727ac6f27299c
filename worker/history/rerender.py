"""Finds the mirrored posts that the present settings would write differently."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cache, partial

from shared.core.errors import BadInputError
from shared.core.hashtags import hashtag_key
from shared.store.mirror.claims import Selection, Snapshot
from shared.store.mirror.publications import pages_of_snapshots
from shared.store.mirror.tables import WITHDRAWALS, Publication, PublicationState
from shared.store.mirror.tags import known_tags
from shared.store.site_records import read_sites
from shared.wordpress.homes import Homes
from worker.engine.relay import Relay
from worker.mirror.backlog import Work
from worker.mirror.fields import changed_fields, digest
from worker.mirror.job import Job, plan_for
from worker.mirror.lost_routes import has_route
from worker.mirror.media import is_partial, next_to_upload
from worker.mirror.post_types import fit_to_type
from worker.mirror.render import render_job
from worker.mirror.site_zone import site_zone


@dataclass
class Rerendering:
    work: Work = field(default_factory=Work)
    unchanged: int = 0
    without_route: int = 0
    fields: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)


def mark_outdated(
    relay: Relay, on_post: Callable[[Publication, Collection[str]], None]
) -> Rerendering:
    """Make each outdated post due. `on_post` gets every post, with the fields that would change."""
    found = Rerendering()
    # A changed time zone is one reason to rerender.
    zone_of = cache(partial(site_zone, relay, kept_seconds=0))
    written = Selection(states=(PublicationState.MAPPED, PublicationState.RETRACTED))
    for page in pages_of_snapshots(relay.database, written):
        outdated, sites = [], read_sites(relay.database)
        for item in page:
            row = item.row
            if not has_route(relay.settings, row):
                found.without_route += 1
            elif row.requested not in WITHDRAWALS:
                try:
                    names = _outdated_fields(relay, item, zone_of, sites[row.site].homes)
                except BadInputError as error:
                    found.errors.append(f"p{row.id} cannot be rendered: {error}")
                    continue
                on_post(row, names)
                found.fields.update(names)
                found.unchanged += not names
                outdated += [row.id] if names else []
        found.work.make_due(relay, outdated)
    return found


def _outdated_fields(
    relay: Relay, item: Snapshot, zone_of: Callable[[str], tzinfo], homes: Homes
) -> list[str]:
    """Asks the site only for its time zone and types, so an unchanged post costs it nothing."""
    job = Job(item)
    job.homes = homes
    job.plan = plan = plan_for(relay.settings, item, zone_of, partial(fit_to_type, relay))
    document = plan.document
    if item.row.is_outdated or is_partial(job):
        return []
    if document is None:
        return [] if item.row.state == PublicationState.RETRACTED else ["status"]
    synced = set(map(hashtag_key, plan.routing.tags))
    keys = synced | set(map(hashtag_key, document.hashtags))
    tags = job.notes.tags = known_tags(relay.database, item.row.site, keys)
    render_job(relay.database, job)
    conflicts = item.row.conflicts or {}
    names = {n for n, value in changed_fields(job).items() if conflicts.get(n) != digest(value)}
    if not all(key in tags and tags[key].term_id for key in synced):
        names.add("tags")
    if next_to_upload(job):
        names.add("content")
    return sorted(names)

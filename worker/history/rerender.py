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
from worker.engine.relay import Relay
from worker.mirror.backlog import Work
from worker.mirror.fields import changed_fields, digest
from worker.mirror.job import Job, plan_for
from worker.mirror.media import next_to_upload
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
        outdated = []
        for item in page:
            row = item.row
            if row.site not in relay.settings.mirror_routes(row.chat_id, row.chat_username):
                found.without_route += 1
            elif row.requested not in WITHDRAWALS:
                try:
                    names = _outdated_fields(relay, item, zone_of)
                except BadInputError as error:
                    found.errors.append(f"p{row.id} cannot be rendered: {error}")
                    continue
                on_post(row, names)
                found.fields.update(names)
                found.unchanged += not names
                outdated += [row.id] if names else []
        found.work.make_due(relay, outdated)
    return found


def _outdated_fields(relay: Relay, item: Snapshot, zone_of: Callable[[str], tzinfo]) -> list[str]:
    """Asks the site for its time zone at most, so an unchanged post costs it nothing."""
    job = Job(item)
    job.plan = plan = plan_for(relay.settings, item, zone_of)
    document = plan.document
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

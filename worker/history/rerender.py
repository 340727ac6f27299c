"""Finds the mirrored posts that the present settings would write differently."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cache, partial

from shared.core.errors import BadInputError
from shared.core.hashtags import hashtag_key
from shared.store.mirror.backlog import pages_of_snapshots
from shared.store.mirror.claims import Snapshot
from shared.store.mirror.post_links import public_urls
from shared.store.mirror.publications import locked_publications
from shared.store.mirror.tables import Publication, PublicationState, RequestedAction
from shared.store.mirror.tags import known_tags
from shared.wordpress.blocks.post import Assets, render
from worker.engine.relay import Relay
from worker.mirror.backlog import Work
from worker.mirror.fields import changed_fields, digest, wanted_fields
from worker.mirror.job import Job, plan_for
from worker.mirror.media import attachment_of, next_to_upload, uploads_in_use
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
    for page in pages_of_snapshots(
        relay.database, (PublicationState.MAPPED, PublicationState.RETRACTED)
    ):
        outdated = []
        for item in page:
            row = item.row
            if row.site not in relay.settings.mirror_routes(row.chat_id, row.chat_username):
                found.without_route += 1
            elif row.wish not in (RequestedAction.UNDO, RequestedAction.RETIRE):
                try:
                    names = _outdated_fields(relay, item, zone_of)
                except BadInputError as error:
                    found.errors.append(f"p{row.id} cannot be rendered: {error}")
                    continue
                on_post(row, names)
                found.fields.update(names)
                found.unchanged += not names
                outdated += [row.id] if names else []
        _make_due(relay, outdated, found.work)
    return found


def _outdated_fields(relay: Relay, item: Snapshot, zone_of: Callable[[str], tzinfo]) -> list[str]:
    """Asks the site for its time zone at most, so an unchanged post costs it nothing."""
    job = Job(item)
    job.plan = plan = plan_for(relay.settings, item, zone_of)
    article = plan.article
    if article is None:
        return [] if item.row.state == PublicationState.RETRACTED else ["status"]
    synced = set(map(hashtag_key, plan.routing.tags))
    keys = synced | set(map(hashtag_key, article.hashtags))
    tags = job.notes.tags = known_tags(relay.database, item.row.site, keys)
    assets = Assets(
        attachments={key: attachment_of(upload) for key, upload in uploads_in_use(job).items()},
        tag_urls={key: tag.url for key, tag in tags.items() if tag.url},
        post_urls=public_urls(relay.database, item.row, article.linked_message_ids),
    )
    job.notes.fields = wanted_fields(job, render(article, assets, plan.rules))
    conflicts = item.row.conflicts or {}
    names = {n for n, value in changed_fields(job).items() if conflicts.get(n) != digest(value)}
    if not all(key in tags and tags[key].term_id for key in synced):
        names.add("tags")
    if next_to_upload(job):
        names.add("content")
    return sorted(names)


def _make_due(relay: Relay, ids: Collection[int], work: Work) -> None:
    if not ids:
        return
    with relay.database.transaction() as session:
        rows, now = locked_publications(session, ids)
        for row in rows:
            row.make_due(now, backlog=True)
            work.add(row)

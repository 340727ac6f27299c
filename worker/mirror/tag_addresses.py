"""Follows a tag whose slug has changed, at no cost to a new post."""

from shared.store.mirror.tags import forget_tags, remember_tags, stalest_tags
from shared.wordpress.client import PAGE_SIZE
from worker.engine.relay import Relay
from worker.mirror.attempt import Attempt
from worker.mirror.job import Job
from worker.mirror.render import render_job


def follow_moved_tags(attempt: Attempt, job: Job) -> None:
    """The reply to a lone create shows the draft's tags, before anyone can see their links."""
    groups = ((job.post or {}).get("_embedded") or {}).get("wp:term") or ()
    terms = (term for group in groups if isinstance(group, list) for term in group)
    links = {term.get("id"): term.get("link") for term in terms}
    moved = {
        key: (tag.term_id, link)
        for key, tag in job.notes.tags.items()
        if tag.term_id and (link := links.get(tag.term_id)) and link != tag.url
    }
    if moved:
        job.notes.tags |= remember_tags(attempt.database, attempt.claim.site, moved)
        render_job(attempt.database, job)


def refresh_tags(relay: Relay, site: str, *, older_than: float) -> None:
    """Read a page of the remembered tags again, and go on while some have changed."""
    database, has_changed = relay.database, True
    while has_changed and (tags := stalest_tags(database, site, older_than, PAGE_SIZE)):
        ids = {tag.term_id for tag in tags if tag.term_id}
        include = ",".join(map(str, sorted(ids)))
        terms = relay.wordpress(site).page(
            "/wp/v2/tags", ("id", "link"), include=include, per_page=PAGE_SIZE
        )
        found = {term["id"]: (term["id"], term.get("link", "")) for term in terms}
        forget_tags(database, site, ids - found.keys())
        remember_tags(database, site, {t.key: found[t.term_id] for t in tags if t.term_id in found})
        has_changed = any(found.get(tag.term_id) != (tag.term_id, tag.url) for tag in tags)

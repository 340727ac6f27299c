"""Decides what an update may write, so that people's changes to the post stay. Pure."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from shared.store.mirror.tables import RequestedAction
from worker.mirror.fields import TEXT_FIELDS, UNKNOWN, changed_fields, site_value
from worker.mirror.job import Job
from worker.mirror.merge import guess_base, merge_bodies
from worker.mirror.own_values import base_of, is_same, words_in

_FROM_SETTINGS = ("author", "comment_status", "date_gmt")


@dataclass
class Update:
    """What becomes of the fields that differ from the last write."""

    values: dict[str, Any] = field(default_factory=dict)
    """What each field is to hold on the site."""
    bases: dict[str, Any] = field(default_factory=dict)
    """Our share of each of those, without people's changes."""
    conflicts: set[str] = field(default_factory=set)


def plan_update(job: Job) -> Update:
    """`job.post` is the site's copy."""
    update = Update()
    # The body first, on which the excerpt depends.
    for name, wanted in sorted(changed_fields(job).items(), key=lambda item: item[0] != "content"):
        merged = _merge(job, name, wanted)
        if name == "excerpt" and _quotes_missing_words(job, update, wanted):
            kept = site_value(job.post or {}, name), wanted
            merged = None if "content" in update.conflicts else kept
        if merged is not None:
            update.values[name], update.bases[name] = merged
        if merged is None or merged[1] != wanted:
            update.conflicts.add(name)
    return update


def _merge(job: Job, name: str, wanted: Any) -> tuple[Any, Any] | None:
    """The field's value and our share of it, or None if a person's value is in the way."""
    if job.post is None or name not in job.post:
        return wanted, wanted
    site = site_value(job.post, name)
    if site == wanted or (name, site) == ("status", "trash"):
        return wanted, wanted
    base = base_of(job.row, name, site)
    if name not in TEXT_FIELDS or not (job.homes.former and site):
        return _merge_values(job, name, base, site, wanted)
    # A former address and today's are one, so all three take the newer where any has it.
    newer = partial(job.homes.update, like=f"{site} {wanted}")
    merged = _merge_values(job, name, base and newer(base), newer(site), newer(wanted))
    if merged is None:
        return None
    value, share = merged
    if job.row.mapped_at and value == newer(site):
        value = site
    return value, wanted if share == newer(wanted) else share


def _merge_values(job: Job, name: str, base: Any, site: Any, wanted: Any) -> tuple[Any, Any] | None:
    if base is not None and is_same(name, base, wanted):
        return wanted if site == base else site, wanted
    # Only the author's own edit may overwrite a person's work, never a bulk job.
    if not (job.plan.rules.keep_site_edits or job.row.is_backlog) and base != UNKNOWN:
        return wanted, wanted
    if isinstance(wanted, list):
        removed, added = set(base or ()) - set(wanted), set(wanted) - set(base or ())
        return sorted(set(site) - removed | added), wanted
    author_wins = job.requested == RequestedAction.USE_TELEGRAM
    merged: tuple[Any, Any] | None = None
    if name == "content" and base not in (None, UNKNOWN):
        merged = merge_bodies(base, site, wanted, author_wins=author_wins)
    elif name == "content" and author_wins:
        merged = merge_bodies(guess_base(site, wanted), site, wanted, author_wins=True)
    elif author_wins or _gives_way(name, base, site, wanted):
        merged = wanted, wanted
    # No decision is needed on a person's own excerpt, or between two ways of hiding a post.
    is_minor = name == "excerpt" or (name == "status" and wanted != "publish")
    if is_minor or job.requested == RequestedAction.KEEP_SITE:
        return merged[0] if merged else site, wanted
    return merged


def _gives_way(name: str, base: Any, site: Any, wanted: Any) -> bool:
    if is_same(name, site, wanted):
        return True
    if base is None:
        return not site or name in _FROM_SETTINGS
    # What the author takes back goes, whoever made it public.
    return is_same(name, site, base) or (name, site) == ("status", "publish")


def _quotes_missing_words(job: Job, update: Update, excerpt: str) -> bool:
    """Whether the excerpt would gain words of a change that the body did not get."""
    post = job.post or {}
    body = update.values.get("content", site_value(post, "content"))
    if "excerpt" not in post or not job.row.edited_on_site or body == job.notes.fields["content"]:
        return False
    shown = words_in(f"{body} {site_value(post, 'excerpt')} {job.notes.fields['title']}")
    return not set(words_in(excerpt)) <= set(shown)

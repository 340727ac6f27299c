"""Tells people's changes to a post from ours, and decides what an update may write. Pure."""

import html
from dataclasses import dataclass, field
from typing import Any, get_args

from shared.settings.mirror import PostStatus
from shared.store.mirror_tables import Publication, Wish
from shared.wordpress.client import Resource
from worker.mirror.body import split_body
from worker.mirror.fields import (
    TEXT_FIELDS,
    changed_fields,
    digest,
    post_digest,
    sent_drafts,
    site_value,
    unanswered_values,
)
from worker.mirror.job import Job
from worker.mirror.merge import meanings, merge_bodies, nearest_body

_FROM_SETTINGS = ("author", "comment_status", "date_gmt")
_LEARNT = (*TEXT_FIELDS, *_FROM_SETTINGS, "featured_media", "categories", "tags", "status")
_UNKNOWN = "unknown"
"""In place of our status, where a person may have undone it."""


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
    # The body first: an excerpt must not quote a change that the body does not get.
    for name, wanted in sorted(changed_fields(job).items(), key=lambda item: item[0] != "content"):
        merged = _merge(job, name, wanted)
        if name == "excerpt" and "content" in update.conflicts:
            merged = None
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
    base = _base(job.row, name, site)
    if base is not None and is_same(name, base, wanted):
        return wanted if site == base else site, wanted
    # Only the author's own edit may overwrite a person's work, never a bulk job.
    if not (job.plan.rules.keep_site_edits or job.row.is_backlog) and base != _UNKNOWN:
        return wanted, wanted
    if isinstance(wanted, list):
        removed, added = set(base or ()) - set(wanted), set(wanted) - set(base or ())
        return sorted(set(site) - removed | added), wanted
    author_wins = job.wish == Wish.USE_TELEGRAM
    merged: tuple[Any, Any] | None = None
    if name == "content" and base is not None:
        merged = merge_bodies(base, site, wanted, author_wins=author_wins)
    elif author_wins or _gives_way(name, base, site, wanted):
        merged = wanted, wanted
    # No decision is needed on a person's own excerpt, or between two ways of hiding a post.
    is_minor = name == "excerpt" or (name == "status" and wanted != "publish")
    if is_minor or job.wish == Wish.KEEP_SITE:
        return merged[0] if merged else site, wanted
    return merged


def _gives_way(name: str, base: Any, site: Any, wanted: Any) -> bool:
    if is_same(name, site, wanted):
        return True
    if base is None:
        return not site or name in _FROM_SETTINGS
    # What the author takes back goes, whoever made it public.
    return is_same(name, site, base) or (name, site) == ("status", "publish")


def _base(row: Publication, name: str, site: Any) -> Any:
    """The value of ours from which the site's comes. None if that is not known."""
    bases = _own_values(row, name, in_doubt=row.written.get(name) is None)
    if not bases:
        return None
    if site in bases:
        return site
    if name == "content":
        return nearest_body(site, bases)
    return next((base for base in bases if is_same(name, base, site)), bases[0])


def _own_values(row: Publication, name: str, *, in_doubt: bool) -> list[Any]:
    known = [row.own_values[name]] if name in row.own_values else []
    return known + (unanswered_values(row, name) if known and in_doubt else [])


def is_same(name: str, one: Any, other: Any) -> bool:
    """By meaning: WordPress and its editors rewrite markup at each save."""
    if one == other or name not in TEXT_FIELDS:
        return bool(one == other)
    if name == "content":
        return meanings(split_body(one or "")) == meanings(split_body(other or ""))
    return html.unescape(one or "").split() == html.unescape(other or "").split()


def changed_on_site(row: Publication, post: Resource, *, in_doubt: bool) -> bool:
    """Whether a person has saved the post. In doubt, only its fields can tell."""
    if row.edited_on_site:
        return True
    if not in_doubt and row.post_digest is not None:
        return row.post_digest != post_digest(post)
    if row.own_bodies and digest(site_value(post, "content")) not in row.own_bodies:
        return True
    return any(
        not any(is_same(name, own, site) for own in _own_values(row, name, in_doubt=True))
        for name in row.own_values.keys() & post.keys()
        if (site := site_value(post, name)) is not None
    )


def note_site_edits(row: Publication, post: Resource, *, in_doubt: bool) -> None:
    """Learn from a post that was just read which of its values are ours."""
    row.edited_on_site = changed_on_site(row, post, in_doubt=in_doubt)
    seen = {name: site_value(post, name) for name in post.keys() - row.own_values.keys()}
    own = {
        name: value
        for name, value in seen.items()
        if name in _LEARNT and (not row.edited_on_site or was_written(row, name, value))
    }
    for status in get_args(PostStatus) if "status" in seen else ():
        if was_written(row, "status", status):
            own["status"] = status
    if _may_be_unpublished(row, post):
        own["status"] = _UNKNOWN
    row.own_values = row.own_values | own


def was_written(row: Publication, name: str, value: Any) -> bool:
    """For a post of format 1, of whose values only digests were kept."""
    return digest(value) in [row.written.get(name), *(row.own_bodies if name == "content" else ())]


def _may_be_unpublished(row: Publication, post: Resource) -> bool:
    """A publish was never answered, and the post is as hidden as before, but was saved since."""
    return (
        row.written.get("status") is None
        and unanswered_values(row, "status")[-1:] == ["publish"]
        and site_value(post, "status") == row.own_values.get("status") != "publish"
        and row.post_modified not in (None, post.get("modified_gmt"))
    )


def holds_sent_draft(row: Publication, post: Resource) -> bool:
    names = post.keys() & TEXT_FIELDS
    return any(
        all(is_same(name, draft.get(name, ""), site_value(post, name)) for name in names)
        for draft in sent_drafts(row)
    )

"""A post's fields: what they should be, and how they are compared with what the site has."""

import html
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

from shared.hashtags import hashtag_key
from shared.store.mirror_tables import Publication
from shared.wordpress.client import Resource
from worker.mirror.article import Page
from worker.mirror.job import Job

_BRIEF_REPLY_FIELDS = ("id", "slug", "status", "link", "content.raw")
# Without the excerpt, for which WordPress would render the whole post.
REPLY_FIELDS = (
    *_BRIEF_REPLY_FIELDS,
    *("modified_gmt", "title.raw", "featured_media", "categories", "tags"),
)
READ_FIELDS = (*REPLY_FIELDS, "excerpt.raw", "date_gmt", "author", "comment_status")
BODY_FIELDS = ("content", "excerpt", "featured_media")

_WATCHED = ("modified_gmt", "status", "title", "content", "featured_media", "categories", "tags")


def wanted_fields(job: Job, page: Page) -> dict[str, Any]:
    plan = job.plan
    tags = [job.notes.tags.get(hashtag_key(name)) for name in plan.routing.tags]
    date = datetime.fromtimestamp(min(int(part.payload["date"]) for part in job.item.parts), UTC)
    comments = plan.rules.comments_open
    fields = {
        "title": page.title,
        "content": page.content,
        "excerpt": page.excerpt,
        "featured_media": page.featured_media,
        "categories": sorted(set(plan.routing.category_ids)),
        "tags": sorted({tag.term_id for tag in tags if tag and tag.term_id}),
        "date_gmt": date.replace(tzinfo=None).isoformat(),
        "author": plan.rules.author_id,
        "comment_status": None if comments is None else "open" if comments else "closed",
        "status": plan.status,
    }
    # An empty value only ever clears our own: it must not undo the site's default category.
    return {
        name: value
        for name, value in fields.items()
        if value or (value is not None and name in job.row.written)
    }


def draft_reply_fields(job: Job) -> tuple[str, ...]:
    """Terms and the cover are a tenth of a write's cost, so they wait for the last reply."""
    if job.notes.fields["status"] == "draft":
        return REPLY_FIELDS
    return (*_BRIEF_REPLY_FIELDS, "tags") if job.notes.fields.get("tags") else _BRIEF_REPLY_FIELDS


def changed_fields(job: Job) -> dict[str, Any]:
    """The fields that differ from what was last written, or whose last write is in doubt."""
    written = job.row.written
    return {k: value for k, value in job.notes.fields.items() if written.get(k) != digest(value)}


def site_value(post: Resource, name: str) -> Any:
    value = post.get(name)
    if isinstance(value, dict):
        return value.get("raw")
    if isinstance(value, list):
        return sorted(value)
    # A clock that is behind makes WordPress schedule the post, and publish it in a moment.
    return "publish" if (name, value) == ("status", "future") else value


def note_sending(row: Publication, fields: Mapping[str, Any], now: float) -> None:
    row.written = row.written | dict.fromkeys(fields)
    row.written_at = row.written_at | dict.fromkeys(fields, now)
    row.post_digest = None
    if "content" in fields:
        row.own_bodies = [*row.own_bodies, _words_digest(fields["content"])][-20:]


def note_written(row: Publication, fields: Mapping[str, Any], post: Resource) -> None:
    """`post` is the site's copy, which now has these fields."""
    row.written = row.written | {name: digest(value) for name, value in fields.items()}
    if "content" in fields:
        # While an earlier write may still land, its body is ours too.
        earlier = row.own_bodies[:-1] if row.recheck_at is not None else []
        row.own_bodies = [*earlier, digest(site_value(post, "content"))]
    note_seen(row, post)


def note_seen(row: Publication, post: Resource) -> None:
    row.post_url, row.post_status = post.get("link"), site_value(post, "status")
    # A draft's brief reply shows too little to tell a person's changes by.
    row.post_digest = _post_digest(post) if "modified_gmt" in post else None


def body_changed_on_site(row: Publication, post: Resource) -> bool:
    body = site_value(post, "content") or ""
    return bool(row.own_bodies) and not {digest(body), _words_digest(body)} & set(row.own_bodies)


def changed_on_site(row: Publication, post: Resource, *, in_doubt: bool) -> bool:
    """Whether a person has edited the post. In doubt, only its body can tell."""
    if in_doubt or row.post_digest is None:
        return row.edited_on_site or body_changed_on_site(row, post)
    return row.edited_on_site or row.post_digest != _post_digest(post)


def digest(value: Any) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()


def _post_digest(post: Resource) -> str:
    return digest([site_value(post, name) for name in _WATCHED])


def _words_digest(body: str) -> str:
    """Recognises a body whose write was never answered, which WordPress may have filtered."""
    return digest(html.unescape(re.sub(r"<[^<>]*>", " ", body)).split())

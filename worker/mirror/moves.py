"""Keeps a site's former addresses out of what is written, and out of merges. Pure.

After a move a post's text has the old addresses, or the new ones if somebody has replaced them.
Neither is an editor's change, and neither is worth a write.
"""

from collections.abc import Mapping
from typing import Any

from shared.store.mirror.tables import Publication
from shared.wordpress.client import Resource
from shared.wordpress.homes import Homes
from worker.mirror.fields import TEXT_FIELDS, digest, post_digest, site_value
from worker.mirror.job import Job


def use_new_addresses(job: Job) -> None:
    """Of the files, tags and posts in the rendered body. An author's own links stay."""
    homes, row, body = job.homes, job.row, job.notes.fields.get("content")
    if not (homes.former and body):
        return
    moved = homes.update(body, " ".join(map(homes.current, job.notes.addresses)))
    forms = [homes.respell(moved, row.own_values.get("content", "")), *homes.earlier_forms(moved)]
    as_written = (f for f in forms if row.mapped_at and digest(f) == row.written.get("content"))
    job.notes.fields["content"] = next(as_written, moved)


def follow_replacement(row: Publication, post: Resource, homes: Homes) -> None:
    """Spell what we wrote as the post does now."""
    if not homes.former:
        return
    texts = {name: site_value(post, name) or "" for name in TEXT_FIELDS if name in post}
    as_we_wrote = {n: homes.respell(text, row.own_values.get(n) or "") for n, text in texts.items()}
    unreplaced = zip(*map(homes.earlier_forms, texts.values()), strict=True)
    for earlier in (as_we_wrote, *(dict(zip(texts, form, strict=True)) for form in unreplaced)):
        if row.post_digest == post_digest(post | {n: {"raw": t} for n, t in earlier.items()}):
            row.post_digest = post_digest(post)
        if "content" in texts and digest(earlier["content"]) in row.own_bodies:
            row.own_bodies = [*dict.fromkeys([*row.own_bodies, digest(texts["content"])])]

    def respelt(values: Mapping[str, Any]) -> dict[str, Any]:
        return {n: homes.respell(v, texts[n]) if v and n in texts else v for n, v in values.items()}

    row.own_values = respelt(row.own_values)
    row.unanswered_writes = list(map(respelt, row.unanswered_writes))

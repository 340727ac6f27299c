"""What a post's fields should be. Asks the site for nothing."""

from datetime import UTC, datetime
from typing import Any

from shared.core.hashtags import hashtag_key
from shared.store.database import Database
from shared.store.mirror.post_links import public_urls
from shared.wordpress.blocks.post import Assets, PostFields, render
from worker.mirror.job import Job
from worker.mirror.media import attachment_of, is_partial, uploads_in_use
from worker.mirror.moves import use_new_addresses


def render_job(database: Database, job: Job) -> None:
    """Fill in `job.notes.fields`, from the tags and uploads that the job has by now."""
    document = job.plan.document
    if document is None:
        # Telegram reports no deletions, so failing the filter is how an author retracts.
        job.notes.fields = {"status": "draft"}
        return
    uploads = uploads_in_use(job)
    assets = Assets(
        attachments={key: attachment_of(upload) for key, upload in uploads.items()},
        tag_urls={key: tag.url for key, tag in job.notes.tags.items() if tag.url},
        post_urls=public_urls(database, job.row, document.linked_message_ids),
    )
    job.notes.fields = _wanted_fields(job, render(document, assets, job.plan.rules))
    shown = [u for u in job.uploads if u.attachment_id] if is_partial(job) else uploads.values()
    job.notes.shown_uploads = [upload.id for upload in shown]
    files = (url for upload in uploads.values() for url in (upload.url, upload.large_url) if url)
    job.notes.addresses = [*files, *assets.tag_urls.values(), *assets.post_urls.values()]
    use_new_addresses(job)


def _wanted_fields(job: Job, page: PostFields) -> dict[str, Any]:
    plan = job.plan
    tags = [job.notes.tags.get(hashtag_key(name)) for name in plan.routing.tags]
    date = datetime.fromtimestamp(job.date, UTC)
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

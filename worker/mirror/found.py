"""Gives a publication a post that was found on the site, with its messages and files."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from shared.store.database import Session
from shared.store.mirror.claims import snapshots
from shared.store.mirror.found import add_stubs
from shared.store.mirror.ledger import save_upload, uploads_of
from shared.store.mirror.ledger_tables import FOUND_FILE, Upload, UploadState
from shared.store.mirror.tables import Publication
from shared.wordpress.client import PAGE_SIZE, Resource, WordPressClient
from shared.wordpress.marks import Mark, marks_in
from worker.mirror.fields import TEXT_FIELDS, note_seen, raw_body, site_value
from worker.mirror.marking import is_mark_of
from worker.mirror.media import FILE_STATUSES, MEDIA_FIELDS, note_attachment
from worker.mirror.slugs import hash_in

_ATTACHMENT_ID = re.compile(r'<!-- wp:(?:image|video|audio|file) \{[^>]*?"id":(\d+)|wp-image-(\d+)')


def own_mark(row: Publication, post: Resource) -> Mark | None:
    return next((mark for mark in marks_in(raw_body(post)) if is_mark_of(mark, row)), None)


def shown_file_ids(post: Resource, mark: Mark | None) -> list[int]:
    """In their order. Without a mark, people's files may be among them."""
    if mark:
        return [number for _, number in mark.files]
    in_body = (int(one or other) for one, other in _ATTACHMENT_ID.findall(raw_body(post)))
    return list(filter(None, dict.fromkeys([post.get("featured_media") or 0, *in_body])))


def read_files(site: WordPressClient, ids: Sequence[int]) -> dict[int, Resource]:
    def pages() -> Iterator[Resource]:
        for start in range(0, len(ids), PAGE_SIZE):
            some = ",".join(map(str, ids[start : start + PAGE_SIZE]))
            yield from site.find("/wp/v2/media", MEDIA_FIELDS, include=some, status=FILE_STATUSES)

    return {attachment["id"]: attachment for attachment in pages()}


def own_files(post: Resource, mark: Mark | None, files: dict[int, Resource]) -> list[Resource]:
    shown = [files[number] for number in shown_file_ids(post, mark) if number in files]
    # Format 1 gave its uploads no parent.
    return [
        file
        for file in shown
        if (mark or hash_in(file.get("slug"))) and file.get("post") in (None, 0, post["id"])
    ]


def take_over(
    session: Session,
    row: Publication,
    post: Resource,
    mark: Mark | None,
    files: Sequence[Resource],
    now: float,
) -> None:
    """No part of the post counts as ours until `adopted.py` shows it. Lock the chat first."""
    row.take_post(post["id"])
    row.slug = row.slug or post["slug"].partition("__trashed")[0]
    row.mapped_at, row.marked_at = row.mapped_at or now, mark.written_at if mark else None
    row.written, row.own_values, row.edited_on_site = {}, {}, True
    row.trial_status, row.adopted_parts = None, mark.size if mark else 1
    note_seen(row, post)
    if mark:
        add_stubs(session, row, mark, date_of(post))
    add_files(session, row, mark, files, now)


def is_ahead(row: Publication, post: Resource) -> bool:
    """Its mark is of a later write than any that the database has made."""
    mark = own_mark(row, post)
    return mark is not None and mark.written_at > (row.marked_at or 0)


def is_behind(row: Publication, post: Resource) -> bool:
    """It was last saved before a save that the database has seen."""
    return "" < (post.get("modified_gmt") or "") < (row.post_modified or "")


def follow_newer(
    session: Session, row: Publication, post: Resource, files: Sequence[Resource], now: float
) -> None:
    """For a post that is ahead, or was just taken over. Lock the chat first."""
    if mark := own_mark(row, post):
        _doubt_texts(row, mark)
        row.written = {}
        row.own_values = {name: v for name, v in row.own_values.items() if name != "status"}
        add_stubs(session, row, mark, date_of(post))
        add_files(session, row, mark, files, now)
        (item,) = snapshots(session, [row])
        has_news = not row.is_idle and any(p.changed_at >= mark.written_at for p in item.parts)
        row.marked_at, row.is_outdated = mark.written_at, not has_news


def follow_older(session: Session, row: Publication, post: Resource) -> None:
    """For a post that is behind: what the site has lost of it is to be written again."""
    _doubt_texts(row, mark := own_mark(row, post))
    doubt_files(session, row)
    row.written = dict.fromkeys(row.written)
    ours = {name: value for name, value in row.own_values.items() if not isinstance(value, list)}
    cover, status = site_value(post, "featured_media"), site_value(post, "status")
    if not cover or cover in {upload.attachment_id for upload in uploads_of(session, row.id)}:
        ours["featured_media"] = cover
    row.own_values = ours | ({"status": status} if status != row.post_status else {})
    row.marked_at = mark.written_at if mark else None
    note_seen(row, post)


def doubt_files(session: Session, row: Publication) -> None:
    """Its next attempt looks each up, and sends again those that are gone."""
    for upload in uploads_of(session, row.id):
        if upload.state in (UploadState.ATTACHED, UploadState.REVIEW):
            upload.state = UploadState.UPLOADED


def _doubt_texts(row: Publication, mark: Mark | None) -> None:
    """The post does not hold the write that the database remembers, so its mark must tell."""
    row.own_values = {n: v for n, v in row.own_values.items() if n not in TEXT_FIELDS}
    row.written = row.written | {name: None for name in TEXT_FIELDS if name in row.written}
    row.adopted_parts = max(row.adopted_parts or 1, mark.size if mark else 1)
    row.edited_on_site, row.own_bodies = True, []


def add_files(
    session: Session, row: Publication, mark: Mark | None, files: Sequence[Resource], now: float
) -> None:
    """To the ledger, each with what `adopted.py` needs to tell which message's it is."""
    known = {upload.attachment_id for upload in uploads_of(session, row.id)}
    digests = {number: digest for digest, number in mark.files} if mark else {}
    for file in files:
        if file["id"] not in known:
            size = (file.get("media_details") or {}).get("filesize") or 0
            upload = Upload(
                publication_id=row.id,
                file_key=f"{FOUND_FILE}{digests.get(file['id'], '')}:{size}:{file['id']}",
                slug=file["slug"],
                parent_id=file.get("post") or None,
                state=UploadState.ATTACHED,
                created_at=now,
            )
            note_attachment(upload, file)
            save_upload(session, upload)
    session.flush()


def date_of(post: Resource) -> int:
    """0 if it has none that can be read."""
    try:
        return int(datetime.fromisoformat(f"{post.get('date_gmt')}Z").timestamp())
    except ValueError:
        return 0

"""Makes a post's mark, and tells from a mark which of a post's blocks were ours. Pure."""

import html
import re
from collections.abc import Mapping
from typing import Any

from shared.store.inbox.tables import Part
from shared.store.mirror.ledger_tables import FOUND_FILE, UploadState
from shared.store.mirror.tables import Publication
from shared.telegram.forwards import forwarded_place, place_digest
from shared.telegram.messages import parse_message
from shared.wordpress.marks import RETRACTED, Mark, short_digest
from worker.mirror.body import BodyBlock, join_body, split_body
from worker.mirror.fields import UNKNOWN
from worker.mirror.job import Job

_FILE_BLOCK = re.compile(r"<!-- wp:(group|file|pressrelay/file)\b|<(img|video|audio)\s")
_FILE_FLAG = "f-"


def make_mark(job: Job, ours: Mapping[str, Any], now: float) -> Mark:
    """`ours` is our share of the fields that are being written."""
    row, parts = job.row, [*job.item.parts, *job.item.stubs]
    values = {**row.own_values, **ours}
    album = next((part.media_group_id for part in parts if part.media_group_id), "")
    uploads = {upload.id: upload for upload in job.uploads}
    shown = job.notes.shown_uploads
    if shown is None:
        shown = [upload.id for upload in job.uploads if upload.state == UploadState.ATTACHED]
    # One that a person had hidden before must not come back by itself.
    is_retraction = job.plan.document is None and row.own_values.get("status") != UNKNOWN
    return Mark(
        chat=short_digest(row.chat_id),
        album=album if re.fullmatch(r"[\w-]{1,40}", album, re.ASCII) else "",
        size=max(len(parts), row.adopted_parts or 0),
        message_ids=tuple(sorted(part.message_id for part in parts)),
        captioned_ids=tuple(part.message_id for part in parts if part.has_words),
        made_at=int(row.created_at),
        written_at=int(now),
        status=RETRACTED if is_retraction else job.plan.status,
        title=text_digest(values.get("title")),
        excerpt=text_digest(values.get("excerpt")),
        blocks=tuple(map(_block_digest, split_body(values.get("content", "")))),
        term_ids=(*values.get("categories", ()), *values.get("tags", ())),
        files=tuple(
            (file_digest(upload.file_key), upload.attachment_id or 0)
            for upload in (uploads[number] for number in shown)
        ),
        forwards=tuple((p.message_id, digest) for p in parts if (digest := _original_digest(p))),
    )


def is_mark_of(mark: Mark, row: Publication) -> bool:
    is_same_album = bool(mark.album) and row.key.endswith(f":{mark.album}")
    is_same_message = row.message_id in mark.message_ids or is_same_album
    return is_same_message and mark.chat == short_digest(row.chat_id)


def is_made_by(mark: Mark, row: Publication) -> bool:
    """Not by the same message's row in a database that was lost."""
    return mark.made_at == int(row.created_at)


def text_digest(text: str | None) -> str:
    return short_digest(" ".join(html.unescape(text or "").split()))


def file_digest(file_key: str) -> str:
    return file_key.split(":")[1] if file_key.startswith(FOUND_FILE) else short_digest(file_key)


def shows_files(block: BodyBlock) -> bool:
    """Or a card, which may stand for a file."""
    return bool(_FILE_BLOCK.search(block.html))


def marked_body(mark: Mark, *bodies: str) -> str:
    """The body that the mark was made for, with a blank for each block that is in none of these."""
    known = {_block_digest(block): block for body in bodies for block in split_body(body)}
    return join_body([known.get(digest) or _blank(digest) for digest in mark.blocks])


def _original_digest(part: Part) -> str | None:
    if part.is_stub or part.forward_key is None:
        return part.forward_key
    place = forwarded_place(parse_message(part.payload))
    return place_digest(place) if place else None


def _blank(digest: str) -> BodyBlock:
    kind = "file" if digest.startswith(_FILE_FLAG) else "text"
    return BodyBlock(f'<!-- wp:pressrelay/{kind} {{"digest":"{digest}"}} /-->')


def _block_digest(block: BodyBlock) -> str:
    return f"{_FILE_FLAG * shows_files(block)}{short_digest(block.meaning)[:6]}"

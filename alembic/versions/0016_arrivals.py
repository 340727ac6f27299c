"""What tells a forward's original, and an edit of an old message that was never seen."""

import json
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_PAGE_SIZE = 500
_FILE_KINDS = ("video", "animation", "video_note", "audio", "voice", "document")


def upgrade() -> None:
    for name in ("holds_source", "is_unseen_edit"):
        op.add_column(
            "publications", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    for name in ("forward_key", "content_digest"):
        op.add_column("parts", sa.Column(name, sa.Text()))
    _describe_parts()
    for name in ("forward_key", "content_digest"):
        given = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"parts_by_{name}", "parts", [name], sqlite_where=given, postgresql_where=given
        )
    _note_unseen_edits()


def _run(sql: str, values: Any = None) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(sql), values)


def _describe_parts() -> None:
    last = {"chat_id": -(2**63) + 1, "message_id": -(2**63) + 1}
    while rows := _run(
        f"""SELECT chat_id, message_id, payload FROM parts
        WHERE (chat_id, message_id) > (:chat_id, :message_id)
        ORDER BY chat_id, message_id LIMIT {_PAGE_SIZE}""",
        last,
    ).all():
        places = [{"chat_id": row.chat_id, "message_id": row.message_id} for row in rows]
        _run(
            """UPDATE parts SET forward_key = :key, content_digest = :digest
            WHERE chat_id = :chat_id AND message_id = :message_id""",
            [at | _keys(json.loads(row.payload)) for at, row in zip(places, rows, strict=True)],
        )
        last = places[-1]


def _keys(message: dict[str, Any]) -> dict[str, Any]:
    poll = message.get("poll") or {}
    words = str(message.get("text") or message.get("caption") or poll.get("question") or "")
    files = [*(message.get("photo") or ()), *(message.get(kind) or {} for kind in _FILE_KINDS)]
    size = max(_whole(file.get("file_size")) for file in files)
    content = "".join(words.split()) or str(size or "")
    digest = sha256(content.encode(errors="replace")).hexdigest()[:16] if content else None
    if (origin := message.get("forward_origin")) is None:
        return {"key": None, "digest": digest}
    place = _whole((origin.get("chat") or {}).get("id")), _whole(origin.get("message_id"))
    return {"key": f"{place[0]}:{place[1]}" if all(place) else digest, "digest": digest}


def _whole(number: Any) -> int:
    """A submitted message may give 7 as "7.0"."""
    return int(float(number or 0))


def _note_unseen_edits() -> None:
    """Those that were over a day old when they came, came only as edits, and have no post yet."""
    versions = _run(
        """SELECT publications.id, version FROM publications
        JOIN part_uses ON publication_id = publications.id
        JOIN parts ON parts.chat_id = part_uses.chat_id AND parts.message_id = part_uses.message_id
        WHERE is_archive AND import_id IS NULL AND post_id IS NULL AND slug IS NULL"""
    ).all()
    only_edits: dict[int, bool] = {}
    for row in versions:
        is_live, _, is_edit, *_ = json.loads(row.version)
        only_edits[row.id] = only_edits.get(row.id, True) and is_live and is_edit
    for number in filter(only_edits.get, only_edits):
        _run("UPDATE publications SET is_unseen_edit = true WHERE id = :id", {"id": number})

"""Mends names and addresses in which format 1 hid a weak password."""

import json
import time
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_SPOILT = "LIKE '%[hidden]%'"


def upgrade() -> None:
    names = f"""SELECT id, payload FROM parts JOIN publications ON id = publication_id
        WHERE chat_username {_SPOILT}"""
    for row in _run(names).all():
        name = json.loads(row.payload)["chat"].get("username")
        _run("UPDATE publications SET chat_username = :name WHERE id = :id", name=name, id=row.id)

    # The rest is asked of the site anew, by the posts that may show it.
    posts = f"""SELECT id, written FROM publications WHERE state = 'mapped' AND (post_url {_SPOILT}
        OR id IN (SELECT publication_id FROM uploads WHERE url {_SPOILT})
        OR site IN (SELECT site FROM tags WHERE url {_SPOILT}))"""
    for row in _run(posts).all():
        _run(
            """UPDATE publications SET written = :written, due_at = :now, is_backlog = :is_backlog
            WHERE id = :id""",
            written=json.dumps(json.loads(row.written) | {"content": None}),
            now=time.time(),
            is_backlog=True,
            id=row.id,
        )
    _run(f"UPDATE uploads SET state = 'uploaded' WHERE state = 'attached' AND url {_SPOILT}")
    _run(f"DELETE FROM tags WHERE url {_SPOILT}")


def _run(sql: str, **values: object) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(sql), values)

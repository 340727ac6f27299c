"""The chats behind @names, the albums that wait for ingest, and an end to ephemeral messages."""

import json
import time
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_ALBUM_WAIT_SECONDS = 120
_EPHEMERAL = "an ephemeral message is private"


def upgrade() -> None:
    op.create_table(
        "chat_names",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("chat_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("chat_names_pk")),
    )
    op.create_table(
        "album_waits",
        sa.Column("publication_id", _ROW_ID, nullable=False),
        sa.Column("quiet_until", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["publication_id"], ["publications.id"], name=op.f("album_waits_publication_id_fk")
        ),
        sa.PrimaryKeyConstraint("publication_id", name=op.f("album_waits_pk")),
    )
    _withdraw_ephemeral_messages()
    _tie_names_to_chats()
    _let_staged_albums_wait()


def _run(sql: str, **values: object) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(sql), values)


def _withdraw_ephemeral_messages() -> None:
    unread = _run("SELECT id, unread_update FROM publications WHERE unread_update IS NOT NULL")
    for row in unread.all():
        update = json.loads(row.unread_update)
        if any(
            isinstance(m, dict) and m.get("message_id") == 0 for m in (update, *update.values())
        ):
            _run("DELETE FROM publications WHERE id = :id", id=row.id)

    for part in _run("SELECT publication_id, payload FROM parts WHERE message_id = 0").all():
        given = {"id": part.publication_id, "now": time.time()}
        first = _run(
            "SELECT min(message_id) FROM parts WHERE publication_id = :id AND message_id <> 0",
            **given,
        ).scalar()
        if first is not None:
            # The rest of the album is public, and is written again without this part.
            _run("DELETE FROM parts WHERE publication_id = :id AND message_id = 0", **given)
            _run(
                """UPDATE publications SET message_id = :first, revision = revision + 1,
                due_at = CASE WHEN state = 'mapped' THEN :now ELSE due_at END WHERE id = :id""",
                first=first,
                **given,
            )
            continue
        message = json.loads(part.payload)
        bare = json.dumps({key: message[key] for key in ("message_id", "date", "chat")})
        _run("UPDATE parts SET payload = :bare WHERE publication_id = :id", bare=bare, **given)
        _run(
            """UPDATE publications SET wish = 'retire', title = 'An ephemeral message',
            reason = :why, revision = revision + 1, failures = 0, strikes = 0,
            state = CASE WHEN post_id IS NOT NULL THEN 'mapped'
                WHEN create_sent THEN 'pending' ELSE 'retired' END,
            due_at = CASE WHEN post_id IS NOT NULL OR create_sent THEN :now END
            WHERE id = :id""",
            why=_EPHEMERAL,
            **given,
        )


def _tie_names_to_chats() -> None:
    mirrored = _run(
        """SELECT route, chat_id, min(created_at) AS since FROM publications
        WHERE route LIKE '%@%' AND chat_id <> 0 GROUP BY route, chat_id ORDER BY min(id)"""
    ).all()
    announced = _run(
        """SELECT chat AS route, chat_id, min(coalesce(sent_at, updated_at)) AS since
        FROM announcements WHERE messenger = 'telegram' AND chat LIKE '@%' AND chat_id IS NOT NULL
        GROUP BY chat, chat_id"""
    ).all()
    owners: dict[str, int] = {}
    for use in sorted([*mirrored, *announced], key=lambda use: use.since):
        owners.setdefault(use.route.rpartition(":")[2], use.chat_id)
    for name, owner in owners.items():
        _run("INSERT INTO chat_names (name, chat_id) VALUES (:name, :id)", name=name, id=owner)

    for use in mirrored:
        route, chat_id = use.route, use.chat_id
        name = route.rpartition(":")[2]
        if chat_id != owners[name]:
            _run(
                """UPDATE publications SET state = 'held', reason = :why, due_at = NULL
                WHERE route = :route AND chat_id = :chat_id AND wish IS NULL
                AND (due_at IS NOT NULL OR state = 'failed')""",
                why=f"it comes from chat {chat_id}, but {name} first belonged to chat "
                f"{owners[name]}. If the new chat is yours, put chat = {chat_id} in the route; "
                "or `retry` accepts this one post, and `retire` drops it",
                route=route,
                chat_id=chat_id,
            )


def _let_staged_albums_wait() -> None:
    staged = "state = 'staged' AND due_at IS NOT NULL"
    _run(f"INSERT INTO album_waits SELECT id, due_at FROM publications WHERE {staged}")
    until = time.time() + _ALBUM_WAIT_SECONDS
    _run(f"UPDATE publications SET due_at = :until WHERE {staged} AND due_at < :until", until=until)

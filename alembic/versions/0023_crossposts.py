"""A delivery's document may be a Telegram post, whose messages have several files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    columns: tuple[sa.Column[Any], ...] = (
        *(_counted(name) for name in ("from_chat_id", "revision", "shown_revision")),
        sa.Column("is_routine", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("album_quiet_until", sa.Double()),
        sa.Column("refusals", sa.Text()),
    )
    for column in columns:
        op.add_column("announcements", column)
    op.add_column("pieces", sa.Column("files", sa.Text()))
    # Both only spared an unsent announcement a request, and its cover gets another try.
    op.execute("ALTER TABLE announcements DROP COLUMN cover_refusal")
    op.execute("UPDATE announcements SET saved = NULL WHERE saved IS NOT NULL")

    op.drop_index("announcements_attached", "announcements")
    key = ["site", "post_id", "messenger", "chat", "from_chat_id"]
    _index("announcements_attached", key, "NOT is_detached", unique=True)
    _index("announcements_albums", ["album_quiet_until"], "album_quiet_until IS NOT NULL")
    op.create_table(
        "delivery_parts",
        sa.Column("chat_id", sa.BigInteger(), nullable=False),
        sa.Column("message_id", sa.BigInteger(), nullable=False),
        sa.Column("delivery_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("chat_id", "message_id", "delivery_id", name="delivery_parts_pk"),
        sa.ForeignKeyConstraint(
            ["delivery_id"], ["announcements.id"], name="delivery_parts_delivery_id_fk"
        ),
    )
    op.create_index("delivery_parts_by_delivery_id", "delivery_parts", ["delivery_id"])


def _counted(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")


def _index(name: str, columns: list[str], where: str, *, unique: bool = False) -> None:
    rows = sa.text(where)
    op.create_index(
        name, "announcements", columns, unique=unique, sqlite_where=rows, postgresql_where=rows
    )

"""A channel's interval, and what lets a retracted announcement return."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for table, name, kind, default in (
        ("channels", "interval_until", sa.Double(), sa.text("0")),
        ("announcements", "is_delete_unanswered", sa.Boolean(), sa.false()),
        ("announcements", "retractions", sa.BigInteger(), sa.text("0")),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.create_table(
        "retracted_messages",
        sa.Column("messenger", sa.Text(), nullable=False),
        sa.Column("chat_id", sa.BigInteger(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("messenger", "chat_id", "message_id"),
    )
    op.execute(
        """INSERT INTO retracted_messages SELECT DISTINCT messenger, chat_id, message_id
        FROM announcements WHERE state = 'retracted' AND message_id IS NOT NULL"""
    )
    # A rate limit leaves a problem, so any other wait is the interval.
    op.execute(
        "UPDATE channels SET interval_until = not_before, not_before = 0 WHERE problem IS NULL"
    )

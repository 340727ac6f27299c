"""What a site is known by, and the messages that outlive its records."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    for name in ("url", "home", "files_home", "former_homes", "landmarks"):
        op.add_column("sites", sa.Column(name, sa.Text()))
    for name in ("known_since", "checked_at"):
        op.add_column("sites", sa.Column(name, sa.Double()))
    op.create_table(
        "past_messages",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("messenger", sa.Text(), nullable=False),
        sa.Column("chat_id", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text()),
        sa.Column("text_digest", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="past_messages_pk"),
    )
    op.create_index(
        "past_messages_by_chat_id_message_id", "past_messages", ["chat_id", "message_id"]
    )

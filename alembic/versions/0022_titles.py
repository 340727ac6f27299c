"""What the services call the chats, and indexes for the console's chart."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.create_table(
        "chat_titles",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("url", sa.Text()),
        sa.Column("asked_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="chat_titles_pk"),
    )
    for table, column in (("publications", "mapped_at"), ("announcements", "sent_at")):
        rows = sa.text(f"{column} IS NOT NULL")
        name = f"{table}_by_{column}"
        op.create_index(name, table, [column], sqlite_where=rows, postgresql_where=rows)

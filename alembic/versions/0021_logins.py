"""The console's sessions, and the record of who did what."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "logins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("seal", sa.Text(), nullable=False),
        sa.Column("began_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="logins_pk"),
    )
    items = {"publication_id": "publications.id", "delivery_id": "announcements.id"}
    op.create_table(
        "actions",
        sa.Column("id", row_id, nullable=False),
        sa.Column("route", sa.Text(), nullable=False),
        *(sa.Column(column, row_id) for column in items),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("user_name", sa.Text()),
        sa.Column("done_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="actions_pk"),
        *(
            sa.ForeignKeyConstraint([column], [item], f"actions_{column}_fk", ondelete="CASCADE")
            for column, item in items.items()
        ),
    )
    for column in items:
        op.create_index(f"actions_by_{column}", "actions", [column])

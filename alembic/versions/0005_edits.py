"""What a merge of an author's and an editor's changes needs."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for column in (
        sa.Column("own_values", sa.Text(), nullable=False, server_default="{}"),
        sa.Column("unanswered_writes", sa.Text(), nullable=False, server_default="[]"),
        sa.Column("post_modified", sa.Text()),
        sa.Column("conflicts", sa.Text()),
    ):
        op.add_column("publications", column)
    op.execute("""UPDATE publications SET conflicts = '{"content":""}' WHERE body_kept""")
    op.drop_column("publications", "body_kept")
    op.add_column(
        "publications",
        sa.Column("is_overridden", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    in_conflict = sa.text("conflicts IS NOT NULL")
    op.create_index(
        "publications_in_conflict",
        "publications",
        ["route"],
        sqlite_where=in_conflict,
        postgresql_where=in_conflict,
    )

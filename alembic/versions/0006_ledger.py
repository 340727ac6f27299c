"""Each upload's parent."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    with op.batch_alter_table("uploads") as uploads:
        uploads.drop_column("for_update")
        uploads.add_column(sa.Column("parent_id", sa.BigInteger(), nullable=True))
    without_parent = sa.text("parent_id IS NULL")
    op.create_index(
        "uploads_without_parent",
        "uploads",
        ["publication_id"],
        sqlite_where=without_parent,
        postgresql_where=without_parent,
    )

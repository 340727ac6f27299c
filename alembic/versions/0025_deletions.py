"""A message can be found deleted, which each of its posts and crossposts may follow."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.add_column("parts", sa.Column("missing_at", sa.Double()))
    rows = sa.text("missing_at IS NOT NULL")
    op.create_index("parts_missing", "parts", ["chat_id"], sqlite_where=rows, postgresql_where=rows)
    for table in ("part_uses", "delivery_parts"):
        op.add_column(table, sa.Column("deletion", sa.Text()))

"""A piece that was sent again knows the requests before, whose messages may yet come."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("pieces", sa.Column("lost", sa.Text()))
    for column, index in (("twin_due_at", "twins"), ("twin_at", "by_twin_at")):
        op.add_column("announcements", sa.Column(column, sa.Double()))
        rows = sa.text(f"{column} IS NOT NULL")
        name = f"announcements_{index}"
        op.create_index(name, "announcements", [column], sqlite_where=rows, postgresql_where=rows)

"""A message knows its cover and address, and what a person has asked of it."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    # These stay unknown, so what changed before the upgrade edits and flags nothing.
    op.add_column("announcements", sa.Column("seen_cover_id", sa.BigInteger()))
    op.add_column("pieces", sa.Column("url", sa.Text()))
    op.add_column("pieces", sa.Column("cover", sa.Text()))
    for table, name in (("announcements", "is_to_delete"), ("pieces", "is_to_update")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )

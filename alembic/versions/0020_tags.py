"""Forgets tags that may have been matched by their slug alone, as `#ano` was to `año`."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    # The table only saves requests, and holds no names by which to tell the wrong rows.
    op.execute("DELETE FROM tags")

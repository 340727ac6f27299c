"""One set of columns for failures, with a reason code."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for table in ("publications", "announcements", "sites", "channels", "feeds", "watches"):
        op.add_column(table, sa.Column("reason_code", sa.Text()))
    for table in ("feeds", "watches"):
        op.add_column(table, sa.Column("failing_since", sa.Double()))
    for table in ("sites", "channels", "feeds", "watches"):
        op.alter_column(table, "problem", new_column_name="reason")
    # The next failure gives the exact code.
    op.execute("UPDATE sites SET reason_code = 'bad_settings' WHERE needs_setup")
    op.drop_column("sites", "needs_setup")
    # These were named after their reason's text. Kept, each would end with a false all-clear.
    op.execute("DELETE FROM alerts WHERE cause LIKE 'failed:%'")

"""A channel's interval, and what lets a retracted announcement return."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for table, name, kind, default in (
        ("channels", "interval_until", sa.Double(), sa.text("0")),
        ("announcements", "is_retracting", sa.Boolean(), sa.false()),
        ("announcements", "retractions", sa.BigInteger(), sa.text("0")),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    # A rate limit leaves a problem, so any other wait is the interval.
    op.execute(
        "UPDATE channels SET interval_until = not_before, not_before = 0 WHERE problem IS NULL"
    )

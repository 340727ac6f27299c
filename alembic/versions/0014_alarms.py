"""Signs that the database and a site disagree."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "alarms",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("reason_code", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("raised_at", sa.Double(), nullable=False),
        sa.Column("ends_at", sa.Double()),
        sa.PrimaryKeyConstraint("site", "reason_code", name="alarms_pk"),
        sa.ForeignKeyConstraint(["site"], ["sites.name"], "alarms_site_fk", onupdate="CASCADE"),
    )

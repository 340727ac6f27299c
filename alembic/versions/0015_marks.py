"""What it takes to know a post by more than its id, and to adopt one that was forgotten."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("publications", sa.Column("marked_at", sa.Double()))
    op.add_column("publications", sa.Column("adopted_parts", sa.BigInteger()))
    op.add_column(
        "publications",
        sa.Column("is_outdated", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "found_posts",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("post_id", sa.BigInteger(), nullable=False),
        sa.Column("sign", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("site", "post_id", "sign", name="found_posts_pk"),
        sa.ForeignKeyConstraint(
            ["site"], ["sites.name"], "found_posts_site_fk", onupdate="CASCADE"
        ),
    )
    op.create_index("found_posts_by_site_sign", "found_posts", ["site", "sign"])

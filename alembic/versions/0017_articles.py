"""An announcement knows its article by more than its id, and may outlive that id."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    # SQLite drops a constraint by copying the table, and meanwhile the pieces have no parent.
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = ON")
    with op.batch_alter_table("announcements") as batch:
        batch.drop_constraint("announcements_unique_site_post_id_messenger_chat")
        batch.add_column(sa.Column("traits", sa.Text()))
        batch.add_column(sa.Column("origin", sa.Text()))
        batch.add_column(sa.Column("gone_at", sa.Double()))
        for name in ("is_detached", "is_cleared_to_retract"):
            batch.add_column(
                sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
            )
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = OFF")
    op.add_column(
        "feeds", sa.Column("import_released_at", sa.Double(), nullable=False, server_default="0")
    )
    key = ["site", "post_id", "messenger", "chat"]
    op.create_index("announcements_by_site_post_id", "announcements", key[:2])
    _create_partial_index("announcements_attached", key, "NOT is_detached", unique=True)
    _create_partial_index("announcements_by_origin", ["origin"], "origin IS NOT NULL")
    _create_partial_index("announcements_gone", ["route", "gone_at"], "gone_at IS NOT NULL")
    op.execute(
        """UPDATE announcements SET origin = (
            SELECT min(key) FROM publications
            WHERE site = announcements.site AND post_id = announcements.post_id
        ) WHERE sent_at IS NOT NULL"""
    )


def _create_partial_index(name: str, columns: list[str], where: str, unique: bool = False) -> None:
    rows = sa.text(where)
    op.create_index(
        name, "announcements", columns, unique=unique, sqlite_where=rows, postgresql_where=rows
    )

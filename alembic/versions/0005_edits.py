"""What a merge of an author's and an editor's changes needs."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for column in (
        sa.Column("own_values", sa.Text(), nullable=False, server_default="{}"),
        sa.Column("unanswered_writes", sa.Text(), nullable=False, server_default="[]"),
        sa.Column("post_modified", sa.Text()),
        sa.Column("conflicts", sa.Text()),
    ):
        op.add_column("publications", column)
    op.execute("""UPDATE publications SET conflicts = '{"content":""}' WHERE body_kept""")
    op.drop_column("publications", "body_kept")
    op.add_column(
        "publications",
        sa.Column("is_overridden", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    _keep_doubted_statuses()
    in_conflict = sa.text("conflicts IS NOT NULL")
    op.create_index(
        "publications_in_conflict",
        "publications",
        ["route"],
        sqlite_where=in_conflict,
        postgresql_where=in_conflict,
    )


def _keep_doubted_statuses() -> None:
    """A recheck that is still to come must not publish what a person has unpublished."""
    run = op.get_bind().execute
    doubted = """SELECT id, post_status, written FROM publications
        WHERE post_id IS NOT NULL AND (doubt_since IS NOT NULL OR in_flight_at IS NOT NULL)"""
    for row in run(sa.text(doubted)).all():
        is_unanswered = json.loads(row.written).get("status", "") is None
        if is_unanswered or row.post_status == "publish":
            own = json.dumps({"status": "\0" if is_unanswered else "publish"})
            keep = sa.text("UPDATE publications SET own_values = :own WHERE id = :id")
            run(keep, {"own": own, "id": row.id})

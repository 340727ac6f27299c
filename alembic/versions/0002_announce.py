"""The tables of the announcements."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "announcements",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("post_id", sa.BigInteger(), nullable=False),
        sa.Column("messenger", sa.Text(), nullable=False),
        sa.Column("chat", sa.Text(), nullable=False),
        sa.Column("route", sa.Text(), nullable=False),
        sa.Column("post_type", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("warning", sa.Text(), nullable=True),
        sa.Column("published_at", sa.Double(), nullable=False),
        sa.Column("modified_at", sa.Double(), nullable=True),
        sa.Column("terms", sa.Text(), nullable=True),
        sa.Column("is_archive", sa.Boolean(), nullable=False),
        sa.Column("new_at", sa.Double(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("rate_limits", sa.BigInteger(), nullable=False),
        sa.Column("failing_since", sa.Double(), nullable=True),
        sa.Column("cover_refusal", sa.Text(), nullable=True),
        sa.Column("uploaded_cover", sa.Text(), nullable=True),
        sa.Column("send_token", sa.Text(), nullable=True),
        sa.Column("sent_at", sa.Double(), nullable=True),
        sa.Column("chat_id", sa.BigInteger(), nullable=True),
        sa.Column("message_id", sa.Text(), nullable=True),
        sa.Column("message_url", sa.Text(), nullable=True),
        sa.Column("link", sa.Text(), nullable=True),
        sa.Column("text_digest", sa.Text(), nullable=True),
        sa.Column("has_cover", sa.Boolean(), nullable=False),
        sa.Column("doubt_until", sa.Double(), nullable=True),
        sa.Column("words_digest", sa.Text(), nullable=True),
        sa.Column("is_outdated", sa.Boolean(), nullable=False),
        sa.Column("is_stranded", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("announcements_pk")),
        sa.UniqueConstraint(
            "site",
            "post_id",
            "messenger",
            "chat",
            name=op.f("announcements_unique_site_post_id_messenger_chat"),
        ),
    )
    op.create_index(
        "announcements_by_message",
        "announcements",
        ["chat_id", "message_id"],
        unique=False,
        sqlite_where=sa.text("sent_at IS NOT NULL"),
        postgresql_where=sa.text("sent_at IS NOT NULL"),
    )
    op.create_index(
        op.f("announcements_by_route_state_published_at"),
        "announcements",
        ["route", "state", "published_at"],
        unique=False,
    )
    op.create_index(
        op.f("announcements_by_state_id"), "announcements", ["state", "id"], unique=False
    )
    op.create_index(
        "announcements_due",
        "announcements",
        ["route", "due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "announcements_new",
        "announcements",
        ["route", "new_at"],
        unique=False,
        sqlite_where=sa.text("new_at IS NOT NULL"),
        postgresql_where=sa.text("new_at IS NOT NULL"),
    )
    op.create_table(
        "channels",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("retry_at", sa.Double(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("failing_since", sa.Double(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("channels_pk")),
        sa.UniqueConstraint("key", name=op.f("channels_unique_key")),
    )
    op.create_table(
        "feeds",
        sa.Column("route", sa.Text(), nullable=False),
        sa.Column("listed_types", sa.Text(), nullable=False),
        sa.Column("flood_settled_at", sa.Double(), nullable=False),
        sa.Column("retry_at", sa.Double(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("route", name=op.f("feeds_pk")),
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("post_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("notices_pk")),
    )
    op.create_index(op.f("notices_by_site"), "notices", ["site"], unique=False)
    op.create_table(
        "watches",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("polled_at", sa.Double(), nullable=False),
        sa.Column("retry_at", sa.Double(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("cursors", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("site", name=op.f("watches_pk")),
    )

"""A delivery's messages get rows of their own, by generation, with their keys and receipts."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOVED = "chat_id message_id message_url link text_digest words_digest has_cover"


def upgrade() -> None:
    op.create_table(
        "pieces",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("delivery_id", sa.BigInteger(), nullable=False),
        sa.Column("generation", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("messenger", sa.Text(), nullable=False),
        sa.Column("chat_id", sa.Text(), nullable=False),
        sa.Column("has_cover", sa.Boolean(), nullable=False),
        sa.Column("is_last", sa.Boolean(), nullable=False),
        *(
            sa.Column(name, sa.Text())
            for name in ("account", "link", "text_digest", "version", "body", "reason")
        ),
        sa.PrimaryKeyConstraint("id", name="pieces_pk"),
        sa.ForeignKeyConstraint(["delivery_id"], ["announcements.id"], "pieces_delivery_id_fk"),
        sa.UniqueConstraint(
            "delivery_id",
            "generation",
            "position",
            name="pieces_unique_delivery_id_generation_position",
        ),
    )
    op.create_index("pieces_by_chat_id_state", "pieces", ["chat_id", "state"])
    op.create_table(
        "receipts",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("piece_id", sa.BigInteger(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("url", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="receipts_pk"),
        sa.ForeignKeyConstraint(["piece_id"], ["pieces.id"], "receipts_piece_id_fk"),
    )
    for column in ("piece_id", "message_id"):
        op.create_index(f"receipts_by_{column}", "receipts", [column])

    op.execute(
        """INSERT INTO pieces (delivery_id, generation, position, state, key, messenger, chat_id,
            has_cover, is_last, link, text_digest, version, reason)
        SELECT id, 0, 0,
            CASE WHEN state = 'retracted' THEN 'deleted' WHEN message_id IS NOT NULL THEN 'sent'
                WHEN state = 'sent' THEN 'assumed' ELSE 'unanswered' END,
            '', messenger, COALESCE(CAST(chat_id AS TEXT), chat), has_cover, TRUE, link,
            text_digest, words_digest,
            CASE WHEN state = 'uncertain' THEN REPLACE(reason, '; it is not in the channel', '') END
        FROM announcements WHERE sent_at IS NOT NULL OR message_id IS NOT NULL ORDER BY id"""
    )
    op.execute(
        """INSERT INTO receipts (piece_id, message_id, url)
        SELECT pieces.id, message_id, message_url
        FROM pieces JOIN announcements ON announcements.id = delivery_id
        WHERE message_id IS NOT NULL"""
    )
    op.drop_index("announcements_by_message", "announcements")
    for column in _MOVED.split():
        op.drop_column("announcements", column)
    op.execute("ALTER TABLE announcements RENAME COLUMN uploaded_cover TO saved")
    op.add_column("announcements", sa.Column("repeat_until", sa.Double()))
    op.add_column(
        "announcements",
        sa.Column("generation", sa.BigInteger(), nullable=False, server_default=sa.text("0")),
    )

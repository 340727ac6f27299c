"""A site's other names, a chat's names and the paused routes are found by an index."""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    # A row gets them at its site's next check.
    for name in ("url_digest", "home_digest"):
        op.add_column("sites", sa.Column(name, sa.BigInteger(), nullable=True))
        op.create_index(f"sites_by_{name}", "sites", [name])
    op.create_index("chat_names_by_chat_id", "chat_names", ["chat_id"])
    op.create_index("routes_by_paused", "routes", ["paused"])

"""What complete discovery and the wait after a save keep. Each route's first look is repeated."""

import json
import time

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("announcements", sa.Column("seen_version", sa.Double(), nullable=True))
    op.add_column("announcements", sa.Column("seen_at", sa.Double(), nullable=True))
    op.add_column("feeds", sa.Column("first_looks", sa.Text(), nullable=True))
    op.add_column("watches", sa.Column("counts", sa.Text(), nullable=True))
    op.add_column("notices", sa.Column("created_at", sa.Double(), nullable=True))
    seen = sa.text("UPDATE announcements SET seen_version = modified_at, seen_at = :now")
    op.get_bind().execute(seen, {"now": time.time()})
    _reopen_first_looks()


def _reopen_first_looks() -> None:
    """They could stop early. Their time and the highest id polled tell what they missed."""
    run = op.get_bind().execute
    watches = run(sa.text("SELECT site, polled_at, cursors FROM watches")).all()
    first_rows = "SELECT route, post_type, min(created_at) FROM announcements GROUP BY 1, 2"
    began = {(route, post_type): at for route, post_type, at in run(sa.text(first_rows))}
    reopen = sa.text(
        "UPDATE feeds SET listed_types = '[]', first_looks = :looks WHERE route = :key"
    )
    for route, listed_types in run(sa.text("SELECT route, listed_types FROM feeds")).all():
        watch = next((w for w in watches if route.startswith(f"announce:{w.site}:")), None)
        polled_at, cursors = (watch.polled_at, json.loads(watch.cursors)) if watch else (0, {})
        looks = {
            post_type: {
                "at": began.get((route, post_type)) or polled_at or time.time(),
                "top_id": int(cursors.get(f"{post_type}:id", 0)) or None,
            }
            for post_type in json.loads(listed_types)
        }
        run(reopen, {"looks": json.dumps(looks), "key": route})

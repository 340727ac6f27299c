"""A part by chat and message, with its bot; a site by a row of its own."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic import op

from shared.telegram.export.copies import keep_from_export

revision = "0013"
down_revision = "0012"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_SITE_COLUMNS = {
    "site_states": "name",
    **dict.fromkeys(
        ("publications", "tags", "post_links", "announcements", "watches", "notices"), "site"
    ),
}
_PART_COLUMNS = "chat_id, message_id, media_group_id, version, has_words, weight, payload"
_FILE_KINDS = ("photo", "video", "animation", "video_note", "audio", "voice", "document")


def upgrade() -> None:
    op.execute("DROP INDEX parts_by_album")
    op.execute("CREATE TABLE old_parts AS SELECT * FROM parts")
    op.execute("CREATE INDEX old_parts_by_message ON old_parts (chat_id, message_id)")
    op.drop_table("parts")
    _give_sites_rows()
    _create_parts()
    _share_parts()
    op.drop_table("old_parts")
    _give_missing_files_codes()
    # The table of transitions counts on this, which a restore that was cut short left undone.
    op.execute(
        """UPDATE publications SET state = 'pending'
        WHERE post_id IS NULL AND state IN ('remote_created', 'mapped', 'retracted', 'removed')"""
    )


def _run(sql: str, **values: object) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(sql), values)


def _is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"


def _give_sites_rows() -> None:
    op.rename_table("sites", "site_states")
    if not _is_sqlite():
        op.execute("ALTER TABLE site_states RENAME CONSTRAINT sites_pk TO site_states_pk")
    op.create_table(
        "sites",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="sites_pk"),
        sa.UniqueConstraint("name", name="sites_unique_name"),
    )
    names = " UNION ".join(f"SELECT {column} FROM {t}" for t, column in _SITE_COLUMNS.items())
    op.execute(f"INSERT INTO sites (name) {names}")
    # Or SQLite reads all links for each publication that it moves.
    op.create_index("post_links_for_now", "post_links", ["publication_id"])
    with _tables_rebuilt():
        for table, column in _SITE_COLUMNS.items():
            with op.batch_alter_table(table) as batch:
                name = f"{table}_{column}_fk"
                batch.create_foreign_key(name, "sites", [column], ["name"], onupdate="CASCADE")
    op.drop_index("post_links_for_now")


@contextmanager
def _tables_rebuilt() -> Iterator[None]:
    """SQLite adds a foreign key by copying the table, and meanwhile its children have no parent."""
    if _is_sqlite():
        op.execute("PRAGMA defer_foreign_keys = ON")
    yield
    if _is_sqlite():
        op.execute("PRAGMA defer_foreign_keys = OFF")


def _create_parts() -> None:
    op.create_table(
        "parts",
        sa.Column("chat_id", sa.BigInteger(), nullable=False),
        sa.Column("message_id", sa.BigInteger(), nullable=False),
        sa.Column("media_group_id", sa.Text()),
        sa.Column("bot_id", sa.BigInteger()),
        sa.Column("file_ids", sa.Text()),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("has_words", sa.Boolean(), nullable=False),
        sa.Column("weight", sa.BigInteger(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("chat_id", "message_id", name="parts_pk"),
    )
    in_album = sa.text("media_group_id IS NOT NULL")
    op.create_index(
        "parts_by_album",
        "parts",
        ["chat_id", "media_group_id"],
        sqlite_where=in_album,
        postgresql_where=in_album,
    )
    op.create_table(
        "part_uses",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("chat_id", sa.BigInteger(), nullable=False),
        sa.Column("message_id", sa.BigInteger(), nullable=False),
        sa.Column("publication_id", _ROW_ID, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("site", "chat_id", "message_id", name="part_uses_pk"),
        sa.ForeignKeyConstraint(
            ["site"], ["sites.name"], name="part_uses_site_fk", onupdate="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["chat_id", "message_id"],
            ["parts.chat_id", "parts.message_id"],
            name="part_uses_chat_id_fk",
        ),
        sa.ForeignKeyConstraint(
            ["publication_id"], ["publications.id"], name="part_uses_publication_id_fk"
        ),
    )
    op.create_index("part_uses_by_publication_id", "part_uses", ["publication_id"])


def _share_parts() -> None:
    """Each site had a copy of a message. Where they differ, the newest stays."""
    same = "other.chat_id = old.chat_id AND other.message_id = old.message_id"
    op.execute(
        f"""INSERT INTO parts ({_PART_COLUMNS}, revision)
        SELECT {_PART_COLUMNS}, 0 FROM old_parts old
        WHERE NOT EXISTS (SELECT 1 FROM old_parts other WHERE {same} AND other.site < old.site)"""
    )
    op.execute(
        """INSERT INTO part_uses (site, chat_id, message_id, publication_id, revision)
        SELECT site, chat_id, message_id, publication_id, 0 FROM old_parts"""
    )
    disputed = f"""SELECT DISTINCT old.chat_id, old.message_id FROM old_parts old
        JOIN old_parts other ON {same}
        WHERE other.payload <> old.payload OR other.version <> old.version"""
    for key in _run(disputed).mappings().all():
        _keep_newest(dict(key))


def _keep_newest(key: dict[str, int]) -> None:
    this = "chat_id = :chat_id AND message_id = :message_id"
    copies = _run(f"SELECT * FROM old_parts WHERE {this}", **key).all()
    newest = max(copies, key=lambda c: (json.loads(c.version), '"export_path":"' in c.payload))
    message = json.loads(newest.payload)
    for copy in copies if json.loads(newest.version)[0] else ():
        # An export may have brought another site later words, or a file that no bot can fetch.
        message = keep_from_export(json.loads(copy.payload), message)
    payload = json.dumps(message, separators=(",", ":"))
    _run(
        f"""UPDATE parts SET media_group_id = :media_group_id, version = :version, revision = 1,
        has_words = :has_words, weight = :weight, payload = :payload WHERE {this}""",
        **newest._asdict() | {"payload": payload},
    )
    files = _files(payload)
    for copy in copies:
        if json.loads(copy.payload) == message:
            _run(
                f"UPDATE part_uses SET revision = 1 WHERE site = :site AND {this}", **copy._asdict()
            )
        # A live file and an exported one share no id. What a site has is not uploaded again.
        for likeness, old in _files(copy.payload).items():
            _run(
                "UPDATE uploads SET file_key = :new WHERE publication_id = :id AND file_key = :old",
                new=files.get(likeness, old),
                old=old,
                id=copy.publication_id,
            )


def _files(payload: str) -> dict[tuple[str, object], str]:
    """The keys of a message's own files, by kind and size. Of a photo, its largest size."""
    message, found = json.loads(payload), {}
    for kind in _FILE_KINDS:
        sizes = message.get(kind) or []
        if sizes := [sizes] if isinstance(sizes, dict) else sizes:
            file = max(sizes, key=lambda size: float(size.get("file_size") or 0))
            if file.get("file_unique_id") and file.get("file_size"):
                found[kind, file["file_size"]] = file["file_unique_id"]
    return found


def _give_missing_files_codes() -> None:
    for row in _run("SELECT id, missing_files FROM publications WHERE missing_files <> '{}'").all():
        missing = {}
        for key, why in json.loads(row.missing_files).items():
            is_unavailable = re.search("is not shown: .*(left out|cannot read|[Tt]elegram)", why)
            code = "file_unavailable" if is_unavailable else "file_refused"
            missing[key] = {"code": code, "detail": why}
        update = "UPDATE publications SET missing_files = :missing WHERE id = :id"
        _run(update, missing=json.dumps(missing), id=row.id)

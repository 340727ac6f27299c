"""SQLite's connections, and its write-ahead log."""

import sqlite3
import time
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, create_engine, event

_BUSY_SECONDS = 30
_LOG_BYTES = 4 * 2**20


def sqlite_engine(url: Any, **pool: Any) -> Engine:
    arguments = {"timeout": _BUSY_SECONDS, "isolation_level": None, "check_same_thread": False}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, **pool)
    event.listen(engine, "connect", _prepare)
    return engine


def checkpoint_if_due(engine: Engine) -> None:
    """Copy a long log into the database. Call it before a write, which then starts the log anew.

    Before 3.51.3, a commit that races with a checkpoint can corrupt the file: the WAL reset bug.
    SQLite's own checkpoints let others commit meanwhile. This one holds the write lock.
    """
    try:
        # The path may lead through a link, and the log lies beside the real file.
        if Path(f"{Path(str(engine.url.database)).resolve()}-wal").stat().st_size <= _LOG_BYTES:
            return
    except OSError:
        return
    with engine.connect() as lock, engine.connect() as copier:
        lock.exec_driver_sql("BEGIN IMMEDIATE")
        copier.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()


def _prepare(connection: sqlite3.Connection, _record: object) -> None:
    # The first switch to WAL ignores the busy timeout.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    # What was acknowledged must outlive a power cut.
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
    # See `checkpoint_if_due`. A new log's file is cut to this size, so a bigger one is due.
    connection.execute("PRAGMA wal_autocheckpoint=0")
    connection.execute(f"PRAGMA journal_size_limit={_LOG_BYTES}")

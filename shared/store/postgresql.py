"""PostgreSQL's connections, and the limits that keep a frozen process from stopping the others."""

import time
from contextlib import suppress
from typing import Any

import structlog
from sqlalchemy import Engine, create_engine, event, exc, make_url, text
from sqlalchemy.orm import Session

from shared.settings.root import Settings

log = structlog.get_logger()

_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "tcp_user_timeout": 30_000,
}
_MOST_MILLISECONDS = 2**31 - 1
# The name marks a connection as ours, and tells the others how long it may be silent.
_END_FROZEN = text("""
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user
      AND xact_start IS NOT NULL AND wait_event_type = 'Client'
      AND clock_timestamp() - state_change
          > CAST(substring(application_name FROM '^pressrelay ([0-9]{1,10}ms)$') AS interval)
""")


def postgresql_engine(settings: Settings) -> Engine:
    url = make_url(settings.database_url.get_secret_value()).set(drivername="postgresql+psycopg")
    engine = create_engine(
        url,
        connect_args={name: value for name, value in _DEFAULTS.items() if name not in url.query},
        hide_parameters=True,
        pool_pre_ping=True,
        pool_size=settings.worker.concurrency,
        max_overflow=settings.worker.concurrency + 4,
    )

    @event.listens_for(engine, "connect")
    def limit_waits(connection: Any, _record: object) -> None:
        connection.execute(limits("SESSION", settings.worker.publication_lease_seconds))
        connection.commit()

    return engine


def server_is_down(settings: Settings) -> bool:
    """Whether it is away, starting or stopping. One that refuses our login is up, as is SQLite."""
    url = make_url(settings.database_url.get_secret_value())
    if url.drivername == "sqlite":
        return False
    from psycopg import conninfo, pq

    engine = postgresql_engine(settings)
    options = {**_DEFAULTS, **engine.dialect.create_connect_args(engine.url)[1]}
    options.pop("context", None)  # SQLAlchemy's adapters, which are no part of the address.
    target = conninfo.make_conninfo(**options)
    return pq.PGconn.ping(target.encode()) in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT)


def limits(scope: str, seconds: float) -> str:
    """SQL that lets a transaction be silent for this long, and wait for a lock twice as long.

    So a wait usually outlasts a frozen owner.
    """
    silence = min(max(1, round(seconds * 1000)), _MOST_MILLISECONDS // 2)
    return (
        f"SET {scope} idle_in_transaction_session_timeout = {silence};"
        f"SET {scope} application_name = 'pressrelay {silence}ms';"
        f"SET {scope} lock_timeout = {2 * silence}"
    )


class FrozenOwners:
    """Ends our transactions whose process has been silent past its limit.

    The server does so only between statements: not in a pipeline, which `executemany` uses, nor
    with a statement or its result half sent. Every writer looks, not only one that waits,
    because a claim skips locked rows.
    """

    def __init__(self, lease_seconds: float) -> None:
        self._pause = lease_seconds / 4
        self._due = 0.0

    def end_if_due(self, session: Session) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self._pause
        # A server that forbids this must still take the write.
        with suppress(exc.ProgrammingError), session.begin_nested():
            for pid, _ in session.execute(_END_FROZEN):
                log.warning("database.frozen_transaction_ended", server_pid=pid)

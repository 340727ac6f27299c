"""Connections and transactions, alike on SQLite and PostgreSQL."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from sqlalchemy import ColumnElement, Select, StaticPool, event, exc, make_url, select, text
from sqlalchemy.orm import Session

from shared.core.errors import DatabaseDamagedError
from shared.settings.root import Settings
from shared.store.errors import explained
from shared.store.postgresql import FrozenOwners, postgresql_engine
from shared.store.sites import add_new_sites
from shared.store.sqlite import checkpoint_if_due, sqlite_engine
from shared.store.tables import Table

__all__ = [
    "Database",
    "Session",
    "change_found",
    "clock",
    "each_row",
    "in_the_crowd",
    "lock_name",
    "locked_row",
    "pages",
]

Row = TypeVar("Row", bound=Table)
Item = TypeVar("Item")

_PAGE_SIZE = 200
CLOCK = text("SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS double precision)")
_LOCK = text("SELECT pg_advisory_xact_lock(CAST(:key AS bigint))")
_is_counted = ContextVar("is_counted", default=False)


class Database:
    """With `dry_run`, every transaction is rolled back and no SQLite file is created."""

    def __init__(self, settings: Settings, *, dry_run: bool = False) -> None:
        url = make_url(settings.database_url.get_secret_value())
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self.is_sqlite = url.drivername == "sqlite"
        self.file = Path(str(url.database)) if self.is_sqlite else None
        self.dry_run = dry_run
        self.damage: DatabaseDamagedError | None = None
        """The last that this process met with, until `check_health` has passed it on."""
        if self.file is None:
            self.engine = postgresql_engine(settings)
        elif dry_run and not self.file.exists():
            self.engine = sqlite_engine("sqlite://", poolclass=StaticPool)
        else:
            # It holds private channels' text. If this fails, opening it says why.
            with suppress(OSError):
                self.file.touch(mode=0o600, exist_ok=False)
            self.engine = sqlite_engine(url, pool_size=4, max_overflow=-1)
        self._crowd: set[object] = set()
        event.listen(self.engine, "before_execute", add_new_sites)
        self._frozen_owners = FrozenOwners(settings.worker.publication_lease_seconds)
        # SQLite makes a waiting writer sleep and try again; a lock hands over at once.
        self._one_writer: AbstractContextManager[object] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Commits at the end. Rows stay readable afterwards. Make no remote call inside."""
        with self.writing() as session:
            yield session
            if not self.dry_run:
                session.commit()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that the caller commits."""
        with self._counted(), self._one_writer, self._session(writes=True) as session:
            yield session

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A transaction that only reads, and so waits for no writer."""
        with self._counted(), self._session(writes=False) as session:
            yield session

    @property
    def crowd(self) -> int:
        """How many transactions that count are open in this process, or wait for their turn."""
        return len(self._crowd)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _counted(self) -> Iterator[None]:
        user = object()
        if _is_counted.get():
            self._crowd.add(user)
        try:
            yield
        finally:
            self._crowd.discard(user)

    @contextmanager
    def _session(self, *, writes: bool) -> Iterator[Session]:
        try:
            if self.is_sqlite and writes and not self.dry_run:
                checkpoint_if_due(self.engine)
            with Session(self.engine, expire_on_commit=False) as session:
                if self.is_sqlite:
                    session.connection().exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                elif writes and not self.dry_run:
                    self._frozen_owners.end_if_due(session)
                yield session
        except (exc.DBAPIError, exc.TimeoutError) as error:
            failure = explained(error, self.name)
            if isinstance(failure, DatabaseDamagedError):
                self.damage = failure
            raise failure from None


@contextmanager
def in_the_crowd() -> Iterator[None]:
    """This thread's transactions count towards `Database.crowd`."""
    before = _is_counted.set(True)
    try:
        yield
    finally:
        _is_counted.reset(before)


def clock(session: Session) -> float:
    """Seconds since the epoch on the database's clock, which all workers share."""
    if _is_sqlite(session):
        return time.time()
    return float(session.execute(CLOCK).scalar_one())


def lock_name(session: Session, name: str) -> None:
    """Make transactions that lock the same name take turns. On SQLite all writers do."""
    if not _is_sqlite(session):
        session.execute(_LOCK, {"key": crc32(name.encode())})


def locked_row(session: Session, table: type[Row], **key: Any) -> Row:
    """The row with this primary key, locked, and created with its defaults if it is new."""
    row = session.get(table, key, with_for_update=True)
    if row is None:
        lock_name(session, f"{table.__tablename__}:{key}")
        row = session.get(table, key, with_for_update=True)
    if row is None:
        session.add(row := table(**key))
        session.flush()
    return row


def change_found(
    database: Database, query: Select[Row], change: Callable[[Session, Row, float], None]
) -> None:
    """Lock and change the rows, given the time. If there are none, it waits for no writer."""
    with database.reading() as session:
        if session.scalar(query.limit(1)) is None:
            return
    with database.transaction() as session:
        rows = session.scalars(query.with_for_update()).all()
        now = clock(session)
        for row in rows:
            change(session, row, now)


def pages(
    database: Database,
    table: type[Row],
    conditions: Sequence[ColumnElement[bool]],
    read: Callable[[Session, Sequence[Row]], Sequence[Item]],
) -> Iterator[Sequence[Item]]:
    """Oldest first. No transaction stays open while the caller works."""
    [key] = table.__mapper__.primary_key
    query = select(table).where(*conditions).order_by(key).limit(_PAGE_SIZE)
    last = 0
    while True:
        with database.reading() as session:
            rows = session.scalars(query.where(key > last)).all()
            page = read(session, rows)
        yield page
        if len(rows) < _PAGE_SIZE:
            return
        last = getattr(rows[-1], key.name)


def each_row(
    database: Database, table: type[Row], conditions: Sequence[ColumnElement[bool]]
) -> Iterator[Row]:
    for page in pages(database, table, conditions, lambda _, rows: rows):
        yield from page


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"

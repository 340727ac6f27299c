"""What is an outage and what is not, and how leases and SQLite's log come through."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import event, text, update

from shared.core.errors import DatabaseUnavailableError, LeaseLostError
from shared.settings.load import check_settings
from shared.store.database import Database, clock, locked_row
from shared.store.health.probe import check_health
from shared.store.key_values import get_value, set_value
from shared.store.leases import Lease, named_lease
from shared.store.outbox.tables import Channel
from shared.store.schema import migrate
from shared.store.tables import KeyValue, NamedLease
from tests.stand.waiting import wait_until


def settings_with(database_url, **worker):
    values = {"database_url": database_url, "worker": worker}
    return check_settings(values, folder=Path(), source="a test")


@pytest.fixture
def settings(database_url):
    """Every step is overlong after 40 ms, long before the first heartbeat."""
    timings = {"request_timeout_seconds": 0.01, "publication_heartbeat_seconds": 0.1}
    return settings_with(database_url, **timings)


@pytest.fixture
def database(settings):
    with closing(Database(settings)) as database:
        migrate(database)
        yield database


def test_a_read_only_database_is_an_outage(database):
    order = "PRAGMA query_only=ON" if database.is_sqlite else "SET TRANSACTION READ ONLY"
    with (
        pytest.raises(DatabaseUnavailableError, match=r"read-?only"),
        database.transaction() as session,
    ):
        session.execute(text(order))
        session.add(KeyValue(name="new"))


def test_a_disk_with_room_for_small_writes_only_fails_every_process_for_a_while(database, settings):
    full = "DO $$ BEGIN RAISE disk_full USING MESSAGE = 'the disk is full'; END $$"
    with closing(Database(settings)) as other:
        check_health(other, settings.worker)
        with pytest.raises(DatabaseUnavailableError), database.transaction() as session:
            session.execute(text("PRAGMA max_page_count=1" if database.is_sqlite else full))
            session.add(KeyValue(name="big", value="x" * 2**20))

        for process in (database, other):
            with pytest.raises(DatabaseUnavailableError, match="disk is full"):
                check_health(process, settings.worker)
        with other.transaction() as session:
            session.execute(update(KeyValue).values(set_at=KeyValue.set_at - 60))
        check_health(database, settings.worker)


def test_the_heartbeat_resumes_after_an_overlong_step(database, settings):
    lease = Lease(database, Channel, settings.worker)
    with database.transaction() as session:
        session.add(row := Channel(key="a channel"))
        session.flush()
        lease.take([row], clock(session))

    def end():
        with database.reading() as session:
            return session.get(Channel, row.id).lease_until

    with lease.kept_alive():
        time.sleep(0.3)
        assert end() == row.lease_until
        lease.check(60)
        renewed = end()
        assert renewed > row.lease_until
        wait_until(lambda: end() > renewed, "the next heartbeat", timeout=10)

    with database.transaction() as session:
        locked_row(session, Channel, id=row.id).lease_until = 1
    with pytest.raises(LeaseLostError), database.transaction() as session:
        lease.locked(session, [row.id])


def test_a_name_that_ran_out_is_had_again_unless_another_has_held_it(database, settings):
    def overlong_step():
        time.sleep(0.3)
        with database.transaction() as session:
            session.execute(update(NamedLease).values(lease_until=1))

    with named_lease(database, "poller", settings.worker) as lease:
        overlong_step()
        lease.check()
        with named_lease(database, "poller", settings.worker) as rival:
            assert rival is None

        overlong_step()
        with named_lease(database, "poller", settings.worker) as rival:
            assert rival
        with pytest.raises(LeaseLostError):
            lease.check()


def test_sqlites_log_stays_short_and_nobody_can_commit_during_a_checkpoint(tmp_path):
    file, refusals = tmp_path / "relay.db", []

    def try_to_write(_connection, _cursor, statement, *_):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(file, timeout=0)) as rival, pytest.raises(sqlite3.Error):
                rival.execute("BEGIN IMMEDIATE")
            refusals.append(statement)

    with closing(Database(settings_with(f"sqlite:///{file}"))) as database:
        migrate(database)
        event.listen(database.engine, "before_cursor_execute", try_to_write)
        for number in range(20):
            set_value(database, str(number), "x" * 2**20)
            assert Path(f"{file}-wal").stat().st_size < 6 * 2**20

        assert 3 <= len(refusals) <= 5
        assert all(get_value(database, str(number)) for number in range(20))
        with database.reading() as session:
            assert session.scalar(text("PRAGMA wal_autocheckpoint")) == 0

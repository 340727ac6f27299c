"""The migrations are the only source of the schema."""

import importlib
import pkgutil
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

import shared.store
from shared.core.errors import DatabaseUnavailableError
from shared.settings.load import check_settings
from shared.store.database import Database
from shared.store.schema import SchemaError, known_revisions, migrate, require_current
from shared.store.tables import Table


@pytest.fixture
def database(database_url):
    settings = check_settings({"database_url": database_url}, folder=Path(), source="a test")
    with closing(Database(settings)) as database:
        yield database


def test_the_migrations_build_the_declared_tables_step_by_step(database):
    for module in pkgutil.walk_packages(shared.store.__path__, "shared.store."):
        importlib.import_module(module.name)

    for revision in known_revisions():
        migrate(database, revision)

    with database.reading() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Table.metadata) == []


def test_a_database_of_a_newer_release_is_left_alone(database):
    migrate(database)
    with database.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    for attempt in (require_current, migrate):
        with pytest.raises(SchemaError, match="newer pressrelay"):
            attempt(database)


def test_many_processes_may_create_the_database_at_once(make_relay, database_url):
    relay = make_relay({"database_url": database_url})
    command = "status" if database_url.startswith("sqlite") else "migrate"

    processes = [relay.start(command) for _ in range(5)]

    assert [process.wait() for process in processes] == [0] * 5
    assert relay.status()["pending"] == 0


def test_a_new_sqlite_file_is_for_its_owner_alone(tmp_path):
    with closing(Database(check_settings({}, folder=tmp_path, source="a test"))) as database:
        migrate(database)
        assert {file.stat().st_mode & 0o077 for file in tmp_path.glob("pressrelay.db*")} == {0}


def test_a_slip_in_the_files_path_is_named(tmp_path):
    values = {"database_url": "sqlite:///~Data/relay.db"}
    database = Database(check_settings(values, folder=tmp_path, source="a test"))

    with pytest.raises(DatabaseUnavailableError, match="~Data"):
        migrate(database)

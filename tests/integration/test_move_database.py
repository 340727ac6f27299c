"""`move-database`, between a real SQLite file and a real PostgreSQL."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, event, text

from shared.core.errors import DatabaseUnavailableError, PressrelayError, UsageError
from shared.settings.load import check_settings
from shared.store.database import Database
from shared.store.key_values import get_value, set_value
from shared.store.leases import named_lease
from shared.store.moving.move import move_database
from shared.store.schema import migrate, require_current
from shared.store.tables import Table
from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.database import database_of, insert
from tests.stand.waiting import wait_until

SETTINGS = check_settings({}, folder=Path(), source="a test")
SAMPLES = {str: 'Ёж 🦔 \\N\t"%s" :a\r\n', int: 2**53 + 1, float: 0.1 + 0.2, bool: True}


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as stack:

        def connect(url):
            settings = check_settings({"database_url": url}, folder=tmp_path, source="a test")
            return stack.enter_context(closing(Database(settings)))

        yield connect


@pytest.fixture
def file(connect):
    migrate(database := connect("sqlite:///old.db"))
    return database


@pytest.fixture
def server(connect, postgres_url):
    return connect(postgres_url)


def move(source, target, on_rows=lambda _: None):
    return move_database(SETTINGS, source, target, on_rows)


def tables_of(session):
    (metadata := MetaData()).reflect(session.connection())
    return [t for t in metadata.sorted_tables if t.name not in ("alembic_version", "moved")]


def fill(database):
    """A row in every table, with a value in every column. Equal samples satisfy the keys."""
    with database.transaction() as session:
        for table in tables_of(session):
            row = {column.name: SAMPLES[column.type.python_type] for column in table.c}
            session.execute(table.insert().values(row))


def contents(database):
    with database.reading() as session:
        return {t.name: set(session.execute(t.select())) for t in tables_of(session)}


def is_open(database):
    try:
        require_current(database)
    except PressrelayError:
        return False
    return True


def add_attempts(database, count):
    with database.transaction() as session:
        return [insert(session, "attempts") for _ in range(count)]


def test_every_value_and_counter_survives_the_way_there_and_back(file, server, connect):
    fill(file)
    set_value(file, "database.lineage", "known")
    before = contents(file)
    assert all(before.values())

    assert move(file, server) == {name: len(rows) for name, rows in before.items()}
    assert contents(server) == before
    ids = add_attempts(server, 3)
    assert ids[0] == SAMPLES[int] + 1
    with server.transaction() as session:
        session.execute(text("DELETE FROM attempts WHERE id >= :id"), {"id": ids[0]})

    # Each target but the last is a closed copy from before.
    other = connect("sqlite:///other.db")
    for source, target in ((server, file), (file, server), (server, other)):
        move(source, target)
        assert contents(target) == before
        assert (is_open(source), is_open(target)) == (False, True)
        with target.reading() as session:
            context = MigrationContext.configure(session.connection())
            assert compare_metadata(context, Table.metadata) == []
    assert add_attempts(other, 1) == [ids[-1] + 1]


def test_a_write_that_comes_during_the_move_is_refused_as_in_an_outage(file, server, connect):
    def check(source, target):
        latecomer, writes = connect(source.name), []
        with ThreadPoolExecutor() as pool:
            move(source, target, lambda _: writes.append(pool.submit(set_value, latecomer, "late")))

        with pytest.raises(DatabaseUnavailableError, match="move-database has closed it"):
            writes[0].result()
        assert get_value(source, "late") is None
        for attempt in (require_current, migrate):
            with pytest.raises(UsageError, match=f"has moved to {target.name}"):
                attempt(source)

    check(file, server)
    check(server, file)


@pytest.mark.parametrize("step", ["copy", "close", "open"])
def test_a_move_that_breaks_off_at_any_commit_can_be_run_again(step, file, server):
    set_value(file, "kept", 1)
    database, commits_before = {"copy": (server, 0), "close": (file, 1), "open": (server, 1)}[step]
    commits = iter(range(commits_before, -9, -1))

    @event.listens_for(database.engine, "commit")
    def interrupt(connection):
        if next(commits) == 0:
            connection.connection.rollback()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        move(file, server)

    assert (is_open(file), is_open(server)) == (step != "open", False)
    if step != "open":
        set_value(file, "kept", 2)
    move(file, server)
    assert (is_open(file), is_open(server)) == (False, True)
    assert get_value(server, "kept").value == (1 if step == "open" else 2)


def test_a_value_that_postgresql_cannot_hold_is_named_but_not_quoted(file, server):
    add_attempts(file, 2)
    faults = {
        "reply = 'private' || char(0)": "its reply holds a NUL",
        "reply = 'private' || CAST(x'ff' AS text)": "its reply is not valid UTF-8",
        "reply = CAST('private' AS blob)": "its reply is not text",
        "item_id = 1.5": "its item_id is not a whole number",
        "kind = hex(randomblob(3000))": "index row size",
    }
    for change, words in faults.items():
        with closing(sqlite3.connect(file.file, isolation_level=None)) as connection:
            connection.execute("UPDATE attempts SET reply = '', item_id = 0")
            connection.execute(f"UPDATE attempts SET {change} WHERE id = 2")
        with pytest.raises(PressrelayError, match=f"row of attempts with id 2: .*{words}") as error:
            move(file, server)
        assert "private" not in str(error.value)
    assert is_open(file)
    assert contents(server) == {}


def test_work_under_way_and_a_target_with_other_data_are_refused(file, connect):
    other, its_new = connect("sqlite:///other.db"), connect("sqlite:///its_new.db")
    with named_lease(file, "import", SETTINGS.worker), pytest.raises(PressrelayError, match="work"):
        move(file, other)

    move(other, its_new)
    for target in (other, its_new):
        before = contents(target)
        with pytest.raises(PressrelayError, match="holds data"):
            move(file, target)
        assert contents(target) == before
    assert is_open(file)

    # The way out that the docs give for a new database that is lost.
    with other.transaction() as session:
        session.execute(text("DELETE FROM moved"))
    set_value(other, "written")
    move(other, connect("sqlite:///third.db"))


def test_a_relay_that_slipped_past_the_check_acknowledges_nothing(
    relay, channel, connect, monkeypatch
):
    relay.use_webhook()
    relay.start()
    monkeypatch.setattr("shared.store.moving.move._require_stopped", lambda *_: None)
    with database_of(relay) as source:
        move(source, connect("sqlite:///new.db"))

    assert relay.webhook(channel.post("Late", queue=False)).status_code == 503
    assert relay.http.get(f"{relay.url}/healthz").status_code == 503


@pytest.mark.slow
def test_a_relay_goes_on_after_each_move_and_repeats_nothing(
    relay, postgres, wordpress, telegram, channel
):
    news = telegram.add_chat("the_news")
    server = postgres.new_database().replace("relay@", "relay:s3cr%2Ft@") + "?sslpassword=s3cr"
    process = start_announcing(relay, route_to(news), mirror=relay.settings["mirror"])
    assert "a relay runs on" in relay.command("move-database", server, code=1).stderr
    slip = relay.command("move-database", server.replace("s3cr%2Ft", "a@s3cr"), code=2)
    assert "s3cr" not in slip.output

    posts = []
    for url in (server, "sqlite:///pressrelay.db", None):
        posts.append(f"Post {len(posts)}")
        channel.post(posts[-1])
        wait_until(lambda: posts[-1] in titles(news))
        relay.settle()
        process.terminate()
        if url:
            said = relay.command("move-database", url).output
            shown = url.replace("s3cr%2Ft", "***").replace("s3cr", "***")
            shown = shown.replace("sqlite:///", f"sqlite:///{relay.folder}/")
            assert f'database_url = "{shown}"' in said
            assert "s3cr" not in said
            assert "has moved to" in relay.command("run", code=2).stderr
            relay.configure(database_url=url)
            process = relay.start()

    assert titles(news) == posts
    assert sorted(post.title for post in wordpress.wait_for_posts(3)) == posts

"""A worker stops for longer than its lease, and then wakes up."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import psycopg
import pytest

from tests.helpers.recovery import (
    CREATE,
    PATIENT,
    QUICK,
    UPDATE,
    freeze_between_transactions,
    recover,
    start_submit,
    the_only_post,
)
from tests.recovery import frozen_owner
from tests.stand.waiting import wait_until


@pytest.mark.usefixtures("database_url")
def test_its_draft_is_never_published(relay, channel, proxy, wordpress):
    relay.configure_mirror(exclude_hashtags=["oops"])
    relay.configure(worker=PATIENT)
    update = channel.post("Too early\nNot for readers", queue=False)
    create = proxy.on(*CREATE).hold()
    sleeper = start_submit(relay, update)
    create.wait_held()
    freeze_between_transactions(relay, sleeper)

    relay.configure(worker={"request_timeout_seconds": 2})
    relay.submit(channel.edit(update, "Too early\nNot for readers #oops", queue=False), code=None)
    assert recover(relay)["publications"] == {"skipped": 1}
    create.release()
    create.wait_done()
    sleeper.thaw()
    sleeper.wait()

    assert wordpress.ever_public() == []
    assert proxy.requests(*UPDATE) == []


@pytest.mark.quick
@pytest.mark.slow
def test_its_late_write_is_corrected_although_the_first_recheck_is_over(
    relay, channel, proxy, wordpress
):
    update = channel.post("The harbour\nFirst", queue=False)
    relay.submit(update)
    write = proxy.on(*UPDATE).hold()
    sleeper = start_submit(relay, channel.edit(update, "The harbour\nSecond", queue=False))
    write.wait_held()
    freeze_between_transactions(relay, sleeper)

    channel.edit(update, "The harbour\nThird")
    recover(relay)
    write.release()
    write.wait_done()
    assert "Second" in the_only_post(wordpress).content
    sleeper.thaw()
    sleeper.wait()
    relay.settle()

    assert "Third" in the_only_post(wordpress).content


def test_postgresql_ends_the_transaction_that_it_was_frozen_in(
    relay, channel, proxy, wordpress, postgres, postgres_url
):
    update = channel.post("The harbour\nFirst", queue=False)

    def sessions(condition):
        query = f"SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND {condition}"
        return postgres.execute(postgres_url, query)

    # The worker stops at this table in its last transaction, with its rows already locked.
    with psycopg.connect(postgres_url) as obstacle:
        obstacle.execute("LOCK TABLE attempts")
        sleeper = start_submit(relay, update)
        wait_until(lambda: sessions("wait_event = 'relation'"), "the worker to reach the table")
        sleeper.freeze()
        wait_until(lambda: sleeper.is_frozen, "every thread to stop")

    channel.edit(update, "The harbour\nSecond")
    recover(relay)
    assert "Second" in the_only_post(wordpress).content
    sleeper.thaw()
    assert sleeper.wait() == 1
    assert "cannot use the database" in sleeper.log
    relay.settle()
    assert "Second" in the_only_post(wordpress).content


@pytest.mark.parametrize(
    ("table", "moment"),
    # A claim waits for the site's row, but skips a locked publication.
    [("site_states", "in_a_pipeline"), ("publications", "sending"), ("publications", "receiving")],
)
@pytest.mark.usefixtures("postgres_url")
def test_it_loses_its_locks_though_frozen_inside_a_statement(
    relay, channel, wordpress, table, moment
):
    relay.configure(worker=QUICK)
    update = channel.post("The harbour\nFirst", queue=False)
    relay.submit(update)
    command = [sys.executable, frozen_owner.__file__, relay.config_path, table, moment]
    with subprocess.Popen(command) as owner:
        try:
            assert os.WIFSTOPPED(os.waitpid(owner.pid, os.WUNTRACED)[1])
            channel.edit(update, "The harbour\nSecond")
            relay.start()
            wait_until(lambda: "Second" in wordpress.posts()[0].content, "the edit", timeout=30)
        finally:
            owner.kill()
    assert "Second" in the_only_post(wordpress).content


def test_another_programs_lock_is_neither_broken_nor_awaited_for_ever(
    relay, channel, wordpress, postgres_url
):
    relay.configure(worker=QUICK)
    relay.submit(channel.post("First", queue=False))
    update = channel.post("Second", queue=False)

    with psycopg.connect(postgres_url) as other:
        other.execute("SELECT 1 FROM site_states FOR UPDATE")
        assert "lock timeout" in relay.submit(update, code=1).output
        relay.command("pause", "blog")
        assert other.execute("SELECT 1").fetchall()

    relay.command("resume", "blog")
    relay.submit(update)
    assert len(wordpress.ever_public()) == 2


@pytest.mark.slow
def test_sqlite_waits_for_the_transaction_that_it_was_frozen_in(relay, channel, wordpress):
    first, *updates = [channel.post(f"Post {number}", queue=False) for number in range(60)]
    # A start that finds a new site stores it, and so would wait for the lock too.
    relay.submit(first)
    sleeper = start_submit(relay, *updates)

    def is_frozen_with_the_lock():
        sleeper.freeze()
        probe = sqlite3.connect(relay.folder / "pressrelay.db", timeout=0.05)
        with closing(probe), suppress(sqlite3.OperationalError):
            # Frozen while it opens the log, it keeps readers out too, and has no transaction.
            probe.execute("SELECT 1 FROM sqlite_master").fetchall()
            try:
                probe.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
        sleeper.thaw()
        assert sleeper.alive
        return False

    wait_until(is_frozen_with_the_lock, pause=0.005, longest_pause=0.005)
    channel.post("While it is frozen")
    relay.start()
    sleeper.thaw()
    sleeper.wait()
    relay.settle()

    titles = [seen.title for seen in wordpress.ever_public()]
    assert len(titles) == len(set(titles)) == len(wordpress.posts()) == 61

"""A database that is restored from a backup can also be put right by hand."""

import sqlite3
from contextlib import closing

import pytest

from tests.helpers.announce import insert_articles, route_to, start_announcing, titles
from tests.stand.waiting import wait_until


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


@pytest.mark.quick
def test_what_went_out_since_the_backup_is_not_sent_again(relay, wordpress, channel):
    database, backup = relay.folder / "pressrelay.db", relay.folder / "backup.db"
    insert_articles(wordpress, 2)
    process = start_announcing(relay, route_to(channel))
    copy_database(database, backup)
    relay.command("archive", "--limit", 1)
    wordpress.create_post("Since")
    wait_until(lambda: "Since" in titles(channel))
    process.terminate()
    wordpress.create_post("Meanwhile")
    copy_database(backup, database)

    relay.command("pause", "announce")
    relay.start()
    waiting = {item["title"]: item["id"] for item in wait_until(lambda: relay.list("pending"))}
    relay.command("resolve", waiting["Since"], "--sent")
    relay.command("archive", "--mark-sent", "--limit", 1)
    relay.command("resume", "announce")
    relay.settle()
    relay.command("archive")

    assert titles(channel) == ["Old 1", "Since", "Meanwhile", "Old 2"]

"""Updates that arrive together share a commit, and end up as they would one at a time."""

import asyncio
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import event, text

from shared.settings.load import check_settings
from shared.store.leases import named_lease
from shared.store.mirror.claims import snapshots
from shared.store.mirror.imports import lock_known
from shared.store.mirror.publications import each_publication
from shared.store.schema import migrate
from worker.engine.relay import Relay
from worker.ingest.group_commit import GroupCommit
from worker.ingest.poller import Poller
from worker.ingest.updates import ReceivedBy, receive_new


def two_site_relay(database_url, telegram, channel):
    site = {"url": "http://127.0.0.1", "username": "relay", "application_password": "a password"}
    values = {
        "database_url": database_url,
        "telegram": telegram.settings(),
        "sites": {"one": site, "two": site},
        "mirror": [{"chat": channel.id, "site": name} for name in ("one", "two")],
    }
    return Relay(check_settings(values, folder=Path(), source="a test"))


def test_a_mixed_group_is_stored_whole_and_once(database_url, telegram, channel):
    relay = two_site_relay(database_url, telegram, channel)
    first, second = (channel.post(words, queue=False) for words in ("First", "Second"))
    together = [
        channel.edit(second, "Second, edited", queue=False),
        first,
        first,
        {"update_id": 1, "channel_post": {"chat": channel.info}},
        second,
        *channel.album("An album", items=2, queue=False),
        telegram.add_chat("unrouted").post("Ignored", queue=False),
    ]

    async def deliver(updates):
        group = GroupCommit(relay)
        await asyncio.gather(*map(group.store, updates))

    with closing(relay.database):
        migrate(relay.database)
        asyncio.run(deliver(together))
        asyncio.run(deliver(together))
        rows = list(each_publication(relay.database))
        with relay.database.reading() as session:
            items = snapshots(session, rows)

    stored = [
        (item.row.site, item.row.state, [part.payload.get("text") for part in item.parts])
        for item in items
    ]
    posts = [("pending", ["First"]), ("pending", ["Second, edited"]), ("staged", [None, None])]
    assert sorted(stored) == sorted(
        [("one", "failed", []), *((name, *post) for name in ("one", "two") for post in posts)]
    )
    assert all(row.due_at for row in rows if row.state != "failed")


@pytest.mark.parametrize(("broken", "commits"), [({}, 2), ({"date": "never"}, 4)])
def test_a_polled_album_takes_one_commit_unless_a_part_is_broken(
    database_url, telegram, channel, broken, commits
):
    relay = two_site_relay(database_url, telegram, channel)
    updates = [u for size in (3, 2) for u in channel.album("An album", items=size, queue=False)]
    updates[1]["channel_post"] |= broken
    counted = []
    with closing(relay.database):
        migrate(relay.database)
        poller = Poller(relay, None, relay.settings.telegram, threading.Event())
        with named_lease(relay.database, "a test", relay.settings.worker) as lease:
            event.listen(relay.database.engine, "commit", counted.append)
            poller._store(lease, updates)
            assert len(counted) == commits
        with relay.database.reading() as session:
            items = snapshots(session, list(each_publication(relay.database)))

    stored = [(item.row.state, len(item.parts)) for item in items if item.row.site == "one"]
    first = [("staged", 2), ("failed", 0)] if broken else [("staged", 3)]
    assert stored == [*first, ("staged", 2)]


def test_a_new_database_is_not_read_whole_for_each_group(postgres_url, telegram, channel):
    relay = two_site_relay(postgres_url, telegram, channel)
    rows_read = """SELECT sum(pg_stat_get_tuples_returned(oid)) FROM pg_class
        WHERE relname LIKE 'part%' OR relname LIKE 'publications%'"""
    with closing(relay.database):
        migrate(relay.database)
        for _ in range(50):
            group = [channel.post("Words", queue=False) for _ in range(20)]
            with relay.database.transaction() as session:
                ids = [update["channel_post"]["message_id"] for update in group]
                lock_known(session, "one", channel.id, ids)
            assert len(receive_new(relay, group, ReceivedBy(None))) == 20
        with relay.database.reading() as session:
            session.execute(text("SELECT pg_stat_force_next_flush()"))
        with relay.database.reading() as session:
            assert 2000 <= session.scalar(text(rows_read)) <= 4 * 2000

"""Updates that arrive together share a commit, and end up as they would one at a time."""

import asyncio
from contextlib import closing
from pathlib import Path

from shared.settings.loading import check_settings
from shared.store.claims import snapshots
from shared.store.publications import each_publication
from shared.store.schema import migrate
from worker.ingest.group_commit import GroupCommit
from worker.relay import Relay


def test_a_mixed_group_is_stored_whole_and_once(database_url, telegram, channel):
    site = {"url": "http://127.0.0.1", "username": "relay", "application_password": "a password"}
    values = {
        "database_url": database_url,
        "telegram": telegram.settings(),
        "sites": {"one": site, "two": site},
        "mirror": [{"chat": channel.id, "site": name} for name in ("one", "two")],
    }
    relay = Relay(check_settings(values, folder=Path(), source="a test"))
    first, second = (channel.post(text, queue=False) for text in ("First", "Second"))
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

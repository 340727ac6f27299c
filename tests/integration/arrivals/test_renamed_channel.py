"""A channel changes its @name, and its route is left alone or respelt."""

import json
import time
from contextlib import closing

import pytest
from sqlalchemy import text

from shared.settings.load import load_settings
from shared.store.schema import migrate
from tests.helpers.database import insert
from tests.helpers.mirror import by_title, items
from tests.stand.exports import History
from tests.stand.waiting import wait_until
from worker.engine.relay import Relay

pytestmark = pytest.mark.quick

OLD, NEW, ID = "@the_channel", "@renamed", None
SPELLINGS = [(OLD, OLD), (OLD, NEW), (OLD, ID), (ID, NEW)]


def rename(relay, channel, chat):
    channel.username = NEW[1:]
    relay.configure_mirror(chat=chat or channel.id)


@pytest.mark.parametrize(("before", "after"), SPELLINGS)
def test_a_pause_holds_and_what_waited_goes_out(before, after, relay, channel, wordpress):
    relay.configure_mirror(chat=before or channel.id)
    relay.start()
    first = channel.post("First")
    relay.settle()
    relay.command("pause", "mirror")
    channel.post("Waited")
    wait_until(lambda: items(relay, "pending"))
    relay.stop()
    rename(relay, channel, after)
    channel.post("After")
    channel.edit(first, "First, edited")

    relay.start()
    time.sleep(20)
    assert by_title(wordpress).keys() == {"First"}
    relay.command("resume", "mirror")

    assert relay.settle()["problems"] == []
    assert by_title(wordpress).keys() == {"First, edited", "Waited", "After"}
    assert {item["route"] for item in items(relay)} == {f"mirror:blog:{after or channel.id}"}


@pytest.mark.parametrize(("before", "after"), SPELLINGS)
def test_commands_reach_the_history_with_no_relay_running(
    before, after, relay, telegram, channel, wordpress, tmp_path
):
    relay.configure_mirror(chat=before or channel.id)
    updates, history = [channel.post(title, queue=False) for title in "AB"], History(channel.id)
    relay.submit(updates)
    relay.command("pause", "mirror")
    rename(relay, channel, after)
    relay.configure_mirror(comments_open=False)
    for update in updates:
        history.copy(update, telegram)

    relay.command("resume", "mirror")
    assert "2 posts to change" in relay.command("rerender").stdout
    assert "0 posts to create" in relay.command("import", history.write(tmp_path)).stdout
    relay.command("retire", "p1")
    relay.submit(channel.post("C", queue=False))

    assert {p.title: p.status for p in wordpress.posts()} == {
        "A": "trash",
        "B": "publish",
        "C": "publish",
    }


@pytest.mark.parametrize("after", [OLD, NEW, ID])
def test_a_database_of_the_released_version_follows_too(after, relay, channel, wordpress):
    key, waited = f"mirror:blog:{OLD}", channel.post("Waited", queue=False)["channel_post"]
    with closing(Relay(load_settings(relay.config_path)).database) as database:
        migrate(database, "0004")
        with database.transaction() as session:
            at = {"site": "blog", "chat_id": channel.id, "message_id": waited["message_id"]}
            row = {"key": "a", "route": key, "chat_username": OLD[1:], "state": "pending"}
            at["publication_id"] = insert(session, "publications", due_at=1, **at | row)
            insert(session, "parts", payload=json.dumps(waited), version="[1,1,0,1]", **at)
            session.execute(text("INSERT INTO routes VALUES (:key, true, NULL)"), {"key": key})
    rename(relay, channel, after)
    channel.post("After")

    relay.start()
    time.sleep(10)
    assert wordpress.posts() == []
    relay.command("resume", "mirror")

    assert relay.settle()["publications"] == {"mapped": 2}


def test_a_route_that_is_given_another_chat_inherits_nothing(relay, telegram, channel, wordpress):
    relay.submit(channel.post("Ours", queue=False))
    relay.command("pause", "mirror")
    other = telegram.add_chat("other")
    relay.configure_mirror(chat="@other")

    relay.submit(other.post("Theirs", queue=False))

    assert by_title(wordpress).keys() == {"Ours", "Theirs"}
    assert len({item["route"] for item in items(relay)}) == 2

"""After more than a day without contact, the relay reads what Telegram no longer keeps for it."""

import sqlite3
import time
from contextlib import closing

import pytest

from tests.helpers.crosspost import crosspost, files, texts
from tests.helpers.reader import id_of
from tests.stand.waiting import wait_until

DAY = 86400
NOTICE = "may have been missed"


@pytest.fixture
def before(clock, relay, channel, mtproto):
    """A post from before the relay stopped, an hour ago."""
    channel.post("Before the bot", queue=False, date=time.time() - DAY)
    update = channel.post("Before")
    relay.start()
    relay.settle()
    time.sleep(2)
    relay.stop()
    time.sleep(3600)
    return update


def titles(wordpress):
    return sorted(post.title for post in wordpress.posts("publish"))


def come_back(relay):
    time.sleep(3 * DAY)
    return relay.start()


def test_missed_posts_and_edits_come_by_themselves(before, relay, channel, wordpress):
    channel.edit(before, "Before, edited", queue=False)
    channel.post("Missed", queue=False)
    channel.edit(channel.post("Typo", queue=False), "Missed and edited", queue=False)
    channel.album("Missed album", 2, queue=False)
    channel.delete(channel.post("Missed and deleted", queue=False))

    come_back(relay).wait_for_log("reader.caught_up")
    channel.post("After")
    relay.settle()

    expected = ["After", "Before, edited", "Missed", "Missed album", "Missed and edited"]
    assert titles(wordpress) == expected
    assert (len(wordpress.ever_public()), len(wordpress.media())) == (5, 2)
    assert NOTICE not in relay.command("status").stdout


def test_a_run_from_cron_fetches_them_too(before, relay, channel, wordpress):
    channel.post("Missed", queue=False)
    time.sleep(3 * DAY)
    relay.command("run", "--once")
    assert titles(wordpress) == ["Before", "Missed"]


def test_the_notice_stays_until_the_reader_can_read(before, relay, channel, mtproto, wordpress):
    channel.post("Missed", queue=False)
    mtproto.seat(channel).status = "kicked"
    process = come_back(relay)
    process.wait_for_log("reader.cannot_catch_up")
    assert NOTICE in relay.command("status", code=None).stdout

    mtproto.seat(channel).status = "administrator"
    process.wait_for_log("reader.caught_up")
    relay.settle()
    assert titles(wordpress) == ["Before", "Missed"]


def test_an_undecodable_one_is_listed_and_never_published(
    before, relay, channel, mtproto, wordpress
):
    mtproto.make_undecodable(channel, before)
    mtproto.make_undecodable(channel, strange := channel.post("Strange", queue=False))
    come_back(relay).wait_for_log("reader.caught_up")
    relay.settle()

    (item,) = relay.list("failed")
    assert f"cannot decode https://t.me/c/1234567890/{id_of(strange)}," in item["reason"]
    relay.command("retry", item["id"], code=None)
    assert titles(wordpress) == ["Before"]


def test_the_relays_own_messages_make_no_posts(before, relay, channel, mtproto, wordpress):
    relay.configure(announce=[{"site": "blog", "messenger": "telegram", "chat": channel.id}])
    relay.start()
    relay.settle()
    time.sleep(3)
    wordpress.create_post("An article", "Its text")
    channel.wait_for_messages(1)
    relay.stop()
    come_back(relay).wait_for_log("reader.caught_up")
    relay.settle()
    assert titles(wordpress) == ["An article", "Before"]


def test_a_chat_that_gets_the_alerts_is_not_read(before, relay, channel, mtproto, wordpress):
    relay.configure(telegram={"alert_chat": channel.id})
    come_back(relay).wait_for_log("it is the alert chat too")
    wait_until(lambda: channel.received)
    assert mtproto.called("GetMessages") == []


def test_missed_posts_go_to_a_channel_that_surely_lacks_them(
    before, relay, channel, telegram, max_api, max_channel
):
    target = telegram.add_chat("target")
    target.post("From before", queue=False, date=time.time() - DAY)
    relay.configure(crosspost=[crosspost(channel, each) for each in (target, max_channel)])
    channel.post("One", queue=False)
    channel.post("Two", queue=False)
    come_back(relay).wait_for_log("reader.caught_up")
    relay.settle()
    assert texts(target) == texts(max_channel) == ["One", "Two"]


@pytest.mark.parametrize("doubt", ["has a message", "cannot be read"])
def test_a_missed_crosspost_otherwise_waits_for_a_person(
    before, relay, channel, telegram, mtproto, doubt
):
    target = telegram.add_chat("target")
    relay.configure(crosspost=[crosspost(channel, target)])
    missed = channel.photo("Missed", queue=False)
    if doubt == "has a message":
        target.photo("Missed, and sent by a database that is lost", queue=False)
    else:
        mtproto.seat(target).status = "member"
    time.sleep(3 * DAY)
    channel.post("Kept by Telegram")
    relay.start().wait_for_log("reader.caught_up")
    relay.settle()
    assert texts(target) == ["Kept by Telegram"]

    relay.command("resolve", "--held", "--resend")
    relay.settle()
    assert texts(target) == ["Kept by Telegram", "Missed"]
    assert files(target) == [telegram.file_of(missed).read_bytes()]


@pytest.mark.slow
def test_a_real_process_fetches_them(relay, channel, mtproto, wordpress):
    relay.command("run", "--once")
    with closing(sqlite3.connect(relay.folder / "pressrelay.db")) as database, database:
        database.execute(f"UPDATE marks SET set_at = set_at - {3 * DAY} WHERE name LIKE '%contact'")
    channel.photo("Missed", queue=False, date=time.time() - 2 * DAY)
    process = relay.start()
    process.wait_for_log("reader.caught_up")
    assert [post.title for post in wordpress.wait_for_posts()] == ["Missed"]
    assert process.terminate() == 0
    with closing(sqlite3.connect(relay.folder / "pressrelay.db")) as database:
        assert ("telegram.reader",) not in database.execute("SELECT name FROM named_leases")

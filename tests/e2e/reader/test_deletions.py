"""What is deleted in the channel leaves the site and the other channels."""

import time

import pytest

from tests.helpers.announce import route_to, start_announcing
from tests.helpers.crosspost import crosspost, files, quiet_for, texts
from tests.helpers.reader import CHECKS, follow_deletions, public, published
from tests.stand import media
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick


@pytest.fixture
def relay(relay, mtproto, channel, max_api, max_channel):
    return follow_deletions(relay, channel, max_channel)


def test_the_post_and_all_its_messages_go_and_retry_brings_them_back(
    relay, channel, telegram, wordpress, max_channel, database_url
):
    news = telegram.add_chat("news")
    relay.command("migrate")
    start_announcing(relay, route_to(news), mirror=relay.settings["mirror"])
    channel.post("Stays")
    deleted = channel.photo("Goes")
    news.wait_for_messages(2)
    channel.delete(deleted)
    wait_until(lambda: len(news.visible) == len(max_channel.visible) == 1)
    relay.settle()
    assert [post.title for post in wordpress.posts("trash")] == ["Goes"]
    [post] = relay.list("retired")
    assert "deleted in Telegram" in post["reason"]

    [copy] = (i for i in relay.list("retracted") if i["route"].startswith("crosspost"))
    relay.command("retry", post["id"], copy["id"])
    news.wait_for_messages(3)
    time.sleep(CHECKS)
    assert (public(wordpress), texts(max_channel)) == (["Goes", "Stays"], ["Stays", "Goes"])
    assert len(wordpress.posts()) == len(news.visible) == 2


def test_a_deleted_part_leaves_its_album(relay, channel, telegram, wordpress, max_channel):
    pictures, copy = [media.image() for _ in range(3)], telegram.add_chat("copy")
    relay.configure_mirror(cover="body")
    to_telegram = crosspost(channel, copy, follow_deletions=True)
    relay.configure(crosspost=[*relay.settings["crosspost"], to_telegram])
    album = channel.album("Three", pictures, caption_at=1)
    published(relay, channel, 0)
    channel.delete(album[0])

    wait_until(lambda: wordpress.posts("publish")[0].content.count("<img") == 2)
    relay.settle()
    assert files(max_channel) == files(copy) == pictures[1:]
    assert texts(max_channel)[0] == texts(copy)[0] == "Three"


def test_a_deleted_caption_makes_no_draft_public(relay, channel, wordpress):
    relay.configure_mirror(status_by_hashtag={"draft": "draft"})
    album = channel.album("Not yet #draft", 2)
    published(relay, channel, 0)
    channel.delete(album[0])
    wait_until(lambda: "Not yet" not in wordpress.posts()[0].content)
    assert wordpress.ever_public() == []


@pytest.mark.parametrize(
    "harm", ["member", "left", "kicked", "token", "outage", "unknown", "blind"]
)
def test_what_the_reader_cannot_tell_deletes_nothing(
    relay, channel, mtproto, wordpress, max_channel, harm
):
    first, second = published(relay, channel, 2)
    if harm == "unknown":
        mtproto.make_undecodable(channel, first, unparsable=True)
    else:
        harms = {"token": mtproto.revoke_token, "outage": mtproto.down}
        harms["blind"] = lambda: channel.delete(second)
        harms.get(harm, lambda: setattr(mtproto.seat(channel), "status", harm))()
        channel.delete(first)
    time.sleep(CHECKS)
    assert len(public(wordpress)) == len(max_channel.visible) == 2
    assert ("cannot be checked" in str(relay.status()["problems"])) == (harm != "unknown")


def test_a_message_that_is_empty_once_stays(relay, channel, mtproto, wordpress):
    published(relay, channel, 2)
    for _ in range(3):
        message = channel.authored[1]
        hide = mtproto.on("GetMessages", lambda: channel.authored.pop(1))
        mtproto.on("GetMessages", lambda m=message: channel.authored.update({1: m}))
        hide.wait()
        time.sleep(CHECKS)
    assert len(public(wordpress)) == 2


@pytest.mark.parametrize("decision", ["--resend", "--drop"])
@pytest.mark.parametrize("cause", ["many others", "auto-delete"])
def test_many_at_once_or_under_a_timer_wait_for_a_person(
    relay, channel, mtproto, wordpress, max_channel, cause, decision
):
    count = 11 if cause == "many others" else 1
    updates = published(relay, channel, count + 1)
    mtproto.seat(channel).auto_delete_seconds = 86400 if count == 1 else None
    for update in updates[:count]:
        channel.delete(update)
    wait_until(lambda: relay.logs().count("telegram.deleted") == 2 * count)
    assert [cause in item["reason"] for item in relay.list("held")] == [True] * 2 * count
    assert len(public(wordpress)) == len(max_channel.visible) == count + 1

    relay.command("resolve", "--held", decision)
    time.sleep(CHECKS)
    assert relay.settle()["problems"] == []
    left = 1 if decision == "--resend" else count + 1
    assert len(public(wordpress)) == len(max_channel.visible) == left


def test_only_the_routes_that_ask_follow(relay, channel, wordpress, max_channel):
    relay.configure_mirror(follow_deletions=False)
    channel.delete(published(relay, channel, 2)[0])
    wait_until(lambda: texts(max_channel) == ["Post 1"])
    time.sleep(CHECKS)
    assert len(public(wordpress)) == 2


@pytest.mark.slow
def test_old_messages_are_checked_seldom_within_the_budget(
    relay, channel, telegram, mtproto, max_channel
):
    relay.configure(mirror=None)
    [oldest] = published(relay, channel, 1)
    # The others wait, since sending them would take most of the test's time.
    relay.configure(crosspost=[relay.settings["crosspost"][0] | quiet_for(60)[0]])
    relay.command("reload")
    telegram.wait_confirmed(*[channel.post(f"Post {number}") for number in range(1, 700)])
    mtproto.calls.clear()
    wait_until(lambda: len(mtproto.called("GetFullChannel")) > 6)
    pages = [[each.id for each in call.id] for call in mtproto.called("GetMessages")][:12]
    assert len(mtproto.called("GetMessages")) <= 2 * len(mtproto.called("GetFullChannel")) + 2
    assert (sum(700 in page for page in pages), sum(1 in page for page in pages)) == (6, 2)

    channel.delete(oldest)
    wait_until(lambda: max_channel.received[0].deleted)


def test_following_needs_a_reader(relay):
    relay.configure(telegram={"reader": None})
    assert "follow_deletions: needs [telegram.reader]" in relay.command("status", code=2).stderr

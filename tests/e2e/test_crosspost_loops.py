"""However routes are combined, a post reaches each channel once."""

import pytest

from tests.helpers.announce import route_to, start_announcing
from tests.helpers.crosspost import crosspost, texts, words
from tests.stand.exports import History
from tests.stand.telegram_updates import message_of
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick


@pytest.fixture
def two_way(relay, telegram, telegram_proxy, channel, acme):
    """Two channels that copy each other, each read by the bot that does not write there."""
    other = acme.add_chat("the_other", id=channel.id - 1000)
    ours, theirs = other.add_bot(telegram), channel.add_bot(acme)
    relay.configure(
        telegram={"accounts": {"acme": acme.settings()}},
        crosspost=[
            crosspost(channel, other),
            crosspost(other, channel, from_account="acme", account="acme"),
        ],
    )
    relay.start()
    return other, ours, theirs


def settle(relay, acme):
    for _ in range(3):
        relay.settle()
        acme.wait_confirmed()


@pytest.mark.parametrize("is_answer_lost", [False, True])
@pytest.mark.parametrize("caption", ["Words", None])
def test_what_we_sent_is_never_a_source(
    relay, channel, telegram_proxy, acme, wordpress, two_way, caption, is_answer_lost
):
    other, ours, theirs = two_way
    if is_answer_lost:
        telegram_proxy.on("POST", "/sendMediaGroup").drop_reply()
    channel.album(caption, 2)
    settle(relay, acme)
    other.post("Back")
    settle(relay, acme)

    assert (len(ours.received), texts(theirs)) == (2, ["Back"])
    assert len(wordpress.posts("publish")) == 1


def test_a_forward_does_not_go_back_to_its_own_channel(relay, channel, acme, two_way):
    other, _, theirs = two_way
    original = message_of(channel.post("Original"))
    origin = {"type": "channel", "chat": channel.info, "message_id": 1, "date": original["date"]}
    other.post("Original", forward_origin=origin)
    settle(relay, acme)
    assert theirs.received == []


def announce_and_crosspost(relay, channel, max_channel, **settings):
    routes = {
        "mirror": relay.settings["mirror"],
        "crosspost": [crosspost(channel, max_channel, **settings)],
    }
    start_announcing(relay, route_to(max_channel), **routes)


def wait_for_announcements(relay, count):
    def judged():
        items = [i for i in relay.list() if i["route"].startswith("announce:")]
        return len([item for item in items if item["state"] in ("sent", "skipped")]) == count

    wait_until(judged)


@pytest.mark.parametrize("is_paused", [False, True])
def test_the_crosspost_wins_over_the_announcement(relay, channel, max_channel, is_paused):
    announce_and_crosspost(relay, channel, max_channel)
    if is_paused:
        relay.command("pause", "--route", "crosspost")
    channel.album("Title\n\nThe whole text", 2)
    wait_for_announcements(relay, 1)
    relay.command("resume", "--route", "crosspost")
    relay.settle()

    assert texts(max_channel) == ["Title\n\nThe whole text"]
    assert "whole, as a1" in relay.list("skipped")[0]["reason"]


def test_what_the_crosspost_leaves_out_is_announced_and_not_sent_again(
    relay, channel, max_channel, wordpress
):
    announce_and_crosspost(relay, channel, max_channel, exclude_hashtags=["long"])
    relay.command("pause", "--route", "crosspost")
    update = channel.post("Mirrored\n\nText #long")
    wait_for_announcements(relay, 1)
    wordpress.create_post("Written", "On the site")
    wait_for_announcements(relay, 2)
    channel.edit(update, "Mirrored\n\nText")
    relay.command("resume", "--route", "crosspost")
    relay.settle()
    assert [words(text)[0] for text in texts(max_channel)] == ["Mirrored", "Written"]


def test_a_history_leaves_out_what_was_announced_and_touches_no_site(
    relay, channel, telegram, max_channel, wordpress, tmp_path
):
    announce_and_crosspost(relay, channel, max_channel, include_hashtags=["whole"])
    history = History(channel.id)
    history.copy(channel.post("Old", queue=False, date=1_700_000_000), telegram)
    history.copy(channel.post("Announced\n\nText"), telegram)
    wait_for_announcements(relay, 1)
    announced = texts(max_channel)

    relay.configure(crosspost=[crosspost(channel, max_channel)])
    said = relay.command("import", history.write(tmp_path / "export"), "--crosspost").stdout
    assert "in this chat already" in said
    assert texts(max_channel) == [*announced, "Old"]
    assert [post.title for post in wordpress.posts()] == ["Announced"]

"""In order, and at most once."""

import time

import pytest

from tests.helpers.crosspost import essay, files, texts, words
from tests.stand import media
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick

FOOTER = "The end " * 20
"""With it, `essay(5, 800)` needs two messages."""


def test_a_text_waits_for_the_album_before_it(relay, channel, target, database_url):
    relay.route(target)
    channel.album("One", 2)
    channel.post("Two")
    relay.settle()
    assert words(*texts(target)) == ["One", "Two"]


@pytest.mark.parametrize("piece", [0, 1])
@pytest.mark.parametrize("harm", ["lost reply", "late request", "kill"])
def test_a_piece_whose_answer_is_lost_is_found(relay, channel, max_proxy, max_channel, harm, piece):
    channel.post(text := essay(5, 800))
    channel.post("Next")
    rule = max_proxy.on("POST", "/messages", skip=piece)
    if harm == "kill":
        rule.after(lambda _: relay.processes[0].kill()).drop_reply()
    else:
        rule.drop_reply() if harm == "lost reply" else rule.deliver_late(5)
    relay.route(max_channel, footer_template=FOOTER)
    rule.wait()
    if harm == "kill":
        wait_until(lambda: not relay.processes[0].alive)
        relay.start()
    relay.settle()

    assert words(*texts(max_channel)) == words(text, FOOTER, "Next", FOOTER)
    assert [item["state"] for item in relay.list()] == ["sent", "sent"]


def test_photos_with_no_words_are_found_too(relay, channel, max_proxy, max_channel):
    channel.album(None, 2)
    max_proxy.on("POST", "/messages").drop_reply()
    relay.route(max_channel)
    relay.settle()
    assert (len(max_channel.received), relay.list()[0]["state"]) == (1, "sent")


def test_a_persons_earlier_post_is_not_taken_for_ours(
    relay, channel, max_api, max_proxy, max_channel
):
    max_api.post_as_person(max_channel, "Good morning")
    time.sleep(120)
    channel.post("Good morning")
    max_proxy.on("POST", "/messages").drop_request()
    relay.route(max_channel)
    relay.settle()
    assert "may be it" in relay.list("uncertain")[0]["reason"]


def test_an_uncertain_piece_waits_for_a_person_and_the_next_post_does_not(
    relay, channel, telegram_proxy, copy_channel
):
    channel.photo(text := essay(2, 800))
    channel.post("Next")
    telegram_proxy.on("POST", "/sendPhoto").drop_reply()
    relay.route(copy_channel)
    relay.settle()
    [item] = relay.list("uncertain")
    relay.command("resolve", item["id"], "--sent")
    relay.settle()

    first, second = text.split("\n\n")
    assert texts(copy_channel) == [first, "Next", second]


def test_an_album_that_went_in_part_is_uncertain(relay, channel, copy_channel):
    copy_channel.drop_from_album = {2}
    channel.album("Three")
    relay.route(copy_channel)
    relay.settle()
    assert (len(copy_channel.received), relay.list()[0]["state"]) == (2, "uncertain")


def test_a_file_that_max_is_slow_with_is_uploaded_once(
    relay, channel, max_api, max_proxy, max_channel
):
    max_api.not_ready = 3
    channel.album("Two", [media.image(), channel.attachment("video")])
    max_proxy.on("POST", "/uploads", skip=1).answer(503, "Busy")
    relay.route(max_channel)
    relay.settle()
    assert len(files(max_channel)) == 2
    assert len(max_proxy.requests("POST", "/uploads")) == 3


def test_posts_wait_in_order_while_telegram_gives_no_files(
    relay, channel, telegram, telegram_proxy, max_channel
):
    telegram_proxy.on(None, "/get(File|Me)", times=ALWAYS).answer(502, "Bad Gateway")
    channel.photo("One", picture := media.image())
    channel.post("Two")
    relay.route(max_channel)
    time.sleep(120)
    assert max_channel.received == []
    telegram_proxy.clear_rules()
    relay.settle()
    assert (texts(max_channel), files(max_channel)) == (["One", "Two"], [picture])


def test_one_file_that_never_comes_holds_up_nothing_for_long(
    relay, channel, telegram_proxy, max_channel
):
    telegram_proxy.on(None, "/file/.*", times=ALWAYS).answer(502, "Bad Gateway")
    channel.photo("One")
    channel.post("Two")
    relay.route(max_channel)
    relay.settle()
    assert texts(max_channel) == ["Photo · Open in Telegram\n\nOne", "Two"]


def test_a_paused_route_keeps_its_posts(relay, channel, max_channel):
    relay.route(max_channel, name="copy")
    relay.command("pause", "--route", "copy")
    channel.post("One")
    channel.post("Two")
    relay.settle()
    assert max_channel.received == []
    relay.command("resume", "--route", "copy")
    relay.settle()
    assert texts(max_channel) == ["One", "Two"]


def test_a_text_post_is_one_request(relay, channel, max_proxy, max_channel):
    channel.post("Hello")
    relay.route(max_channel)
    relay.settle()
    assert [e.method for e in max_proxy.requests(None, "/messages")] == ["POST"]

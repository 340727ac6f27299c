"""A copy follows its post."""

import time

import pytest

from tests.helpers.crosspost import crosspost, essay, files, texts, words
from tests.stand import media
from tests.stand.telegram_updates import message_of

pytestmark = pytest.mark.quick


def test_an_edit_follows_and_a_reaction_changes_nothing(relay, channel, target, database_url):
    update = channel.post("Frist")
    relay.route(target)
    relay.settle()
    channel.edit(update)
    relay.settle()
    assert not target.received[0].edits
    channel.edit(update, "<b>First</b>")
    relay.settle()
    assert (texts(target), len(target.received)) == (["First"], 1)


def test_a_longer_edit_adds_messages_and_a_shorter_one_removes_them(relay, channel, target):
    update = channel.photo("Short")
    relay.route(target, footer_template=essay(1, 900).replace("p", "f"))
    relay.settle()
    channel.post("Next")
    relay.settle()
    before = len(target.received)

    channel.edit(update, text := essay(5, 800))
    relay.settle()
    first, _, *rest = target.visible
    assert words(first.text, *(message.text for message in rest))[: len(words(text))] == words(text)
    assert rest[0].reply_to == (getattr(first, "mid", None) or first.message_id)

    channel.edit(update, "Short")
    relay.settle()
    assert target.visible == target.received[:before]
    assert len(files(target)) == 1
    assert not relay.list("outdated")


def test_a_replaced_photo_is_replaced_in_its_place(relay, channel, target):
    pictures = [media.image() for _ in range(4)]
    album = channel.album("Three", pictures[:3])
    relay.route(target)
    relay.settle()
    sent = list(target.received)

    channel.edit(album[1], **channel.attachment("photo", pictures[3]))
    relay.settle()
    assert files(target) == [pictures[0], pictures[3], pictures[2]]
    assert (target.received, texts(target)[0]) == (sent, "Three")


def test_a_late_part_follows_and_brings_its_caption(relay, channel, telegram, target):
    pictures = [media.image() for _ in range(3)]
    *early, late = channel.album("Late words", pictures, caption_at=2, queue=False)
    for update in early:
        telegram.push(update)
    relay.route(target)
    relay.settle()
    assert files(target) == pictures[:2]

    telegram.push(late)
    relay.settle()
    assert files(target) == pictures
    assert words(*texts(target)) == ["Late", "words"]


def test_an_edit_that_fails_the_filter_retracts_and_the_post_returns_once(relay, channel, target):
    album = channel.album(essay(5, 800), 2)
    relay.route(target, exclude_hashtags=["ad"])
    relay.settle()
    seen = []
    for caption in ("#ad", "Still #ad", "Back", "#ad", "Back again"):
        channel.edit(album[0], caption)
        relay.settle()
        seen.append((relay.list()[0]["state"], words(*texts(target))))
    gone = ("retracted", [])
    assert seen == [gone, gone, ("sent", ["Back"]), gone, gone]


def test_an_edit_that_passes_the_filter_sends(relay, channel, max_channel):
    update = channel.post("Soon #draft")
    relay.route(max_channel, exclude_hashtags=["draft"])
    relay.settle()
    channel.edit(update, "Now")
    relay.settle()
    assert texts(max_channel) == ["Now"]


def test_what_can_no_longer_be_changed_says_so(relay, channel, copy_channel):
    old, deleted = channel.post("Old"), channel.post("Deleted by hand")
    relay.route(copy_channel, exclude_hashtags=["ad"])
    relay.settle()
    copy_channel.received[0].date -= 3 * 24 * 3600
    copy_channel.received[1].deleted = True
    channel.edit(old, "#ad")
    channel.edit(deleted, "Better")
    relay.settle()

    first, second = (item["reason"] for item in relay.list("outdated"))
    assert "filter; delete it by hand" in first and "48 hours" in first
    assert "the post has changed, and it could not be edited" in second


def test_without_sync_edits_the_item_is_outdated_until_a_person_asks(relay, channel, max_channel):
    update = channel.post("One")
    relay.route(max_channel, sync_edits=False)
    relay.settle()
    channel.edit(update, "Two")
    relay.settle()
    [item] = relay.list("outdated")
    assert texts(max_channel) == ["One"]
    relay.command("resolve", item["id"], "--update")
    assert (texts(max_channel), relay.list("outdated")) == (["Two"], [])


@pytest.mark.parametrize("route", ["/uploads", "/messages"])
def test_an_edit_during_the_send_is_not_lost(
    relay, channel, telegram, max_proxy, max_channel, route
):
    update = channel.photo("Before")
    rule = max_proxy.on("POST", route).hold()
    relay.route(max_channel)
    rule.wait_held()
    telegram.wait_confirmed(channel.edit(update, "After"))
    rule.release()
    relay.settle()

    [message] = max_channel.received
    assert (message.text, bool(message.edits)) == ("After", route == "/messages")
    assert len(max_proxy.requests("POST", "/uploads")) == 1


def test_an_edit_between_two_pieces_loses_no_word(relay, channel, telegram, max_proxy, max_channel):
    update = channel.post(essay(5, 800))
    rule = max_proxy.on("POST", "/messages").hold_reply()
    relay.route(max_channel, footer_template="The end " * 20)
    rule.wait_held()
    telegram.wait_confirmed(channel.edit(update, text := essay(4, 1000)))
    rule.release()
    relay.settle()
    assert words(*texts(max_channel)) == words(text, "The end " * 20)


def test_a_reaction_to_an_old_post_sends_nothing(relay, channel, max_channel):
    old = channel.post("Old", date=time.time() - 200 * 24 * 3600, queue=False)
    channel.edit(message_of(old))
    relay.route(max_channel)
    relay.settle()
    assert max_channel.received == []

    relay.command("resolve", relay.list("archive")[0]["id"], "--resend")
    assert texts(max_channel) == ["Old"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_edit_that_lands_late_does_not_undo_the_next(
    relay, channel, max_proxy, telegram_proxy, target, is_killed
):
    update = channel.post("One")
    process = relay.route(target)
    relay.settle()
    is_max = hasattr(target, "permissions")
    rule = max_proxy.on("PUT") if is_max else telegram_proxy.on("POST", "/editMessageText")
    rule.before(lambda _: is_killed and process.kill()).deliver_late(15)
    channel.edit(update, "Two")
    rule.wait()
    channel.edit(update, "Three")
    if is_killed:
        relay.start()
    rule.wait_done()
    relay.settle()
    assert (texts(target), relay.list("outdated")) == (["Three"], [])


def test_an_earlier_posts_new_message_does_not_part_a_post(
    relay, channel, telegram, max_proxy, max_channel
):
    first = channel.post("Short")
    relay.route(max_channel)
    relay.settle()
    rule = max_proxy.on("POST", "/messages").hold_reply()
    channel.post(essay(5, 816).replace("p", "b"))
    rule.wait_held()
    telegram.wait_confirmed(channel.edit(first, essay(5, 816).replace("p", "a")))
    rule.release()
    relay.settle()
    assert [text[0] for text in texts(max_channel)] == ["a", "b", "b", "a"]


@pytest.mark.parametrize("is_one_update", [False, True])
def test_a_new_post_goes_though_its_edit_comes_first_or_with_it(
    relay, channel, telegram, max_channel, is_one_update
):
    post = channel.post("Frist", queue=False)
    edit = channel.edit(post, "First", queue=False)
    for update in [{"channel_post": message_of(edit)}] if is_one_update else [edit, post]:
        telegram.push(update)
    relay.route(max_channel)
    relay.settle()
    assert texts(max_channel) == ["First"]


def test_the_rest_of_an_edit_does_not_wait_for_the_interval(relay, channel, max_channel):
    update = channel.post("Short")
    relay.route(max_channel, interval_seconds=3600)
    max_channel.wait_for_messages(1)
    channel.post("Next")
    channel.edit(update, text := essay(5, 816))
    time.sleep(10)
    assert words(*texts(max_channel)) == words(text)


def test_an_old_post_that_is_submitted_after_its_edit_goes(relay, channel, max_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    post = channel.post("Frist", date=1_700_000_000, queue=False)
    relay.submit([channel.edit(post, "First", queue=False), post])
    assert texts(max_channel) == ["First"]

"""A sent announcement, when its article changes or goes."""

import time

import pytest

from shared.store.loop_guard import announced_message_ids
from shared.telegram.updates import message_in
from tests.helpers.announce import insert_articles, insert_news, route_to, titles
from tests.stand.proxy import ALWAYS
from worker.ingest.updates import receive


@pytest.mark.quick
def test_by_default_it_is_left_alone_and_flagged(announcer, wordpress, channel):
    announcer.start(route_to(channel))
    post = wordpress.create_post("Title", excerpt="Words.")
    announcer.settle()

    for change, is_outdated in [
        ({"content": "Another body."}, False),
        ({"excerpt": "Other words."}, True),
        ({"excerpt": "Words."}, False),
        ({"status": "draft"}, False),
    ]:
        wordpress.update_post(post.id, **change)
        announcer.settle()
        assert len(announcer.items("outdated")) == is_outdated

    assert [(sent.edits, sent.deleted) for sent in channel.received] == [(0, False)]


@pytest.mark.quick
def test_sync_edits_edits_in_place_whatever_reply_is_lost(
    announcer, wordpress, channel, telegram_proxy, max_channel, max_proxy
):
    announcer.start(*(route_to(chat, sync_edits=True) for chat in (channel, max_channel)))
    cover = wordpress.upload()
    posts = [wordpress.create_post("Old", featured_media=n) for n in (cover.id, 0)]
    announcer.settle()
    telegram_proxy.on("POST", "/editMessage.*").drop_reply()
    max_proxy.on("PUT").drop_reply()
    for post in posts:
        wordpress.update_post(post.id, title="New")
    announcer.settle()
    assert titles(channel) == titles(max_channel) == ["New", "New"]

    wordpress.update_post(posts[0].id, title="Secret", password="x")
    telegram_proxy.on("POST", "/editMessage.*").drop_reply().after_steps.insert(
        0, lambda _: wordpress.update_post(posts[1].id, title="New")
    )
    wordpress.update_post(posts[1].id, title="For a moment")
    announcer.settle()
    announcer.settle()

    assert titles(channel) == titles(max_channel) == ["New", "New"]
    assert channel.received[0].photo == max_channel.received[0].images[0] == cover.data
    assert max_channel.received[0].links == [posts[0].link]
    assert announcer.items("outdated") == []


@pytest.mark.quick
def test_retract_deletes_it_or_says_why_not(
    announcer, wordpress, channel, telegram_proxy, max_channel, max_proxy, database_url
):
    announcer.start(*(route_to(chat, retract=True) for chat in (channel, max_channel)))
    too_old, drafted, locked, deleted, _ = insert_news(wordpress, 5)
    announcer.settle()
    channel.received[0].date = time.time() - 49 * 3600
    telegram_proxy.on("POST", "/deleteMessage", skip=1).drop_reply()
    max_proxy.on("DELETE").drop_reply()

    wordpress.trash_post(too_old)
    wordpress.update_post(drafted, status="draft")
    wordpress.update_post(locked, password="x")
    wordpress.delete_post(deleted)
    announcer.settle()

    assert [sent.text[:5] for sent in channel.visible] == ["New 1", "New 5"]
    assert [message.text[:5] for message in max_channel.visible] == ["New 5"]
    assert announcer.status()["announcements"] == {"retracted": 7, "sent": 3}
    [stranded] = announcer.items("outdated")
    assert "48 hours" in stranded["reason"]
    assert len(telegram_proxy.requests("POST", "/deleteMessage")) == 5


@pytest.mark.quick
def test_a_site_that_misbehaves_retracts_nothing(announcer, wordpress, proxy, channel):
    announcer.start(route_to(channel, retract=True))
    wordpress.create_post()
    announcer.settle()

    for answer in [(200, []), (403, "Blocked"), (404, "Not found")]:
        rule = proxy.on("GET", "/wp/v2/posts", times=ALWAYS).answer(*answer)
        announcer.settle()
        rule.remove()

    assert len(channel.visible) == 1


@pytest.mark.quick
def test_the_mirror_knows_an_announcement_without_its_id_and_in_a_discussion_group(
    announcer, wordpress, proxy, telegram, channel, telegram_proxy
):
    group = telegram.add_chat(type="supergroup")
    announcer.start(
        route_to(channel),
        sites={"blog": wordpress.settings(url=proxy.url)},
        mirror=[{"chat": chat, "site": "blog"} for chat in ("@the_channel", group.id)],
    )
    telegram_proxy.on("POST", "/sendMessage").drop_reply()
    insert_articles(wordpress, 2)
    announcer.settle()
    unanswered, answered = channel.received
    origin = {"type": "channel", "chat": channel.info, "message_id": answered.message_id}
    echo = channel.post(text=unanswered.text, queue=False)
    message_in(echo)["message_id"] = unanswered.message_id
    copy = group.post(text=answered.text, forward_origin=origin, is_automatic_forward=True)
    own = channel.post(text=f"Read this: {answered.text}")

    stored = [receive(announcer.relay, update)[0] for update in (echo, copy, own)]

    assert [item.row.state for item in stored] == ["skipped", "skipped", "pending"]
    with announcer.relay.database.reading() as session:
        assert announced_message_ids(session, channel.id, None) == {answered.message_id}

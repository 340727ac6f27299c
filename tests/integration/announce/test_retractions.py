"""A retraction does not wait for the interval, and its article may come back once."""

import time

import pytest

from shared.store.loop_guard import announced_message_ids
from shared.telegram.updates import message_in
from tests.helpers.announce import insert_news, route_to, start_announcing, titles
from worker.ingest.updates import receive


@pytest.mark.quick
def test_the_interval_holds_back_new_messages_alone(relay, wordpress, channel):
    route = route_to(channel, interval_seconds=300, retract=True, sync_edits=True)
    seldom = dict.fromkeys(["sweep_seconds", "poll_site_seconds", "media_group_wait_seconds"], 15)
    start_announcing(relay, route, worker=seldom | {"publication_lease_seconds": 60})
    first, *_ = insert_news(wordpress, 3)
    time.sleep(40)
    wordpress.update_post(first, title="Better")
    time.sleep(40)
    assert titles(channel) == ["Better"]
    wordpress.update_post(first, status="draft")
    time.sleep(40)
    assert channel.visible == []

    time.sleep(240)

    assert titles(channel) == ["Better", "New 2"]
    assert 300 <= channel.received[1].date - channel.received[0].date < 302


@pytest.mark.quick
@pytest.mark.slow
def test_an_article_returns_once_by_itself_and_then_on_request(
    relay, wordpress, channel, max_channel
):
    chats = (channel, max_channel)
    routes = [route_to(chat, retract=True) for chat in chats]
    start_announcing(relay, *routes, worker={"sweep_seconds": 2, "poll_site_seconds": 2})
    post = wordpress.create_post("News")

    def shown_and_sent(status):
        wordpress.update_post(post.id, status=status)
        time.sleep(10)
        [counts] = {(len(chat.visible), len(chat.received)) for chat in chats}
        return counts

    statuses = ["publish", "draft", "publish", "draft", "publish"]
    assert list(map(shown_and_sent, statuses)) == [(1, 1), (0, 1), (1, 2), (0, 2), (0, 2)]
    for _ in range(2):
        relay.command("announce", post.id)
    assert list(map(shown_and_sent, statuses[:3])) == [(1, 3), (0, 3), (0, 3)]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("fault", "sent"),
    [("drop_reply", 2), ("drop_request", 2), ("too old", 1), ("kicked", 1)],
)
def test_an_article_that_is_back_before_its_delete_is_settled_shows_once(
    announcer, wordpress, channel, telegram_proxy, fault, sent
):
    announcer.start(route_to(channel, retract=True))
    post = wordpress.create_post()
    announcer.settle()
    if fault == "too old":
        channel.received[0].date -= 49 * 3600
    elif fault == "kicked":
        channel.bot_status = "kicked"
    else:
        getattr(telegram_proxy.on("POST", "/deleteMessage"), fault)()
    wordpress.update_post(post.id, status="draft")
    announcer.discover()
    announcer.attempt()

    channel.bot_status = "administrator"
    wordpress.update_post(post.id, status="publish")
    for _ in range(2):
        announcer.settle()

    assert (len(channel.visible), len(channel.received)) == (1, sent)
    assert [(item["state"], item["reason"]) for item in announcer.items()] == [("sent", None)]


@pytest.mark.quick
def test_the_mirror_still_knows_the_first_message(
    announcer, wordpress, proxy, channel, database_url
):
    announcer.start(
        route_to(channel, retract=True),
        sites={"blog": wordpress.settings(url=proxy.url)},
        mirror=[{"chat": channel.id, "site": "blog"}],
    )
    post = wordpress.create_post()
    for status in ("publish", "draft", "publish"):
        wordpress.update_post(post.id, status=status)
        announcer.settle()
    first, second = (sent.message_id for sent in channel.received)
    echo = channel.post(text=channel.received[0].text, queue=False)
    message_in(echo)["message_id"] = first

    assert receive(announcer.relay, echo)[0].row.state == "skipped"
    with announcer.relay.database.reading() as session:
        assert announced_message_ids(session, channel.id, None) == {first, second}

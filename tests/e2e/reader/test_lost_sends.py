"""With a reader, a Telegram message whose answer was lost is looked for."""

import re
import time

import pytest

from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.crosspost import crosspost, texts
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick


@pytest.fixture
def news(telegram, telegram_proxy, mtproto):
    return telegram.add_chat("news")


def uncertain_reason(relay, words):
    return wait_until(
        lambda: next((i["reason"] for i in relay.list("uncertain") if words in i["reason"]), None)
    )


@pytest.mark.parametrize("button_text", [None, "Read"])
@pytest.mark.parametrize("has_sent_before", [False, True])
def test_it_is_found_among_other_posts_and_deleted_ids(
    relay, news, telegram_proxy, mtproto, wordpress, button_text, has_sent_before
):
    start_announcing(relay, route_to(news, button_text=button_text))
    if has_sent_before:
        wordpress.create_post("Same", "Words")
        news.wait_for_messages()

    def others_post(_):
        for _ in range(450):
            news.delete(news.post("Deleted", queue=False))
        mtproto.make_undecodable(news, news.post("New kind", queue=False))

    rule = telegram_proxy.on("POST", "/sendMessage").before(others_post).after(others_post)
    rule.drop_reply()
    wordpress.create_post("Same", "Words")
    rule.wait_done()
    relay.settle()

    ids = [str(message.message_id) for message in news.received]
    assert [(i["state"], i["message_id"]) for i in relay.list()] == [("sent", n) for n in ids]
    assert len(ids) == 1 + has_sent_before


def test_a_persons_post_with_its_link_is_not_it(relay, news, telegram_proxy, wordpress):
    start_announcing(relay, route_to(news, timezone="Europe/Moscow"))
    rule = telegram_proxy.on("POST", "/sendMessage").hold().drop_request()
    article = wordpress.create_post("Title", "Words")
    news.post(f"Title\n\nLook: {article.link}", queue=False)
    rule.wait_held()
    rule.release()
    assert re.search(r"as of \d\d:\d\d MSK", uncertain_reason(relay, "not in the channel"))


@pytest.mark.parametrize("harm", ["outage", "lost rights", "unknown answer"])
def test_a_failed_look_is_never_absent(relay, news, telegram_proxy, mtproto, wordpress, harm):
    start_announcing(relay, route_to(news, resend_after_seconds=1))
    if harm == "outage":
        mtproto.down()
    elif harm == "lost rights":
        mtproto.seat(news).status = "member"
    else:
        mtproto.seat(news).as_tl[1] = None
    telegram_proxy.on("POST", "/sendMessage").drop_reply()
    wordpress.create_post("Once", "Words")
    uncertain_reason(relay, "cannot be read")
    time.sleep(3)
    assert titles(news) == ["Once"]

    mtproto.up()
    mtproto.seat(news).status, mtproto.seat(news).as_tl = "administrator", {}
    wait_until(lambda: relay.list("sent"))
    assert titles(news) == ["Once"]


@pytest.mark.parametrize("harm", ["undecodable", "blind"])
def test_a_message_that_the_reader_cannot_see_is_not_resent(
    relay, news, telegram_proxy, mtproto, wordpress, monkeypatch, harm
):
    start_announcing(relay, route_to(news, resend_after_seconds=1))
    wordpress.create_post("First", "Words")
    news.wait_for_messages()
    if harm == "blind":
        monkeypatch.setattr(type(news), "visible", [])
    else:
        mtproto.seat(news).as_tl[2] = None
    telegram_proxy.on("POST", "/sendMessage").drop_reply()
    wordpress.create_post("Once", "Words")
    wait_until(lambda: news.received[1:])
    time.sleep(4)
    assert titles(news) == ["First", "Once"]
    uncertain_reason(relay, "cannot be read" if harm == "blind" else "may be it")


def test_an_older_undecodable_message_keeps_nothing_back(
    relay, news, telegram_proxy, mtproto, wordpress
):
    mtproto.make_undecodable(news, news.post("New kind", queue=False))
    news.post("Yesterday's", queue=False, date=time.time() - 86400)
    start_announcing(relay, route_to(news, resend_after_seconds=1))
    telegram_proxy.on("POST", "/sendMessage").drop_request()
    wordpress.create_post("Once", "Words")
    news.wait_for_messages()


@pytest.fixture(params=["telegram", "max"])
def target(request, news, max_channel, telegram_proxy, max_proxy, max_api):
    """A channel, and what makes a rule for its sends."""
    if request.param == "max":
        return max_channel, lambda **options: max_proxy.on("POST", "/messages", **options)
    return news, lambda **options: telegram_proxy.on("POST", "/sendMessage", **options)


def test_what_is_not_there_is_sent_again_in_its_place(relay, channel, target):
    chat, on_send = target
    relay.configure(mirror=None, crosspost=[crosspost(channel, chat, resend_after_seconds=3)])
    on_send(times=2).drop_request()
    channel.post("One")
    channel.post("Two")
    relay.start()
    assert relay.settle()["problems"] == []
    assert texts(chat) == ["One", "Two"]


def test_a_first_request_that_lands_after_all_is_deleted_and_told(
    relay, telegram, wordpress, target
):
    (chat, on_send), alerts = target, telegram.add_chat(type="private")
    relay.configure(telegram={"alert_chat": alerts.id})
    start_announcing(relay, route_to(chat, resend_after_seconds=2))
    late = on_send().deliver_late()
    wordpress.create_post("Once", "Words")
    [kept] = chat.wait_for_messages()
    late.release()

    wait_until(lambda: len(chat.received) == 2 and chat.visible == [kept])
    assert "twice" in alerts.wait_for_messages()[0].text
    assert "was deleted" in relay.list("sent")[0]["warnings"][0]


def test_an_album_is_found_whole_and_a_part_of_one_is_never_resent(
    relay, channel, news, telegram_proxy
):
    relay.configure(mirror=None, crosspost=[crosspost(channel, news, resend_after_seconds=1)])
    telegram_proxy.on("POST", "/sendMediaGroup").drop_reply()
    channel.album(None, 2)
    relay.start()
    relay.settle()
    news.drop_from_album = {2}
    channel.album("Three", 3)
    uncertain_reason(relay, "or a part")
    time.sleep(3)
    assert (len(news.received), len(relay.list("sent"))) == (4, 1)


def test_recover_finds_our_messages_and_changes_no_persons(relay, news, wordpress):
    start_announcing(relay, route_to(news, retract=True))
    ours = wordpress.create_post("Ours", "Words")
    news.wait_for_messages()
    relay.stop()
    theirs = wordpress.create_post("Theirs", "Words")
    news.post(f'Theirs\n\nI wrote <a href="{theirs.link}">this</a>', queue=False)
    wordpress.create_post("Missed", "Words")
    for file in relay.folder.glob("pressrelay.db*"):
        file.unlink()

    relay.command("recover")
    relay.start()
    relay.settle()
    assert titles(news) == ["Ours", "Missed"]
    ids = {item["post_id"]: item["message_id"] for item in relay.list("sent")}
    assert (ids[ours.id], ids[theirs.id]) == ("1", None)


def test_resending_needs_a_channel_that_can_be_read(relay, channel):
    relay.configure(announce=[route_to(channel, resend_after_seconds=600)])
    assert "set up [telegram.reader]" in relay.command("status", code=2).stderr

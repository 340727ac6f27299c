"""Announcing by the real process."""

import re
from itertools import pairwise

import pytest

from tests.helpers.announce import insert_news, route_to, start_announcing, titles
from tests.helpers.health import wait_for_title
from tests.stand import media
from tests.stand.channel_pages import ChannelPages
from tests.stand.waiting import wait_until


def test_a_new_article_reaches_each_channel_once(relay, wordpress, channel, max_api, max_channel):
    wordpress.create_post("An old one")
    login = {"blog": {"username": None, "application_password": None}}
    routes = [route_to(chat, interval_seconds=None) for chat in (channel, max_channel)]
    process = start_announcing(relay, *routes, sites=login)
    cover = wordpress.upload(media.image(320, 200))
    post = wordpress.create_post("Tom & <em>Jerry</em>", excerpt="1 < 2", featured_media=cover.id)

    [photo], [message] = channel.wait_for_messages(), max_channel.wait_for_messages()

    assert (photo.text, photo.photo) == (f"Tom & Jerry\n\n1 < 2\n\n{post.link}", cover.data)
    assert photo.links == [post.link]
    assert (message.text, message.images) == ("Tom & Jerry\n\n1 < 2", [cover.data])
    assert message.body["attachments"][0] == {"type": "image", "payload": {"url": cover.url}}
    assert message.buttons == [[{"type": "link", "text": "Читать на сайте", "url": post.link}]]
    assert relay.settle()["announcements"] == {"archive": 2, "sent": 2}
    sent = {item["messenger"]: item["message_id"] for item in relay.list("sent")}
    assert sent == {"telegram": str(photo.message_id), "max": message.mid}
    with ChannelPages({"Telegram": channel, "MAX": max_channel}) as pages:
        assert relay.http.get(pages.url).text.count("<b>Tom &amp; Jerry</b>") == 2
        in_max = re.findall(r'<img src="(.+?)"', relay.http.get(pages.url).text)[-1]
        assert relay.http.get(pages.url + in_max).content == cover.data
    assert process.terminate() == 0


@pytest.mark.slow
def test_a_backlog_flows_in_order_at_the_pace_across_workers_without_sweeps(
    relay, wordpress, channel, max_api, max_channel, redis, postgres_url
):
    channel.limit_rate(1, 1)
    routes = [route_to(chat, interval_seconds=None) for chat in (channel, max_channel)]
    relay.configure(mirror=None, announce=routes, worker={"sweep_seconds": 3600})
    relay.command("migrate")
    relay.command("archive")
    insert_news(wordpress, 4)

    relay.start("worker")
    relay.start("worker")

    channel.wait_for_messages(4)
    max_channel.wait_for_messages(4)
    assert titles(channel) == titles(max_channel) == [f"New {n}" for n in range(1, 5)]
    assert (channel.rate_limited, max_channel.rate_limited) == (0, 0)
    assert all(later.date - first.date >= 1 for first, later in pairwise(channel.received))


def test_a_kill_in_mid_send_is_never_resent_and_holds_up_nothing(
    relay, wordpress, channel, telegram_proxy, max_api, max_channel, max_proxy
):
    process = start_announcing(relay, route_to(channel), route_to(max_channel))
    in_telegram = telegram_proxy.on("POST", "/sendMessage").hold_reply()
    in_max = max_proxy.on("POST", "/messages").hold_reply()
    wordpress.create_post("First")
    in_telegram.wait_held()
    in_max.wait_held()
    process.kill()
    wordpress.create_post("Second")

    relay.start()

    channel.wait_for_messages(2)
    max_channel.wait_for_messages(2)
    assert relay.settle()["announcements"] == {"sent": 3, "uncertain": 1}
    assert titles(channel) == titles(max_channel) == ["First", "Second"]
    [item] = relay.list("uncertain")
    title = wait_for_title(relay, f"telegram:{channel.id}")
    listed = relay.command("list", "--state", "uncertain", env={"TZ": "UTC"}).stdout
    assert f"Telegram “{title}” {item['sent_at'][:16].replace('T', ' ')} UTC  First" in listed
    assert "use `pressrelay resolve`" in relay.command("retry", item["id"], code=2).stderr
    relay.command("resolve", item["id"], "--sent")
    assert "never sent twice" in relay.command("resolve", item["id"], "--resend", code=2).stderr
    assert len(channel.received) == 2


@pytest.mark.quick
def test_a_messenger_that_hangs_does_not_delay_the_other(
    relay, wordpress, telegram, telegram_proxy, max_api, max_channel
):
    hung = [telegram.add_chat() for _ in range(4)]
    worker = {"concurrency": 3, "request_timeout_seconds": 600}
    start_announcing(relay, *map(route_to, [*hung, max_channel]), worker=worker)
    held = telegram_proxy.on("POST", "/sendMessage", times=None).hold()

    wordpress.create_post("First")
    held.wait_held()
    wordpress.create_post("Second")

    max_channel.wait_for_messages(2)
    held.release()
    wait_until(lambda: all(titles(chat) == ["First", "Second"] for chat in hung))


@pytest.mark.quick
def test_both_directions_in_one_channel_make_no_loop(
    relay, wordpress, telegram, channel, max_api, max_channel
):
    by_name = route_to(channel, chat="@The_Channel")
    start_announcing(relay, by_name, route_to(max_channel), mirror=relay.settings["mirror"])

    channel.post("From Telegram\n\nIts text.")
    max_channel.wait_for_messages(1)
    wordpress.create_post("From the site")
    [announcement] = channel.wait_for_messages(1)
    max_channel.wait_for_messages(2)
    relay.settle()
    # Telegram shows a bot none of its own posts, but another bot may pass them on.
    echo = channel.post(text=announcement.text, queue=False)
    echo["channel_post"]["message_id"] = announcement.message_id
    telegram.push(echo)
    edited = echo["channel_post"] | {"text": "Changed", "edit_date": int(announcement.date) + 9}
    telegram.push({"edited_channel_post": edited})

    assert relay.settle()["publications"] == {"mapped": 1, "skipped": 1}
    assert [post.title for post in wordpress.posts()] == ["From Telegram", "From the site"]
    assert titles(channel) == ["From the site"]
    assert titles(max_channel) == ["From Telegram", "From the site"]

"""`run --once`, as on a host that allows cron and no daemon."""

import time

import pytest

from tests.helpers.announce import route_to, titles
from tests.helpers.mirror import pictures

TIMINGS = {"media_group_wait_seconds": 3, "article_wait_seconds": 5, "poll_site_seconds": 60}


def once(relay, code=0):
    return relay.command("run", "--once", code=code)


@pytest.mark.quick
def test_one_run_mirrors_and_announces_with_all_the_waits(
    relay, telegram, channel, wordpress, max_api, max_channel
):
    relay.configure(worker=TIMINGS, announce=[route_to(max_channel)])
    once(relay)
    updates = [channel.post("Words"), *channel.album("Album")]
    wordpress.create_post("Article")
    began = time.monotonic()
    once(relay)

    posts = {post.title: post for post in wordpress.posts("publish")}
    assert len(pictures(wordpress, posts["Album"])) == 3
    assert sorted(titles(max_channel)) == sorted(posts) == ["Album", "Article", "Words"]
    assert all(map(telegram.is_confirmed, updates))
    assert (relay.status()["pending"], relay.status()["problems"]) == (0, [])
    assert time.monotonic() - began < 30


@pytest.mark.quick
def test_a_backlog_is_sent_to_its_end_at_the_channels_pace(relay, channel, wordpress):
    relay.configure(mirror=None, announce=[route_to(channel)], worker={"sweep_seconds": None})
    once(relay)
    channel.limit_rate(1, 5)
    for number in range(9):
        wordpress.create_post(f"Article {number}")
    once(relay)
    assert len(channel.received) == 9


def test_two_runs_at_once_do_no_harm(relay, channel, wordpress):
    channel.post("Words")
    channel.album("Album", items=2)
    runs = [relay.start("run", "--once", wait=False) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(post.title for post in wordpress.posts()) == ["Album", "Words"]
    assert len(wordpress.media()) == 2
    assert relay.status()["problems"] == []


@pytest.mark.parametrize("gap", [0, 2])
@pytest.mark.quick
def test_runs_that_overlap_announce_each_article_once(
    relay, telegram, channel, wordpress, max_api, max_channel, gap
):
    other = telegram.add_chat()
    relay.configure(announce=[route_to(max_channel), route_to(other)])
    once(relay)
    channel.post("Words")
    wordpress.create_post("Article")
    first = relay.start("run", "--once")
    time.sleep(gap)
    assert [relay.start("run", "--once").wait(), first.wait()] == [0, 0]
    assert sorted(titles(max_channel)) == sorted(titles(other)) == ["Article", "Words"]


@pytest.mark.quick
def test_a_run_beside_a_running_relay_leaves_the_polling_to_it(relay, channel, wordpress):
    process = relay.start()
    process.wait_for_log("telegram.polling")
    once(relay)
    channel.post("Words")
    assert relay.settle()["problems"] == []
    assert len(wordpress.posts("publish")) == 1
    assert "alarm" not in relay.logs()


@pytest.mark.quick
def test_an_outage_is_told_once_and_outlasted_across_runs(
    relay, telegram, channel, proxy, wordpress
):
    alerts = telegram.add_chat(type="private", id=42)
    relay.configure(telegram={"alert_chat": alerts.id})
    proxy.down()
    channel.post("Patient")
    for _ in range(3):
        once(relay)
        time.sleep(900)
    assert ["not answering" in message.text for message in alerts.received] == [True]
    proxy.up()
    for _ in range(2):
        once(relay)
        time.sleep(900)
    assert len(wordpress.posts("publish")) == 1
    assert "answers again" in alerts.received[1].text


@pytest.mark.quick
def test_the_relay_counts_as_dead_only_when_cron_misses_its_runs(relay, channel, proxy):
    proxy.on("POST", times=None).answer(503, "Away")
    channel.post("Waiting")
    for _ in range(6):
        once(relay)
        time.sleep(900)
    status = relay.command("status").stdout
    assert "Pending: 1" in status
    assert not any(words in status for words in ("is running", "Cron", "nothing has polled"))
    assert "cron runs the relay, last 15" in relay.command("doctor", code=None).stdout

    time.sleep(1500)
    assert "Cron has not run the relay" in relay.command("status").stdout
    assert "Check the cron job" in relay.command("doctor", code=1).stdout


@pytest.mark.quick
def test_a_run_that_cannot_fetch_fails_and_says_why(relay, telegram):
    telegram.down()
    assert "cannot connect to Telegram" in once(relay, code=1).stderr
    assert "No updates come from Telegram" in relay.status()["problems"][0]
    telegram.up()
    once(relay)
    assert relay.status()["problems"] == []

    relay.use_webhook()
    assert "remove telegram.webhook_secret" in once(relay, code=2).stderr


@pytest.mark.quick
def test_each_run_pings_the_heartbeat(relay, second_proxy):
    pings = second_proxy.on(times=None).answer(200, "OK")
    relay.configure(watch={"heartbeat_url": f"{second_proxy.url}/ping"})
    for _ in range(3):
        once(relay)
        time.sleep(300)
    assert len(pings.hits) == 3

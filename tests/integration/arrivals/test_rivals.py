"""A second relay, or another program, on the same bot."""

import time
from http import HTTPStatus

import pytest

from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.mirror import by_title, pictures, wait_for_problem
from tests.stand import telegram_updates
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick

RIVAL = "A second relay seems to be running"
CONFLICT = {"ok": False, "description": "Conflict: terminated by other getUpdates request"}


def rival_of(relay, make_relay):
    return make_relay({name: value for name, value in relay.settings.items() if name != "http"})


@pytest.mark.parametrize("survivor", [0, 1])
@pytest.mark.slow
def test_whichever_relay_is_kept_has_every_album_whole(
    survivor, relay, make_relay, channel, wordpress
):
    relays = [relay, rival_of(relay, make_relay)]
    for each in relays:
        each.start()
    for number in range(4):
        for place in range(3):
            channel.photo(None if place else f"Album {number}", media_group_id=str(number))
            time.sleep(0.1 + number * 0.7)
    time.sleep(30)
    assert wordpress.posts() == []
    for each in relays:
        wait_for_problem(each, RIVAL)

    relays[1 - survivor].stop()
    stopped_at = time.monotonic()
    wordpress.wait_for_posts(4)
    status = relays[survivor].settle()

    assert time.monotonic() - stopped_at < 25
    assert (status["publications"], status["problems"]) == ({"mapped": 4}, [])
    assert [len(pictures(wordpress, post)) >= 2 for post in wordpress.posts()] == [True] * 4
    assert len(wordpress.media()) == 12


@pytest.mark.parametrize("turns", [1, 8])
def test_a_burst_reaches_both_relays_though_telegram_cuts_their_pages(
    turns, relay, make_relay, telegram, channel, wordpress
):
    """The later of two polls in step gets one update. They keep their order, or take turns."""
    relays = [relay, rival_of(relay, make_relay)]
    processes = [each.start() for each in relays]
    time.sleep(5)
    channel.post("First")
    time.sleep(2)
    for turn in range(turns):
        for process in processes:
            process.freeze()
        time.sleep(1)
        if not turn:
            channel.album("An album", 6)
        for process in processes[:: -1 if turn % 2 else 1]:
            process.thaw()
            time.sleep(0.1)
    time.sleep(10 - turns)

    assert (telegram.updates.pending, wordpress.posts()) == ([], [])
    relays[0].stop()
    wordpress.wait_for_posts(2)
    relays[1].settle()
    assert len(wordpress.media()) == 6


def test_one_interrupted_poll_stops_work_briefly_even_in_a_busy_chat(
    relay, channel, wordpress, telegram_proxy
):
    relay.configure(worker={"retry_base_seconds": 5, "sweep_seconds": 5})
    telegram_proxy.on(route="/getUpdates").answer(409, CONFLICT)
    relay.start()
    assert "uses this bot" in wait_for_problem(relay, RIVAL)

    channel.album("An album", 2)
    for number in range(15):
        channel.post(f"Post {number}")
        time.sleep(2)

    assert {"An album", "Post 10"} <= by_title(wordpress, status="publish").keys()
    assert relay.settle()["problems"] == []


@pytest.mark.slow
def test_a_site_that_only_announces_through_the_bot_waits_too(
    relay, channel, wordpress, second_wordpress, telegram_proxy
):
    settings = {"sites": {"news": second_wordpress.settings()}, "mirror": relay.settings["mirror"]}
    start_announcing(relay, route_to(channel, site="news"), **settings)
    rule = telegram_proxy.on(route="/getUpdates", times=None).answer(409, CONFLICT)
    wait_for_problem(relay, "routes of site news wait")
    second_wordpress.create_post("News", "Its text.")
    time.sleep(15)
    assert channel.received == []

    rule.remove()

    channel.wait_for_messages()
    assert titles(channel) == ["News"]


@pytest.mark.parametrize("has_webhook", [False, True])
@pytest.mark.slow
def test_a_webhook_that_another_relay_took_stops_work_until_it_fails(
    has_webhook, relay, telegram, channel, wordpress
):
    if has_webhook:
        relay.use_webhook(register=True)
    start_announcing(relay, route_to(channel), mirror=relay.settings["mirror"])
    time.sleep(10)
    # The simulator delivers to no other machine.
    telegram.updates.set_webhook({"url": "https://new.example.org/webhooks/telegram"})
    assert "new.example.org" in wait_for_problem(relay, RIVAL)
    wordpress.create_post("News", "Its text.")
    time.sleep(15)
    assert channel.received == []

    channel.post("It cannot be delivered")

    wait_until(lambda: channel.received)


def test_the_relays_own_old_webhook_is_no_rival(relay, telegram):
    relay.use_webhook(register=True)
    relay.start()
    wait_until(lambda: telegram.updates.webhook)
    relay.stop()
    relay.configure(telegram={"webhook_secret": None}, http={"public_url": None})
    relay.start()

    wait_for_problem(relay, "webhook is active")
    time.sleep(5)
    assert not any(RIVAL in problem for problem in relay.status()["problems"])


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_webhook_gives_way_to_polling_only_if_it_is_ours_and_refused(
    relay, telegram, channel, wordpress, monkeypatch, is_ours
):
    def answer(status):
        error = f"Wrong response from the webhook: {status} {HTTPStatus(status).phrase}"
        monkeypatch.setattr(telegram_updates, "_post", lambda *_: (status, 0, error))

    relay.use_webhook(register=True)
    relay.start()
    wait_until(lambda: telegram.updates.webhook)
    relay.configure(telegram={"webhook_secret": None})
    relay.command("reload")
    if not is_ours:
        telegram.updates.set_webhook({"url": "https://other.example.org/bot"})
    answer(502 if is_ours else 403)
    channel.post("Hello")
    time.sleep(10)
    assert telegram.updates.webhook

    if is_ours:
        answer(403)
        wordpress.wait_for_posts(1)

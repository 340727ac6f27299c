"""New messages wait for the morning. These tests move the clock, so they run in memory only."""

import time
from itertools import pairwise

import pytest

from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.crosspost import crosspost, quiet_for, texts

pytestmark = pytest.mark.usefixtures("clock")


def test_crossposts_wait_and_leave_in_order_and_edits_and_urgent_ones_do_not(
    relay, channel, max_api, max_channel
):
    route = crosspost(channel, max_channel, exclude_hashtags=["ad"], urgent_hashtags=["#Срочно"])
    relay.configure(mirror=None, crosspost=[route])
    edited, retracted = channel.post("Evening"), channel.post("Advert")
    relay.start()
    relay.settle()
    relay.stop()
    quiet, morning = quiet_for(3)
    relay.configure(crosspost=[route | quiet | {"interval_seconds": 10}])
    relay.start()

    for text in ("One", "Two", "Fire #срочно", "Three"):
        channel.post(text)
    channel.edit(edited, "Evening!")
    channel.edit(retracted, "#ad")
    time.sleep(morning - time.time() - 1)
    assert texts(max_channel) == ["Evening!", "Fire #срочно"]

    max_channel.wait_for_messages(4)
    channel.post("Four")
    channel.post("Flood #срочно")
    relay.settle()
    assert texts(max_channel)[2:] == ["One", "Flood #срочно", "Two", "Three", "Four"]
    times = [message.timestamp / 1000 for message in max_channel.received[3:]]
    assert morning <= times[0] < morning + 3
    assert all(later - earlier >= 9.99 for earlier, later in pairwise(times))


def test_a_nights_articles_are_no_flood(relay, wordpress, max_api, max_channel):
    urgent = wordpress.create_category("Breaking")
    quiet, morning = quiet_for(2)
    rules = {"urgent_categories": ["breaking"], "urgent_hashtags": ["red_alert"]}
    flood = {"flood_limit": 2, "flood_seconds": 5}
    start_announcing(relay, route_to(max_channel, **quiet, **rules, **flood))
    terms = {
        "Fire": {"categories": [urgent.id]},
        "Storm": {"tags": [wordpress.create_tag("Red alert").id]},
    }
    for title in ("One", "Two", "Fire", "Three", "Storm"):
        wordpress.create_post(title, "Text", **terms.get(title, {}))
        time.sleep(8)
    time.sleep(morning - time.time() - 1)
    assert titles(max_channel) == ["Fire", "Storm"]
    relay.settle()
    assert titles(max_channel)[2:] == ["One", "Two", "Three"]


def test_a_command_says_why_its_article_waits(relay, wordpress, max_api, max_channel):
    article = wordpress.create_post("Old", "Text")
    relay.configure(mirror=None, announce=[route_to(max_channel, **quiet_for(30)[0])])
    assert "its route is quiet" in relay.command("announce", article.id, code=1).output
    assert max_channel.received == []

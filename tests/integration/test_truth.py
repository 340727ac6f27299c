"""`status` and `list` say what is so now: of outages, waits, doubts and titles."""

import time

import pytest

from tests.helpers.announce import route_to, start_announcing
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick


def says(relay, words):
    return any(words in problem for problem in relay.status()["problems"])


def test_an_outage_that_is_over_does_not_come_back(relay, channel, proxy):
    relay.start()
    proxy.down()
    channel.post("Cut off")
    wait_until(lambda: says(relay, "Site blog is not answering"))
    (item,) = relay.list()
    assert item["waits_for"].startswith("Site blog is not answering properly: cannot connect")
    assert item["waits_for"] in relay.command("list").stdout
    relay.command("retire", "p1", code=None)
    proxy.up()
    wait_until(lambda: relay.list("retired"))

    relay.command("pause", "--all")
    channel.post("Later")
    (item,) = wait_until(lambda: relay.list("pending"))
    assert item["waits_for"] == "Its route is paused"
    assert relay.status()["problems"] == [f"Route mirror:blog:{channel.id}: it is paused"]


@pytest.mark.parametrize("is_polled", [True, False])
def test_any_request_ends_a_paused_routes_outage(relay, channel, telegram, proxy, is_polled):
    mirror = [{"chat": channel.id, "site": "blog"}]
    routes = [route_to(telegram.add_chat("the_news"))] if is_polled else []
    start_announcing(relay, *routes, mirror=mirror)
    proxy.down()
    channel.post("Cut off")
    wait_until(lambda: any(item["reason"] for item in relay.list()))
    relay.command("pause", "mirror")
    assert says(relay, "Site blog is not answering")
    proxy.up()
    wait_until(lambda: not says(relay, "Site blog"), timeout=300)
    assert [item["state"] for item in relay.list()] == ["pending"]


def test_a_site_that_fails_only_at_writes_stays_in_trouble(relay, channel, telegram, proxy):
    mirror = [{"chat": channel.id, "site": "blog"}]
    start_announcing(relay, route_to(telegram.add_chat("the_news")), mirror=mirror)
    proxy.on("POST", "/wp/v2/posts", times=None).answer(503, "Read-only")
    channel.post("Refused")
    wait_until(lambda: says(relay, "Site blog is not answering"))
    for _ in range(10):
        time.sleep(0.7)
        assert says(relay, "Site blog is not answering")


def test_a_channels_trouble_goes_with_its_last_item(relay, wordpress, max_channel, max_proxy):
    start_announcing(relay, route_to(max_channel))
    refusing = max_proxy.on("POST", "/messages", times=None).answer(401, {"code": "verify.token"})
    wordpress.create_post("Refused", "Text.")
    wait_until(lambda: says(relay, f"MAX “{max_channel.title}” refuses"))
    relay.command("pause", "--all")
    wait_until(lambda: relay.list("pending"))
    relay.command("resolve", "a1", "--drop")
    refusing.remove()
    wordpress.create_post("Later", "Text.")
    wait_until(lambda: relay.list("pending"))
    assert not says(relay, "refuses")


def test_a_doubt_shows_at_once_under_the_channels_title(relay, wordpress, max_channel, max_proxy):
    max_channel.title = "Port\n\u202enews"
    start_announcing(relay, route_to(max_channel))
    wait_until(lambda: max_proxy.requests("GET", f"/chats/{max_channel.id}"))
    max_proxy.on("POST", "/messages").drop_request()
    wordpress.create_post("Lost", "Text.")
    wait_until(lambda: relay.list("uncertain"))
    assert says(relay, "1 announcement not confirmed yet (blog → MAX “Port news”)")
    assert "blog → MAX “Port news”" in relay.command("list").stdout
    assert len(max_proxy.requests("GET", f"/chats/{max_channel.id}")) == 1


def test_resume_names_what_was_not_paused(relay, channel):
    assert relay.command("resume", "--all").stdout == f"mirror:blog:{channel.id} was not paused\n"

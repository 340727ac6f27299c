"""A file becomes a link only through failures of its own."""

import time

import pytest

from tests.helpers.crosspost import files
from tests.stand import media
from tests.stand.proxy import ALWAYS

pytestmark = pytest.mark.quick


@pytest.fixture
def pictures():
    return [media.image() for _ in range(3)]


def test_one_files_failures_cost_the_next_no_try(
    relay, channel, telegram_proxy, max_channel, pictures
):
    channel.album("Three", pictures)
    telegram_proxy.on("GET", "/file/.*", times=4).drop_request()
    telegram_proxy.on("GET", "/file/.*", skip=1).drop_request()
    relay.route(max_channel)
    relay.settle()
    assert files(max_channel) == pictures


def test_failed_downloads_cost_the_upload_no_try(
    relay, channel, telegram_proxy, max_proxy, max_channel, pictures
):
    channel.photo("One", pictures[0])
    telegram_proxy.on("GET", "/file/.*", times=4).drop_request()
    upload = max_proxy.on("POST", "/upload/.*").drop_request()
    relay.route(max_channel)
    upload.wait()
    relay.settle()
    assert files(max_channel) == pictures[:1]


def test_an_outage_at_the_last_try_is_waited_out(
    relay, channel, telegram_proxy, max_channel, pictures
):
    channel.album("Three", pictures)
    telegram_proxy.on("GET", "/file/.*", times=4).drop_request()
    outage = telegram_proxy.on("GET", "/file/.*").before(lambda _: telegram_proxy.down())
    relay.route(max_channel)
    outage.wait()
    time.sleep(5)
    telegram_proxy.up()
    relay.settle()
    assert files(max_channel) == pictures


def test_a_moments_outage_at_the_last_try_is_not_the_files_fault(
    relay, channel, telegram_proxy, max_channel, pictures
):
    channel.photo("One", pictures[0])
    telegram_proxy.on("GET", "/file/.*", times=4).drop_request()
    last = telegram_proxy.on("GET", "/file/.*")
    last.before(lambda _: telegram_proxy.on(route="/getMe").drop_request()).drop_request()
    relay.route(max_channel)
    relay.settle()
    assert files(max_channel) == pictures[:1]


def test_files_that_never_pass_become_links(
    relay, channel, telegram, telegram_proxy, max_proxy, max_channel, pictures
):
    first, _ = channel.album("Two", pictures[:2])
    name = telegram.file_of(first).name
    telegram_proxy.on("GET", f"/file/.*/{name}", times=ALWAYS).drop_request()
    max_proxy.on("POST", "/upload/.*", times=ALWAYS).drop_request()
    relay.route(max_channel)
    relay.settle()
    [item] = relay.list("sent")
    assert item["warnings"][0].count("is only a link") == 2

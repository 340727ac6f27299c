"""An album is not public before its held-up caption, which here rules it out."""

import asyncio
import time
from contextlib import closing

import pytest

from shared.settings.load import load_settings
from shared.store.schema import migrate
from tests.helpers.mirror import by_title, items, wait_for_problem
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until
from worker.engine.relay import Relay
from worker.ingest.catch_up import catch_up_of
from worker.ingest.group_commit import GroupCommit
from worker.ingest.updates import receive


@pytest.fixture(autouse=True)
def filtered(relay):
    relay.configure_mirror(exclude_hashtags=["ad"])
    relay.configure(worker={"media_group_wait_seconds": 0.05, "retry_base_seconds": 0.1})


def advert(channel, **options):
    return channel.album("#ad", 2, caption_at=1, queue=False, **options)


def assert_albums_wait(relay, channel, reason):
    """A later post that is out shows that workers have had their chance."""
    wait_for_problem(relay, f"in case a part is held up: {reason}")
    relay.submit(channel.post("Later", queue=False))
    wait_until(lambda: items(relay, "mapped"))
    assert {item["state"] for item in items(relay) if "media-group" in item["key"]} == {"staged"}


def assert_only_the_wanted_album_goes_out(relay, wordpress):
    status = relay.settle()
    assert (status["publications"], status["problems"]) == ({"mapped": 2, "skipped": 1}, [])
    assert {post.title for post in wordpress.ever_public()} == {"Later", "Wanted"}


@pytest.mark.quick
def test_albums_wait_while_polls_fail_and_through_a_restart(
    relay, telegram, telegram_proxy, channel, wordpress
):
    first, caption = advert(channel)
    channel.repeat(first)
    channel.album("Wanted", 2)
    failing = telegram_proxy.on(route="/getUpdates", skip=1, times=ALWAYS).answer(502, "Down")
    process = relay.start()
    wait_for_problem(relay, "held up: Telegram answered 502")
    channel.repeat(caption)
    process.kill()
    relay.start()

    assert_albums_wait(relay, channel, "Telegram answered 502")
    failing.remove()
    assert_only_the_wanted_album_goes_out(relay, wordpress)


@pytest.mark.quick
def test_albums_wait_after_a_start_and_a_full_page_but_not_for_flush(
    relay, telegram, telegram_proxy, channel, wordpress
):
    relay.configure(worker={"retry_base_seconds": 5, "media_group_wait_seconds": 3600})
    relay.submit(channel.album("Not quiet yet", 2, queue=False))
    relay.configure(worker={"media_group_wait_seconds": 0, "request_timeout_seconds": 200})
    product = Relay(load_settings(relay.config_path))
    with closing(product.database):
        for part in channel.album("Wanted", 2, queue=False):
            receive(product, part)
    for _ in range(100):
        telegram.push({"poll": {}})
    second_poll = telegram_proxy.on(route="/getUpdates", skip=1).hold()
    relay.start()
    second_poll.wait_held()

    assert_albums_wait(relay, channel, "Telegram has more updates than fit")
    assert relay.command("flush", "--dry-run").stdout.count("would create") == 1
    relay.command("flush")
    # The running worker may have taken it first.
    wordpress.wait_for_posts(2)
    assert by_title(wordpress).keys() == {"Wanted", "Later"}


@pytest.mark.slow
def test_the_clusters_albums_wait_while_telegram_has_updates_for_the_webhook(
    relay, redis, postgres_url, telegram, telegram_proxy, channel, wordpress
):
    relay.use_webhook(register=True)
    relay.command("migrate")
    first, caption = advert(channel)
    # Telegram has the caption, but is not delivering.
    registering = telegram_proxy.on(route="/setWebhook").answer(200, {"ok": True, "result": True})
    channel.repeat(caption)
    ingest, *_ = [relay.start(role) for role in ("ingest", "worker", "beat")]
    registering.wait()
    for part in (first, *channel.album("Wanted", 2, queue=False)):
        relay.webhook(part)

    assert_albums_wait(relay, channel, "Telegram has updates that it has not delivered")
    ingest.terminate()
    relay.start("ingest")
    assert_only_the_wanted_album_goes_out(relay, wordpress)


def test_albums_wait_for_a_forwarded_update_that_got_503(
    relay, postgres, postgres_url, channel, wordpress
):
    relay.use_webhook()
    relay.configure(worker={"retry_base_seconds": 0.25})
    relay.command("migrate")
    relay.start()
    first, caption = advert(channel)
    postgres.stop()
    assert relay.webhook(caption).status_code == 503
    postgres.start()
    for part in (first, *channel.album("Wanted", 2, queue=False)):
        wait_until(lambda part=part: relay.webhook(part).status_code == 200)

    assert_albums_wait(relay, channel, "an update could not be stored")
    assert relay.webhook(caption).status_code == 200
    assert_only_the_wanted_album_goes_out(relay, wordpress)


def test_a_late_album_from_a_sink_waits_and_goes_out_with_no_ingest(
    relay, redis, channel, wordpress
):
    relay.command("migrate")
    for role in ("worker", "beat"):
        relay.start(role).wait_for_log(f"{role}.ready")
    long_ago = time.time() - 60
    first, caption = advert(channel, date=long_ago)
    brisk = Relay(load_settings(relay.config_path))
    relay.configure(worker={"retry_base_seconds": 5})
    patient = Relay(load_settings(relay.config_path))
    with closing(brisk.database), closing(patient.database):
        receive(patient, first)
        assert_albums_wait(relay, channel, "no `run` or `ingest` has yet found")
        for part in (caption, *channel.album("Wanted", 2, queue=False, date=long_ago)):
            receive(brisk, part)

    assert_only_the_wanted_album_goes_out(relay, wordpress)


@pytest.mark.quick
def test_a_start_and_a_late_part_are_signs_of_delay_for_the_webhook(relay, channel):
    relay.configure(worker={"retry_base_seconds": 5})
    product = Relay(load_settings(relay.config_path))
    with closing(product.database):
        migrate(product.database)
        catch_up_of(product, None).start()
        signs = []
        for age in (0, 60):
            part, _ = advert(channel, date=time.time() - age)
            asyncio.run(GroupCommit(product).store(part))
            signs.append(catch_up_of(product, None).sign_of_delay())

    assert signs == ["the relay has just started", "a part of an album came late"]


def test_an_update_that_is_stuck_at_another_programs_webhook_holds_albums_only_for_a_while(
    relay, telegram, channel, wordpress
):
    relay.use_webhook()
    relay.configure(worker={"retry_base_seconds": 0.03})
    theirs = {"url": f"{relay.url}/another-program"}
    relay.http.post(f"{telegram.url}/bot{telegram.token}/setWebhook", json=theirs)
    telegram.add_chat("other").post("Nothing to do with the mirror")
    relay.start()
    for part in channel.album("Wanted", 2, queue=False):
        assert relay.webhook(part).status_code == 200

    wordpress.wait_for_posts(1)
    assert by_title(wordpress).keys() == {"Wanted"}

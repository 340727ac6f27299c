"""An album's photos go several at a time, within the site's cap and through the ledger."""

from contextlib import contextmanager

import pytest

from tests.helpers.recovery import (
    PATIENT,
    UPLOAD,
    kill_at,
    pictures,
    recover_with_recheck_after,
    shown_images,
    start_submit,
    the_only_post,
)
from tests.stand.proxy import ALWAYS
from worker.engine.lanes import Lanes
from worker.engine.task_names import PUBLISH_TASK

pytestmark = pytest.mark.quick


@pytest.fixture
def album(relay, channel):
    relay.configure(
        worker=PATIENT | {"publication_lease_seconds": 5, "media_group_wait_seconds": 0}
    )
    return channel.album("The album", 7, queue=False)


def publish(relay, wordpress):
    process = relay.start()
    wordpress.wait_for_posts(1)
    process.terminate()


def assert_whole(wordpress, telegram, album):
    assert shown_images(wordpress, the_only_post(wordpress)) == pictures(telegram, *album)
    assert len(wordpress.media()) == len(album)


@pytest.mark.parametrize(
    ("max_requests", "concurrency", "at_once"), [(4, 8, 3), (6, 8, 5), (2, 8, 1), (6, 2, 2)]
)
def test_it_takes_all_but_one_of_the_sites_requests(
    relay, album, proxy, wordpress, telegram, max_requests, concurrency, at_once
):
    site = {"max_requests": max_requests}
    relay.configure(sites={"blog": site}, worker={"concurrency": concurrency})
    proxy.on(*UPLOAD, times=ALWAYS).delay(1)

    relay.submit(album)

    assert proxy.peak_concurrency == at_once
    assert_whole(wordpress, telegram, album)


@pytest.mark.usefixtures("database_url")
def test_another_process_gets_the_last_request_and_no_more(relay, album, channel, proxy, wordpress):
    held = proxy.on(*UPLOAD, times=3).hold()
    start_submit(relay, *album)
    held.wait_held(3)
    proxy.on(times=ALWAYS).delay(0.2)

    relay.submit([channel.document(f"Post {number}", queue=False) for number in range(3)])

    assert (len(wordpress.ever_public()), proxy.peak_concurrency) == (3, 4)
    held.release()
    wordpress.wait_for_posts(4)


def test_albums_hold_no_shared_thread_that_makes_no_request(
    relay, album, channel, proxy, monkeypatch, pytestconfig
):
    if pytestconfig.getoption("real"):
        pytest.skip("it reaches into the relay's process")
    thread_for, held = Lanes.thread_for, []

    @contextmanager
    def counted(self, *lane, **limits):
        with thread_for(self, *lane, **limits) as granted:
            mine = [lane] * (granted and lane == ((PUBLISH_TASK, "blog"),))
            held.extend(mine)
            yield granted
            del held[: len(mine)]

    monkeypatch.setattr(Lanes, "thread_for", counted)
    relay.configure(worker={"concurrency": 8})
    proxy.on("POST", "/wp/v2/posts", times=ALWAYS).delay(1)
    uploads = proxy.on(*UPLOAD, times=4).hold()
    relay.start()
    for number in range(4):
        channel.album(f"Album {number}", 5)
    uploads.wait_held(4)

    assert len(held) == 4
    uploads.release()


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_among_them_leaves_each_once(relay, album, proxy, wordpress, telegram, moment):
    slow = proxy.on(*UPLOAD, times=2).deliver_late(hang_up=False)
    kill_at(proxy, UPLOAD, moment, lambda: start_submit(relay, *album))
    slow.release()
    slow.wait_done(2)
    publish(relay, wordpress)

    recover_with_recheck_after(relay)

    assert_whole(wordpress, telegram, album)


def test_one_in_doubt_gets_its_recheck_though_the_others_were_answered(
    relay, album, proxy, wordpress, telegram
):
    late = proxy.on(*UPLOAD).deliver_late()
    proxy.on(*UPLOAD, times=2).delay(1)
    relay.submit(album, code=1)
    publish(relay, wordpress)
    late.release()

    recover_with_recheck_after(relay, late)

    assert_whole(wordpress, telegram, album)

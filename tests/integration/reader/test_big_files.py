"""What the Bot API refuses as too big comes through the reader."""

import re
from pathlib import Path

import pytest

from tests.helpers.crosspost import crosspost, files, texts
from tests.stand.waiting import wait_until

BIG = 21 * 2**20


def videos(wordpress):
    return [file for file in wordpress.media() if file.mime_type == "video/mp4"]


@pytest.mark.slow
def test_a_big_video_is_published_and_a_restart_does_not_log_in(
    relay, channel, telegram, mtproto, wordpress
):
    relay.submit(channel.video("Small", queue=False))
    assert mtproto.calls == []

    mtproto.file_centre = mtproto.named_file_centre = 4
    updates = [channel.video("Big", file={"size": BIG + n}, queue=False) for n in range(2)]
    for update in updates:
        relay.submit(update)

    assert [file.data for file in videos(wordpress)[1:]] == [
        telegram.file_of(update).read_bytes() for update in updates
    ]
    assert all("<video" in post.content for post in wordpress.posts("publish"))
    assert (mtproto.logins, mtproto.duplicated) == (1, 0)


@pytest.mark.quick
def test_a_download_holds_up_no_other_post(relay, channel, mtproto, wordpress):
    mtproto.chunk_seconds = 0.5
    channel.video("Big", file={"size": BIG})
    relay.start()
    wait_until(lambda: mtproto.called("GetFile"))
    channel.post("Text")
    channel.photo("Photo")
    assert {post.title for post in wordpress.wait_for_posts(2)} == {"Text", "Photo"}
    relay.settle()
    assert len(videos(wordpress)) == 1


@pytest.mark.quick
@pytest.mark.parametrize("trouble", ["outage", "lost rights"])
def test_a_failing_reader_costs_no_post_and_the_file_follows(
    relay, channel, mtproto, wordpress, trouble
):
    if trouble == "outage":
        mtproto.down()
    mtproto.seat(channel).status = "kicked"
    channel.video("Big", file={"size": BIG})
    relay.start()
    assert "<video" not in wordpress.wait_for_posts()[0].content

    mtproto.up()
    mtproto.seat(channel).status = "administrator"
    wordpress.wait_for_posts(where=lambda post: "<video" in post.content)


@pytest.mark.quick
def test_a_worker_that_is_killed_in_a_download_leaves_the_session(
    relay, channel, mtproto, wordpress
):
    channel.video("Big", file={"size": BIG})
    process = relay.start()
    mtproto.on("GetFile", process.kill, skip=3).wait()
    relay.start()
    relay.settle()
    assert (len(videos(wordpress)), mtproto.logins, mtproto.duplicated) == (1, 1, 0)


@pytest.mark.quick
def test_history_brings_what_was_too_big_before(relay, channel, mtproto, wordpress):
    relay.configure(telegram={"reader": None})
    relay.submit(channel.video("Big", file={"size": BIG}, queue=False))
    assert videos(wordpress) == []
    relay.configure(telegram={"reader": mtproto.settings()})
    relay.command("import", "--from-channel")
    assert len(videos(wordpress)) == 1
    assert "<video" in wordpress.posts()[0].content


@pytest.mark.quick
@pytest.mark.parametrize("is_down", [False, True])
def test_a_crosspost_gets_it_too(relay, channel, telegram, mtproto, max_api, max_channel, is_down):
    relay.configure(mirror=[], crosspost=[crosspost(channel, max_channel)])
    if is_down:
        mtproto.down()
    album = channel.album("Both", [None, channel.attachment("video", size=BIG)])
    relay.start()
    relay.settle()
    sent = [telegram.file_of(update).read_bytes() for update in album]
    assert files(max_channel) == (sent[:1] if is_down else sent)
    assert "Both" in texts(max_channel)[0]


@pytest.mark.long
def test_a_500_mb_video_adds_under_50_mb_of_memory(relay, channel, mtproto, wordpress):
    def megabytes(name):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(rf"{name}:\s+(\d+)", status)[1]) / 1024

    def publish(size, count):
        channel.video("Big", file={"size": size})
        wait_until(lambda: len(wordpress.posts("publish")) == count, timeout=120, pause=1)

    wordpress.limit_body("600m")
    wordpress.add_plugin("ini_set('memory_limit', '-1');")
    relay.configure(worker={"request_timeout_seconds": 120})
    relay.warm = False
    process = relay.start()
    channel.video("Small")
    wordpress.wait_for_posts()
    before_reader = megabytes("VmRSS")
    publish(BIG, 2)
    before = megabytes("VmRSS")
    publish(500 * 2**20, 3)

    print(f"{before_reader:.0f} MB, {before:.0f} with the reader, peak {megabytes('VmHWM'):.0f}")
    assert Path(videos(wordpress)[-1].file).stat().st_size == 500 * 2**20
    assert megabytes("VmHWM") - before < 50

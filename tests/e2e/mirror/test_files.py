"""Files become native blocks, are uploaded once, and never cost the post."""

import re
import time
from contextlib import closing
from pathlib import Path

import pytest

from shared.settings.load import load_settings
from shared.store.mirror.claims import EVERYTHING
from tests.helpers.mirror import blocks, by_title, items, links, pictures
from tests.stand import media
from worker.engine.relay import Relay
from worker.engine.runner import run_here
from worker.mirror.dispatch import site_claims

MIB = 2**20


@pytest.mark.slow
def test_each_kind_of_file_becomes_its_block_and_is_uploaded_once(
    relay, telegram, channel, wordpress, proxy
):
    relay.configure(sites={"blog": wordpress.settings("author", url=proxy.url)})
    relay.configure_mirror(cover="body")
    mislabelled = {"file_name": "notes.txt", "mime_type": "application/json"}
    sent = {
        "image": [channel.photo("A lake at dawn", media.image(1400, 900))],
        "video": [channel.video("Video"), channel.animation("Loop"), channel.video_note()],
        "audio": [channel.audio("Song"), channel.voice("Voice")],
        "file": [
            channel.document("Report", file={"file_name": 'Отчёт <b>& "2026".pdf'}),
            channel.document("Notes", b"Some notes", file=mislabelled),
        ],
    }
    relay.start()
    relay.settle()

    post_ids = {item["key"].split(":")[-1]: item["post_id"] for item in items(relay)}
    files = {file.data: file for file in wordpress.media()}
    posts = {post.id: post for post in wordpress.posts("publish")}
    for block, updates in sent.items():
        for update in updates:
            post = posts[post_ids[str(update["channel_post"]["message_id"])]]
            file = files[telegram.file_of(update).read_bytes()]
            assert block in blocks(post)
            assert f'"id":{file.id}' in post.content
            address = re.search(r'(?:src|href)="([^"]+/uploads/[^"]+)"', post.content)[1]
            assert wordpress.page(address).status_code == 200
    assert files[telegram.file_of(sent["image"][0]).read_bytes()].alt_text == "A lake at dawn"
    report = files[telegram.file_of(sent["file"][0]).read_bytes()]
    assert report.title.startswith("Отчёт &lt;b&gt;&amp; ")
    assert re.search(r'src="[^"]+-1024x658\.jpg"', by_title(wordpress)["A lake at dawn"].content)

    for number, update in enumerate(update for updates in sent.values() for update in updates):
        channel.edit(update, f"Edited {number}")
    relay.settle()
    assert len(wordpress.posts()) == len(wordpress.media()) == len(telegram.downloads) == 8
    assert len(proxy.requests("POST", "/wp/v2/media")) == 8


@pytest.mark.quick
def test_cover_places_the_first_photo_and_follows_a_swap(relay, telegram, wordpress):
    chats = {cover: telegram.add_chat(cover) for cover in ("featured", "both", "body")}
    relay.configure(mirror=[{"chat": f"@{c}", "site": "blog", "cover": c} for c in chats])
    first, second = media.image(), media.image()
    updates = {cover: chat.photo(f"{cover}\nWords", first) for cover, chat in chats.items()}
    relay.start()

    def places():
        relay.settle()
        files = {file.id: file.data for file in wordpress.media()}
        return {
            title: (files.get(post.featured_media), pictures(wordpress, post))
            for title, post in by_title(wordpress).items()
        }

    assert places() == {"featured": (first, []), "both": (first, [first]), "body": (None, [first])}
    chats["both"].edit(updates["both"], **chats["both"].attachment("photo", second))
    chats["featured"].edit(updates["featured"], **chats["featured"].attachment("audio"))
    assert places() == {"featured": (None, []), "both": (second, [second]), "body": (None, [first])}
    assert len(items(relay, "review")) == 2


def test_a_file_that_cannot_be_had_leaves_a_link_and_a_warning(relay, telegram, channel, wordpress):
    wordpress.limit_body("1m")
    channel.video("Over Telegram's limit", file={"size": 21 * MIB})
    heavy = channel.video("Over the site's limit", file={"size": 8 * MIB})
    channel.document("Refused", b"\x1f\x8b", file={"file_name": "a.tgs", "mime_type": "x/tgs"})
    channel.video("Unknown", file={"file_id": "no-such-file"})
    channel.album("Partly", [media.image(), channel.attachment("video", size=21 * MIB)])
    relay.start()

    assert relay.settle()["publications"] == {"mapped": 5}
    causes = ["too big", "413", "not allowed to upload", "invalid file_id", "too big"]
    for item, cause in zip(items(relay), causes, strict=True):
        post = wordpress.post(item["post_id"])
        assert post.status == "publish"
        assert any(url.startswith("https://t.me/the_channel/") for url in links(post).values())
        [warning] = item["warnings"]
        assert cause in warning
    assert len(wordpress.media()) == 1

    wordpress.limit_body("20m")
    relay.command("retry", "p2")
    relay.settle()
    assert items(relay)[1]["warnings"] == []
    assert "video" in blocks(wordpress.post(items(relay)[1]["post_id"]))
    assert wordpress.media()[-1].data == telegram.file_of(heavy).read_bytes()


@pytest.mark.parametrize("after_a_lost_upload", [False, True])
def test_a_file_that_the_site_fails_to_save_once_is_shown(
    relay, channel, wordpress, proxy, after_a_lost_upload
):
    if after_a_lost_upload:
        proxy.on("POST", "/wp/v2/media").drop_request()
    # As when two first uploads of a month both create its folder.
    wordpress.add_plugin("""add_filter('wp_handle_sideload_prefilter', function ($file) {
        return add_option('slipped', 1) ? ['error' => 'Unable to create directory'] + $file : $file;
    });""")
    channel.photo("First of the month", picture := media.image())
    relay.start().wait_for_log("wordpress.mapped")

    [post], [file] = wordpress.posts(), wordpress.media()
    assert (post.featured_media, file.data) == (file.id, picture)
    assert [item["warnings"] for item in items(relay)] == [[]]


@pytest.mark.quick
def test_a_download_that_fails_for_a_while_is_waited_for(relay, telegram_proxy, channel, wordpress):
    relay.configure(worker={"retry_base_seconds": 0.02})
    telegram_proxy.on("GET", "/file/.*", times=3).answer(502, "Bad Gateway")
    telegram_proxy.on("GET", "/file/.*").answer(404, "The link has expired")
    telegram_proxy.on("GET", "/file/.*").drop_reply()
    channel.photo("Patient")
    relay.start()
    relay.settle()

    [post], [photo] = wordpress.posts("publish"), wordpress.media()
    assert post.featured_media == photo.id


@pytest.mark.quick
@pytest.mark.parametrize("comes_back", [True, False])
@pytest.mark.slow
def test_a_file_that_is_unavailable_for_now_is_linked_and_tried_for_a_day(
    relay, telegram, channel, wordpress, comes_back
):
    relay.configure(worker={"retry_base_seconds": None})
    update = channel.photo("Late", picture := media.image(), queue=False)
    (file := telegram.file_of(update)).unlink()

    def work_after(seconds):
        time.sleep(seconds)
        run_here(product, lambda: site_claims(product, EVERYTHING))

    relay.submit(update, code=1)
    product = Relay(load_settings(relay.config_path))
    with closing(product.database):
        work_after(10)
        work_after(20)
        [post] = wordpress.posts("publish")
        assert "https://t.me/the_channel/1" in links(post).values()
        assert "temporarily unavailable" in relay.status()["problems"][0]
        for _ in range(8 if comes_back else 103):
            work_after(900)
        assert relay.status()["pending"] == 1
        if comes_back:
            file.write_bytes(picture)
        work_after(900)

    assert relay.status()["pending"] == 0
    [post], [item] = wordpress.posts(), items(relay)
    assert [file.data for file in wordpress.media()] == [picture] * comes_back
    assert (bool(post.featured_media), bool(item["warnings"])) == (comes_back, not comes_back)


@pytest.mark.quick
def test_a_local_bot_api_server_gives_paths_on_disk(relay, telegram, channel, wordpress):
    telegram.local = True
    update = channel.video("Big", file={"size": 21 * MIB}, queue=False)

    relay.submit(update)

    [post], [file] = wordpress.posts("publish"), wordpress.media()
    assert file.url in post.content
    assert file.data == telegram.file_of(update).read_bytes()
    assert telegram.downloads == []


def test_memory_does_not_grow_with_a_files_size(relay, channel, wordpress):
    size = 20 * MIB
    process = relay.start()

    def peak_after(bytes_sent):
        channel.video(f"Of {bytes_sent} bytes", file={"size": bytes_sent})
        relay.settle()
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024

    small = peak_after(MIB)
    assert peak_after(size) - small < size / 3
    assert [len(file.data) for file in wordpress.media()] == [MIB, size]

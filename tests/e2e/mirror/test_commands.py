"""The commands, their exit codes, and what they say about a user's mistakes."""

import json
import signal
import socket
from datetime import UTC, datetime

import pytest

from tests.helpers.mirror import by_title, items
from tests.stand.telegram_updates import message_of


def test_submit_reads_each_form_and_status_and_list_show_the_result(relay, channel, wordpress):
    relay.configure_mirror(exclude_hashtags=["ad"])
    date = datetime(2024, 2, 29, 12, 30, 5, tzinfo=UTC)
    one = channel.post("Один\nIts <b>words</b>", date=date, queue=False)
    two, three, four, ad = (channel.post(t, queue=False) for t in ("Two", "Three", "Four", "#ad"))
    windows = json.dumps(one, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (relay.folder / "one.json").write_bytes(windows.encode("utf-8-sig"))
    # Other tools write numbers as text, or with a point.
    two["update_id"], four["update_id"] = str(two["update_id"]), float(four["update_id"])
    (relay.folder / "array.json").write_text(json.dumps([two, message_of(three)]))
    lines = "\n".join(map(json.dumps, [four, ad, {"update_id": 9, "poll": {}}]))

    result = relay.command("submit", "one.json", "array.json", "-", input=lines)

    posts = by_title(wordpress, status="publish")
    assert posts.keys() == {"Один", "Two", "Three", "Four"}
    assert posts["Один"].date_gmt.replace(" ", "T") == "2024-02-29T12:30:05"
    assert posts["Один"].slug.startswith("odin-")
    assert "<strong>words</strong>" in wordpress.page(posts["Один"]).text
    assert all(post.link in result.stdout for post in posts.values())
    assert "1 update ignored" in result.stdout
    status = relay.status()
    assert (status["pending"], status["publications"]) == (0, {"mapped": 4, "skipped": 1})
    [skipped] = relay.list("skipped")
    assert (skipped["kind"], skipped["state"]) == ("publication", "skipped")
    assert "exclude_hashtags" in skipped["reason"]
    assert "blog  ????  http" in relay.command("list", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_bad_lines_are_named_and_the_good_ones_published(relay, channel, wordpress):
    first, last = (json.dumps(channel.post(text, queue=False)) for text in ("First", "Last"))
    undated = json.dumps({"message_id": 77, "chat": channel.info, "text": "No date"})
    (relay.folder / "in.jsonl").write_text("\n".join([first, first[:40], "", undated, "7", last]))

    result = relay.command("submit", "in.jsonl", code=1)

    assert [line.split(":")[0] for line in result.stderr.splitlines()] == [
        f"in.jsonl, line {number}" for number in (2, 4, 5)
    ]
    assert "date is missing" in result.stderr
    assert by_title(wordpress, status="publish").keys() == {"First", "Last"}


@pytest.mark.quick
def test_a_dry_run_tells_what_it_would_do_and_changes_nothing(relay, channel, telegram, proxy):
    photo = channel.photo("Old title", queue=False)
    updates = [photo, channel.edit(photo, "New title", queue=False)]

    result = relay.submit(updates, "--dry-run")

    assert result.stdout.splitlines() == [
        f"would create tg-message:{channel.id}:1 on blog: New title (publish, 1 file)"
    ]
    assert proxy.log == telegram.calls == []
    assert not list(relay.folder.glob("pressrelay.db*"))


def test_mistakes_in_usage_and_settings_exit_2_with_the_cause(make_relay):
    relay = make_relay()
    assert "cannot read absent.json" in relay.command("submit", "absent.json", code=2).stderr
    assert "no item p7" in relay.command("retry", "p7", code=2).stderr
    host, port = relay.settings["http"]["listen"].split(":")
    with socket.create_server((host, int(port))):
        assert "change http.listen" in relay.command("run", code=2).stderr

    relay.configure(telegram={"tokken": "123456:a-secret-in-the-wrong-place"})
    complaint = relay.command("run", code=2).stderr
    assert "telegram.tokken: unknown setting; the nearest valid one is token" in complaint
    assert "a-secret" not in complaint


@pytest.mark.quick
def test_work_that_a_dead_site_refused_is_kept_for_retry(relay, channel, wordpress, proxy):
    proxy.down()
    result = relay.submit(channel.post("Kept", queue=False), code=1)
    assert "p1 is stored, and waits" in result.stderr
    assert "cannot connect to WordPress" in relay.command("status", code=None).stdout

    proxy.up()
    relay.command("retry", "p1")
    assert by_title(wordpress, status="publish").keys() == {"Kept"}


def test_sigterm_finishes_the_running_work_and_exits_0(relay, channel, wordpress, proxy):
    upload = proxy.on("POST", "/wp/v2/media").hold()
    proxy.on("POST", "/wp/v2/posts").delay(1)
    channel.photo("Under way")
    process = relay.start()
    upload.wait_held()

    process.send_signal(signal.SIGTERM)
    upload.release()

    assert process.wait() == 0
    [post], [photo] = wordpress.posts("publish"), wordpress.media()
    assert post.featured_media == photo.id
    assert [(item["state"], item["due_at"]) for item in items(relay)] == [("mapped", None)]

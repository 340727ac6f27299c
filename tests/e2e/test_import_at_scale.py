"""The large imports in docs/performance.md. Run with `-s` to see them."""

import json
import os
import subprocess
import time
from itertools import count

import pytest

from tests.helpers.history import assert_everything_once
from tests.stand.exports import lifelike_history, text_history
from tests.stand.waiting import wait_until

pytestmark = [pytest.mark.long, pytest.mark.timeout(3600)]

DEFAULT_TIMINGS = {"publication_lease_seconds": None, "request_timeout_seconds": None}


def measured(relay, *words):
    """Run a command. Gives its output, its CPU seconds and its peak memory in MB."""
    command = [relay.executable, "--config", relay.config_path, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 10**6


def write_long_export(folder, chat_id, megabytes):
    """Streamed, so that this process stays small: a child's peak memory starts at its parent's."""
    chat = lifelike_history(500, chat_id).chat(with_files=False)
    messages = chat.pop("messages")
    folder.mkdir()
    with (folder / "result.json").open("w", encoding="utf-8") as file:
        file.write(json.dumps(chat)[:-1] + ', "messages": [')
        for number in count(1):
            message = messages[number % len(messages)] | {"id": number}
            text = json.dumps(message, indent=1, ensure_ascii=False).replace("\n", "\n  ")
            file.write(f"{',' * (number > 1)}\n  {text}")
            if number % 1000 == 0 and file.tell() >= megabytes * 10**6:
                break
        file.write("\n ]\n}")
    return number


def test_a_dry_run_of_200_megabytes_needs_little_memory(relay, channel, tmp_path):
    for megabytes in (20, 200):
        folder = tmp_path / str(megabytes)
        messages = write_long_export(folder, channel.id, megabytes)
        output, seconds, peak = measured(relay, "import", folder, "--dry-run")
        print(f"{megabytes} MB, {messages:,} messages: {seconds:.1f} s of CPU, {peak:.0f} MB")
        (folder / "result.json").unlink()
        assert f"{messages:,} messages" in output
        assert peak < 250


def test_a_thousand_text_posts(relay, channel, wordpress, tmp_path):
    relay.configure(worker=DEFAULT_TIMINGS)
    export = text_history(1000, channel.id).write(tmp_path / "export")
    relay.command("migrate")
    started = time.monotonic()
    _, seconds, _ = measured(relay, "import", export)
    print(f"1,000 text posts: {time.monotonic() - started:.0f} s, {seconds:.1f} s of CPU")
    assert len(wordpress.posts("publish")) == len(wordpress.posts()) == 1000


def test_two_thousand_posts_with_a_kill_in_the_middle(relay, channel, wordpress, proxy, tmp_path):
    relay.configure(worker=DEFAULT_TIMINGS)
    relay.configure_mirror(sync_tags_from_hashtags=True)
    history = lifelike_history(2000, channel.id)
    export = history.write(tmp_path / "export")
    started = time.monotonic()

    half_way = proxy.on("POST", "/wp/v2/posts", where=lambda sent: b"mark0010" in sent.body)
    half_way.hold_reply()
    process = relay.start("import", export)
    wait_until(lambda: half_way.hits or not process.alive, timeout=1800)
    half_way.wait_held()
    process.kill()
    half_way.release()
    at_kill = len(wordpress.posts())
    print(relay.command("import", export, timeout=1800).stdout)
    seconds = time.monotonic() - started

    proxy.clear_log()
    assert "0 posts to create" in relay.command("import", export).stdout
    assert not proxy.requests("POST", "/wp/v2/posts")
    assert 0 < at_kill < 2000
    assert_everything_once(wordpress, history)
    print(f"killed at {at_kill} posts; {len(wordpress.media())} files; {seconds:.0f} s in all")

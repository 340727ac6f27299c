"""An import publishes while it stores, as far as nothing later in the export can change a post."""

import time
from dataclasses import replace

import pytest

from tests.stand.exports import History, hashtag, text_history, write_account
from worker.history import imports
from worker.history.store_export import ExportStore

pytestmark = pytest.mark.quick


@pytest.fixture
def public_at_each_store(monkeypatch, wordpress, pytestconfig):
    """Transactions become small and slow."""
    if pytestconfig.getoption("real"):
        pytest.skip("it reaches into the command's process")
    counts, store = [], ExportStore.store

    def slowly(self, candidates):
        time.sleep(2)
        counts.append(len(wordpress.ever_public()))
        store(self, candidates)

    monkeypatch.setattr(imports, "_MESSAGES_PER_TRANSACTION", 3)
    monkeypatch.setattr(ExportStore, "store", slowly)
    return counts


def titles(wordpress):
    return [post.title for post in sorted(wordpress.posts(), key=lambda post: post.id)]


def test_posts_go_out_in_order_while_the_rest_are_stored(
    relay, channel, wordpress, tmp_path, public_at_each_store
):
    result = relay.command("import", text_history(9, channel.id).write(tmp_path))

    assert public_at_each_store == [0, 3, 6]
    assert titles(wordpress) == [f"Post number {n}" for n in range(1, 10)]
    assert "9 posts to create" in result.stdout and "9 posts written" in result.stdout


def test_a_broken_end_stops_the_import_before_any_post(
    relay, channel, wordpress, tmp_path, public_at_each_store
):
    file = text_history(9, channel.id).write(tmp_path) / "result.json"
    file.write_text(file.read_text()[:-20])

    assert "ends too early" in relay.command("import", tmp_path, code=1).stderr
    assert not public_at_each_store and not wordpress.posts()


@pytest.mark.parametrize("has", ["a message twice", "two chats"])
def test_nothing_goes_early_if_a_later_message_could_change_it(
    relay, channel, telegram, tmp_path, public_at_each_store, has
):
    history, other = text_history(7, channel.id), History(telegram.add_chat("other").id)
    other.post("Another chat's")
    relay.configure(mirror=[{"chat": h.chat_id, "site": "blog"} for h in (history, other)])
    if has == "two chats":
        write_account(tmp_path, history, other)
    else:
        replace(history, messages=[*history.messages, history.messages[0]]).write(tmp_path)

    relay.command("import", tmp_path)

    assert set(public_at_each_store) == {0}


def test_a_run_after_a_kill_publishes_no_text_that_its_export_replaces(
    relay, channel, wordpress, proxy, tmp_path, public_at_each_store
):
    history = text_history(9, channel.id)
    proxy.down()
    process = relay.start("import", history.write(tmp_path))
    process.wait_for_log("Waiting for site")
    process.kill()
    proxy.up()
    time.sleep(30)
    history.edit(history.messages[-1], "Corrected")

    relay.command("import", history.write(tmp_path))

    assert public_at_each_store[3:] == [0, 3, 6]
    seen = sorted(post.title for post in wordpress.ever_public())
    assert seen == ["Corrected", *(f"Post number {n}" for n in range(1, 9))]


def test_a_waiting_live_post_is_not_published_before_its_exported_edit(
    relay, channel, wordpress, proxy, telegram, tmp_path, public_at_each_store
):
    relay.configure_mirror(exclude_hashtags=["private"])
    history = History(channel.id)
    for number in range(9):
        history.copy(update := channel.post(f"Post {number}", queue=False), telegram)
    proxy.down()
    relay.submit(update, code=1)
    proxy.up()
    time.sleep(300)
    history.edit(history.messages[-1], ["Post 8 ", hashtag("private")])

    relay.command("import", history.write(tmp_path))

    assert public_at_each_store == [0, 3, 6]
    assert sorted(p.title for p in wordpress.ever_public()) == [f"Post {n}" for n in range(8)]


def test_ctrl_c_while_storing_ends_the_publishing_too(
    relay, channel, wordpress, proxy, tmp_path, public_at_each_store, monkeypatch
):
    export, store = text_history(12, channel.id).write(tmp_path), ExportStore.store

    def interrupted(self, candidates):
        store(self, candidates)
        if len(public_at_each_store) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(ExportStore, "store", interrupted)
    proxy.on("POST", "/batch/v1").delay(2.5)
    assert "stopped" in relay.command("import", export, code=1).stderr
    # The attempt that was under way has finished.
    assert [post.status for post in wordpress.posts()] == ["publish"] * 3

    relay.command("import", export)

    assert titles(wordpress) == [f"Post number {n}" for n in range(1, 13)]

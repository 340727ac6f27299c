"""A deletion meets other work: a post that waits, an import, or an operator."""

import time

import pytest

from tests.helpers.announce import route_to, start_announcing
from tests.helpers.crosspost import texts
from tests.helpers.health import LOGIN, PASSWORD, get, token_in
from tests.helpers.reader import CHECKS, follow_deletions, id_of, public, published
from tests.stand.exports import History
from tests.stand.waiting import wait_until


@pytest.fixture
def relay(relay, mtproto, channel, max_api, max_channel):
    return follow_deletions(relay, channel, max_channel)


def noticed(relay, count):
    wait_until(lambda: relay.logs().count("telegram.deleted") >= count)


def export_of(channel, folder, ids):
    history = History(channel.id)
    for number in ids:
        history.post(f"Old {number}", id=number, date=int(time.time()) - 86400)
    return history.write(folder / "export")


@pytest.mark.quick
def test_what_still_waits_never_goes_out(relay, channel, proxy, max_proxy, wordpress, max_channel):
    published(relay, channel, 1)
    proxy.down(), max_proxy.down()
    channel.delete(channel.post("Goes"))
    noticed(relay, 2)
    proxy.up(), max_proxy.up()
    relay.settle()
    assert (len(wordpress.ever_public()), len(max_channel.received)) == (1, 1)

    relay.command("retry", "p2", "a2")
    assert (public(wordpress), texts(max_channel)) == (["Goes", "Post 0"], ["Post 0", "Goes"])


@pytest.mark.quick
@pytest.mark.parametrize("has_arrived", [True, False])
@pytest.mark.parametrize("kind", ["crosspost", "announcement"])
def test_what_is_uncertain_goes_once_it_is_found_and_is_never_resent(
    relay, channel, max_proxy, wordpress, max_channel, kind, has_arrived
):
    again = {"resend_after_seconds": 6}
    if kind == "crosspost":
        relay.configure(crosspost=[relay.settings["crosspost"][0] | again])
        relay.start()
    else:
        relay.configure(crosspost=None)
        start_announcing(relay, route_to(max_channel, **again), mirror=relay.settings["mirror"])
    channel.post("Stays")
    max_channel.wait_for_messages()
    rules = []
    send = max_proxy.on("POST", "/messages").before(
        lambda _: rules.append(max_proxy.on("GET", "/messages", times=None).answer(503))
    )
    send.drop_reply() if has_arrived else send.drop_request()
    update = channel.post("Goes")
    send.wait_done()
    channel.delete(update)
    wordpress.wait_for_posts(status="trash")
    rules[0].remove()
    time.sleep(8)
    relay.settle()
    assert (len(max_channel.received), len(max_channel.visible)) == (1 + has_arrived, 1)


@pytest.mark.quick
def test_a_retry_while_the_site_refuses_still_moves_it_to_the_trash(
    relay, channel, proxy, wordpress
):
    first, _ = published(relay, channel, 2)
    refusal = proxy.on("DELETE", times=None).answer(400, {"code": "no", "message": "No"})
    channel.delete(first)
    wait_until(lambda: relay.list("failed"))
    refusal.remove()
    relay.command("retry", "--failed")
    assert public(wordpress) == ["Post 1"]


@pytest.mark.quick
def test_no_import_brings_it_back(relay, channel, wordpress, max_channel, tmp_path):
    first, _ = published(relay, channel, 2)
    relay.command("pause", "--route", "max")
    waiting = channel.post("Old 3")
    wordpress.wait_for_posts(3)
    channel.delete(first), channel.delete(waiting)
    noticed(relay, 4)
    relay.command("resume", "--route", "max")
    relay.settle()
    export = export_of(channel, tmp_path, [1, 2, 3])

    assert "2 messages skipped: its message was deleted" in relay.command("import", export).stdout
    output = relay.command("import", export, "--crosspost").stdout
    assert "0 posts to send" in output
    assert (public(wordpress), texts(max_channel)) == (["Post 1"], ["Post 1"])


@pytest.mark.quick
@pytest.mark.parametrize("known", [1, 2, 3])
def test_an_album_that_lost_its_first_part_is_still_one_post(
    relay, channel, wordpress, max_channel, known
):
    album = channel.album("Three", 3, caption_at=min(known - 1, 1), queue=False)
    channel.post("Other", queue=False)
    relay.submit(album[:known])
    channel.delete(album[0])
    relay.command("import", "--from-channel")
    relay.command("import", "--from-channel", "--crosspost")
    published(relay, channel, 0)
    assert (len(wordpress.ever_public()), len(relay.list())) == (2, 4)
    assert len(max_channel.visible) == 2


@pytest.mark.quick
def test_an_exported_album_is_known_without_its_first_part_after_a_lost_database(
    relay, channel, wordpress, tmp_path
):
    history = History(channel.id)
    history.album("Three", items=3)
    relay.command("import", history.write(tmp_path / "export"))
    for file in relay.folder.glob("pressrelay.db*"):
        file.unlink()
    date = int(history.messages[0]["date_unixtime"])
    channel.delete(channel.album("Three", 3, queue=False, date=date)[0])
    relay.command("recover")
    relay.command("import", "--from-channel")
    assert len(wordpress.ever_public()) == 1


@pytest.mark.quick
def test_what_an_export_has_beyond_the_readers_sight_stays(relay, channel, wordpress, tmp_path):
    """From before a group became a supergroup, and from before the reader joined."""
    earlier = channel.post("Old 1", queue=False)
    published(relay, channel, 1)
    channel.authored.pop(id_of(earlier))
    relay.command("import", export_of(channel, tmp_path, [-999_999_990, 1]))
    noticed(relay, 1)
    time.sleep(CHECKS)
    assert len(public(wordpress)) == 3
    assert [item["title"] for item in relay.list("held")] == ["Old 1"]


@pytest.mark.quick
def test_a_post_from_the_last_moments_of_a_timer_is_held(relay, channel, mtproto, wordpress):
    mtproto.seat(channel).auto_delete_seconds = 86400
    published(relay, channel, 1)
    time.sleep(1)
    relay.stop()
    time.sleep(2)
    update = channel.post("Expires")
    mtproto.seat(channel).auto_delete_seconds = None
    published(relay, channel, 0)
    channel.delete(update)
    noticed(relay, 2)
    assert len(relay.list("held")) == 2


@pytest.mark.quick
def test_a_hold_that_ended_another_way_is_made_again(relay, channel, mtproto, wordpress, tmp_path):
    relay.configure(crosspost=None)
    old = channel.post("Old 1", queue=False)
    relay.command("import", export := export_of(channel, tmp_path, [1]))
    mtproto.seat(channel).auto_delete_seconds = 86400
    published(relay, channel, 1)
    channel.delete(old)
    noticed(relay, 1)
    relay.command("import", "--undo", "i1")
    relay.command("import", export, code=None)
    noticed(relay, 2)
    assert "announcement" not in relay.command("resolve", "--held", "--drop").stdout
    assert public(wordpress) == ["Old 1", "Post 0"]


@pytest.mark.quick
@pytest.mark.parametrize("fails", [False, True])
def test_a_hold_outlasts_an_edit_that_was_under_way(relay, channel, mtproto, max_proxy, fails):
    relay.configure(mirror=None)
    mtproto.seat(channel).auto_delete_seconds = 86400
    first, _ = published(relay, channel, 2)
    edit = max_proxy.on("PUT", "/messages").hold()
    if fails:
        edit.drop_reply()
    channel.edit(first, "Edited")
    edit.wait_held()
    channel.delete(first)
    noticed(relay, 1)
    edit.release()
    time.sleep(CHECKS)
    assert ["auto-delete" in item["reason"] for item in relay.list("held")] == [True]


@pytest.mark.slow
def test_the_console_follows_keeps_and_brings_back(
    relay, channel, mtproto, wordpress, max_channel, postgres_url
):
    relay.command("migrate")
    relay.configure(http={"console_password": PASSWORD})
    mtproto.seat(channel).auto_delete_seconds = 86400
    for update in published(relay, channel, 3)[:2]:
        channel.delete(update)
    noticed(relay, 4)

    def act(item, action):
        page = get(relay, "item", id=item)
        assert f'value="{action}"' in page.text
        kind = "publication" if item[0] == "p" else "announcement"
        form = {"kind": kind, "action": action, "id": item[1:], "token": token_in(page)}
        done = relay.http.post(f"{relay.url}/act", data=form | {"confirmed": 1}, auth=LOGIN)
        assert done.status_code < 400

    act("p1", "follow"), act("p2", "keep"), act("a1", "resend"), act("a2", "drop")
    assert relay.settle()["problems"] == []
    assert public(wordpress) == texts(max_channel) == ["Post 1", "Post 2"]
    act("p1", "retry"), act("a1", "retry")
    relay.settle()
    assert public(wordpress) == sorted(texts(max_channel)) == ["Post 0", "Post 1", "Post 2"]

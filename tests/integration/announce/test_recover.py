"""The announcing half of `recover`."""

import time

import pytest

from tests.helpers.announce import insert_articles, route_to, start_announcing, titles

pytestmark = pytest.mark.quick


def publish(wordpress, *names):
    posts = [wordpress.create_post(name) for name in names]
    time.sleep(10)
    return posts


def run_a_while(relay):
    relay.start()
    time.sleep(10)
    relay.settle()


def held(relay):
    return [(item["messenger"], item["title"]) for item in relay.list("held")]


@pytest.mark.parametrize("is_lost", [False, True])
def test_what_the_database_forgot_is_bound_in_max_and_held_in_telegram(
    relay, wordpress, channel, max_channel, is_lost
):
    insert_articles(wordpress, 2)
    routes = (route_to(chat, sync_edits=True, retract=True) for chat in (channel, max_channel))
    start_announcing(relay, *routes)
    backup = relay.backup()
    relay.command("archive", "--limit", 1)
    edited, hidden = publish(wordpress, "Since", "Hidden")
    relay.stop()
    wordpress.update_post(edited.id, title="Edited")
    publish(wordpress, "Meanwhile")
    relay.lose_database() if is_lost else relay.restore(backup)

    rehearsed = relay.command("recover", "--dry-run").stdout
    assert held(relay) == []
    assert relay.command("recover").stdout in rehearsed
    assert "Announcements found in their channels: 3" in rehearsed
    assert "found in their channels" not in relay.command("recover").stdout
    assert len(max_channel.received) == 3
    wordpress.trash_post(hidden.id)
    run_a_while(relay)
    relay.command("archive", "--route", "max")

    assert titles(max_channel) == ["Old 1", "Edited", "Hidden", "Meanwhile", "Old 2"]
    assert [message.deleted for message in max_channel.received].index(True) == 2
    assert titles(channel) == ["Old 1", "Since", "Hidden"]
    assert held(relay) == [("telegram", title) for title in ("Edited", "Hidden", "Meanwhile")]


def test_a_channel_that_cannot_be_read_holds_until_it_can(relay, wordpress, max_channel, max_proxy):
    start_announcing(relay, route_to(max_channel))
    backup = relay.backup()
    publish(wordpress, "Since")
    relay.stop()
    publish(wordpress, "Meanwhile")
    relay.restore(backup)

    max_proxy.down()
    relay.command("recover")
    assert held(relay) == [("max", "Since"), ("max", "Meanwhile")]
    max_proxy.up()
    relay.command("recover")
    run_a_while(relay)

    assert (titles(max_channel), held(relay)) == (["Since", "Meanwhile"], [])


def test_a_restored_site_keeps_its_messages_and_its_heirs_go_out(relay, wordpress, channel):
    start_announcing(relay, route_to(channel, retract=True))
    dump = wordpress.dump()
    publish(wordpress, "Lost 1", "Lost 2")
    relay.stop()
    wordpress.restore(dump)
    publish(wordpress, "Heir")

    relay.command("recover")
    run_a_while(relay)

    assert titles(channel) == ["Lost 1", "Lost 2", "Heir"]
    assert len(channel.visible) == 3


@pytest.mark.slow
def test_a_new_site_starts_with_an_archive_and_leaves_the_old_messages(
    relay, wordpress, second_wordpress, channel
):
    start_announcing(relay, route_to(channel, retract=True, sync_edits=True))
    publish(wordpress, "First", "Second")
    relay.stop()
    publish(second_wordpress, "Theirs")
    relay.configure(sites={"blog": second_wordpress.settings()})

    relay.command("recover", "--new-site", "blog")
    run_a_while(relay)
    [news] = publish(second_wordpress, "News")
    relay.command("recover", "--new-site", "blog")
    second_wordpress.update_post(news.id, title="Better")
    time.sleep(10)

    assert titles(channel) == ["First", "Second", "Better"]
    assert len(channel.visible) == 3
    assert [item["title"] for item in relay.list("archive")] == ["Theirs"]


def test_a_mirrored_post_that_is_published_again_is_not_announced_again(
    relay, wordpress, channel, max_channel
):
    relay.configure(announce=[route_to(max_channel, retract=True)])
    run_a_while(relay)
    dump = wordpress.dump()
    channel.post("Mirrored")
    time.sleep(10)
    relay.stop()
    wordpress.restore(dump)
    publish(wordpress, "Heir")

    relay.command("recover")
    run_a_while(relay)

    assert [post.title for post in wordpress.posts("publish")] == ["Heir", "Mirrored"]
    assert titles(max_channel) == ["Mirrored", "Heir"]
    assert len(max_channel.visible) == 2

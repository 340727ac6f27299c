"""A post goes once, whatever becomes of its route's spelling or of the database."""

import pytest

from tests.helpers.crosspost import crosspost, texts
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick

BY_NAME = {"from_chat": "@the_channel", "chat": "@the_copy"}


@pytest.mark.parametrize("keys", [["from_chat"], ["chat"], ["from_chat", "chat"]])
@pytest.mark.parametrize("to_name", [False, True])
def test_a_respelt_route_keeps_its_copies_its_pause_and_what_waits(
    relay, channel, copy_channel, keys, to_name
):
    by_id = crosspost(channel, copy_channel) | {"chat": copy_channel.id}
    by_name = by_id | {key: BY_NAME[key] for key in keys}
    before, after = (by_id, by_name) if to_name else (by_name, by_id)
    relay.configure(crosspost=[before])
    relay.submit(first := channel.post("One", queue=False))
    relay.command("pause", "--all")
    relay.submit(channel.post("Two", queue=False), code=1)

    relay.configure(crosspost=[after])
    assert "is resumed" in relay.command("resume", "--all").output
    channel.edit(first, "One!")
    relay.command("run", "--once")
    assert texts(copy_channel) == ["One!", "Two"]
    assert (len(relay.list()), relay.status()["problems"]) == (2, [])


def test_an_edit_that_both_spellings_heard_of_makes_one_item(
    relay, channel, copy_channel, database_url
):
    by_id = crosspost(channel, copy_channel) | {"chat": copy_channel.id}
    relay.configure(crosspost=[by_id])
    relay.command("migrate")
    relay.submit(first := channel.post("One", queue=False))
    by_name = by_id | {"chat": "@the_copy"}
    relay.configure(crosspost=[by_id, by_name])
    relay.command("pause", "--all")
    relay.submit(channel.edit(first, "One!", queue=False), code=None)

    relay.configure(crosspost=[by_name])
    relay.command("resume", "--all")
    relay.command("run", "--once")
    assert (texts(copy_channel), len(relay.list())) == (["One!"], 1)


def test_posts_of_a_names_new_owner_go_once_the_route_has_its_id(
    relay, telegram, channel, max_channel
):
    route = crosspost(channel, max_channel) | {"from_chat": "@the_channel"}
    relay.configure(crosspost=[route])
    relay.submit(channel.post("One", queue=False))
    channel.username = "moved"
    heir = telegram.add_chat("the_channel")
    assert "held" in relay.submit(heir.post("Two", queue=False), code=1).output

    relay.configure(crosspost=[route | {"from_chat": channel.id}])
    relay.command("run", "--once")
    assert texts(max_channel) == ["One"]
    relay.configure(crosspost=[route | {"from_chat": heir.id}])
    relay.command("run", "--once")
    assert texts(max_channel) == ["One", "Two"]


def test_a_reaction_after_a_lost_database_repeats_nothing(relay, channel, max_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    relay.submit(post := channel.post("One", queue=False))
    relay.lose_database()
    relay.command("recover")
    channel.edit(post, "One")
    channel.post("Two")
    relay.command("run", "--once")
    assert texts(max_channel) == ["One", "Two"]


def test_recover_holds_what_waited_in_the_backup(relay, channel, max_channel):
    relay.configure(
        crosspost=[crosspost(channel, max_channel)], worker={"media_group_wait_seconds": 1}
    )
    relay.submit(channel.album("One", 2, queue=False))
    backup = relay.backup()
    relay.start()
    wait_until(lambda: relay.list("sent"))
    relay.stop()
    relay.restore(backup)

    assert "1 waiting crosspost held" in relay.command("recover").output
    relay.command("run", "--once")
    assert relay.list()[0]["state"] == "held"
    relay.command("resolve", "--held", "--route", "crosspost", "--sent")
    assert (relay.list()[0]["state"], texts(max_channel)) == ("sent", ["One"])


def back_up_with_posts_waiting(relay, channel, max_channel, *posts):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    relay.command("pause", "--all")
    relay.submit(list(posts), code=1)
    relay.command("resume", "--all")
    return relay.backup()


@pytest.mark.parametrize("caption", ["One\nIts words", None])
def test_a_restored_database_repeats_nothing_without_recover(relay, channel, max_channel, caption):
    posts = channel.photo(caption, queue=False), channel.post("Two", queue=False)
    backup = back_up_with_posts_waiting(relay, channel, max_channel, *posts)
    channel.edit(posts[1], "Two, in other words")
    relay.command("run", "--once")
    before = texts(max_channel)
    relay.restore(backup)

    channel.post("Three")
    relay.command("run", "--once")
    assert texts(max_channel) == [*before, "Three"]
    assert [item["id"] for item in relay.list("held")] == ["a1", "a2"]
    relay.command("resolve", "a1", "--resend")
    assert texts(max_channel) == [*before, "Three", before[0]]


def test_a_restart_holds_no_post_for_other_messages(
    relay, channel, max_api, max_proxy, max_channel
):
    posts = [channel.photo(text, queue=False) for text in ("Same", "Same", None, None)]
    back_up_with_posts_waiting(relay, channel, max_channel, *posts)
    max_api.post_as_person(max_channel, "Only here")

    def refuse_the_search(_):
        max_proxy.on("GET", "/messages").answer(400, {"code": "no", "message": "No"})

    for skip in (0, 1):
        max_proxy.on("POST", "/messages", skip=skip).after(refuse_the_search).drop_reply()
    relay.start()
    relay.settle()
    assert [item["state"] for item in relay.list()] == ["uncertain", "sent"] * 2

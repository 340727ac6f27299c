"""The commands and the diagnosis, on a relay that only crossposts."""

import time

import pytest

from tests.helpers.crosspost import crosspost, quiet_for, texts
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

pytestmark = pytest.mark.quick


def problems(relay):
    return "\n".join(relay.status()["problems"])


def test_submit_rehearses_sends_and_edits(relay, channel, max_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel, exclude_hashtags=["ad"])])
    updates = [channel.post(text, queue=False) for text in ("One", "#ad", "Two")]
    rehearsal = relay.submit(updates, "--dry-run").output
    assert (rehearsal.count("would crosspost"), rehearsal.count("would skip")) == (2, 1)
    assert (relay.list(), max_channel.received) == ([], [])

    assert "sent: Two" in relay.submit(updates).output
    assert "3 crossposts unchanged" in relay.submit(updates).output
    relay.submit(channel.edit(updates[0], "One!", queue=False))
    assert texts(max_channel) == ["One!", "Two"]
    refusal = relay.command("resolve", "a2", "--resend", code=2).output
    assert "skipped" in refusal
    assert "announce" not in refusal


def test_submit_keeps_the_order_and_flush_sends_what_waited(relay, channel, max_channel):
    relay.configure(
        crosspost=[crosspost(channel, max_channel)], worker={"media_group_wait_seconds": 5}
    )
    said = relay.submit([*channel.album("One", 2, queue=False), channel.post("Two", queue=False)])
    album, text = said.stdout.splitlines()
    assert "It waits for the rest of its album" in album
    assert "It waits for an earlier post, a1" in text
    relay.command("flush")
    assert max_channel.received == []
    time.sleep(5)
    assert relay.command("flush", "--dry-run").output.count("would crosspost") == 2
    relay.command("flush")
    assert texts(max_channel) == ["One", "Two"]


def test_one_run_sends_an_album_and_what_follows(relay, channel, max_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    channel.album("One", 2)
    channel.post("Two")
    relay.command("run", "--once")
    assert texts(max_channel) == ["One", "Two"]


def test_quiet_hours_are_no_problem_and_the_item_says_until_when(relay, channel, max_channel):
    quiet, morning = quiet_for(30)
    relay.configure(crosspost=[crosspost(channel, max_channel, **quiet)])
    assert "quiet hours" in relay.submit(channel.post("One", queue=False)).output
    relay.command("run", "--once")
    until = time.strftime("%H:%M UTC", time.gmtime(morning))
    assert relay.list()[0]["waits_for"].endswith(until)
    assert (problems(relay), max_channel.received) == ("", [])


def test_an_item_says_that_it_waits_for_the_interval(relay, channel, max_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel, interval_seconds=600)])
    relay.submit([channel.post(text, queue=False) for text in ("One", "Two")])
    relay.command("run", "--once")
    assert "interval" in relay.list("pending")[0]["waits_for"]
    assert (problems(relay), texts(max_channel)) == ("", ["One"])


def test_a_title_hides_a_spoiler_and_names_a_post_without_words(relay, channel, max_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    relay.command("pause", "crosspost")
    hidden = "😀 It was <tg-spoiler>the butler</tg-spoiler>"
    posts = [channel.post(hidden, queue=False), channel.photo(hidden, queue=False)]
    relay.submit([*posts, channel.photo(queue=False)], code=None)
    *worded, wordless = (item["title"] for item in relay.list())
    assert worded == ["😀 It was …"] * 2
    assert wordless.startswith("Photo, ")


def test_routes_are_picked_by_key_name_or_source(relay, channel, max_channel, copy_channel):
    routes = [crosspost(channel, max_channel, name="all"), crosspost(channel, copy_channel)]
    relay.configure(crosspost=routes)
    relay.submit(channel.post("One", queue=False))
    first = relay.list()[0]
    for name, count in ((first["route"], 1), ("all", 1), (channel.id, 2), ("crosspost", 2)):
        assert len(relay.command("list", "--json", f"--route={name}").json) == count
    assert first["telegram_url"] == "https://t.me/the_channel/1"


def test_a_dropped_post_can_still_be_sent(relay, channel, max_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    relay.command("pause", "--all")
    relay.submit(channel.post("One", queue=False), code=1)
    assert "1 crosspost dropped" in relay.command("resolve", "a1", "--drop").output
    relay.command("resume", "--all")
    assert "resolve a1 --resend" in relay.command("retry", "a1", code=2).output
    for flag in ("--resend", "--update", "--send-again"):
        relay.command("resolve", "a1", flag)
    assert texts(max_channel) == ["One", "One"]
    relay.command("resolve", "a1", "--delete")
    assert texts(max_channel) == []


def test_a_source_without_files_is_told_of_until_no_post_waits(
    relay, channel, telegram, telegram_proxy, max_channel
):
    alerts = telegram.add_chat(type="private")
    relay.configure(telegram={"alert_chat": alerts.id}, watch={"alert_after_seconds": 1})
    telegram_proxy.on(None, "/get(File|Me)", times=ALWAYS).answer(502, "Bad Gateway")
    channel.photo("One")
    relay.route(max_channel)
    wait_until(lambda: any("Telegram gives no files" in text for text in texts(alerts)))
    assert "Telegram gives no files" in relay.list()[0]["waits_for"]

    relay.stop()
    relay.command("resolve", "a1", "--drop")
    relay.command("pause", "--all")
    relay.submit(channel.post("Two", queue=False), code=1)
    assert "no files" not in problems(relay)


def test_what_a_departed_route_left_can_be_dropped(relay, channel, max_channel, copy_channel):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    relay.submit(post := channel.post("One", queue=False))
    relay.command("pause", "--all")
    relay.submit(
        [channel.edit(post, "One!", queue=False), channel.post("Two", queue=False)], code=1
    )
    relay.configure(crosspost=[crosspost(channel, copy_channel)])
    assert "no longer in the settings" in problems(relay)
    assert "forget" not in problems(relay)
    assert "no records" in relay.command("forget", "", code=2).output
    relay.command("resolve", "a1", "a2", "--drop")
    assert problems(relay) == ""
    assert [(i["state"], i["outdated"]) for i in relay.list()] == [
        ("sent", True),
        ("dropped", False),
    ]


def test_a_second_relay_stops_its_bots_crossposts_alone(
    relay, channel, telegram, telegram_proxy, max_channel
):
    with_own_bot = telegram.add_chat("other")
    conflict = {"ok": False, "error_code": 409, "description": "Conflict: terminated by other"}
    relay.configure(
        telegram={"accounts": {"own": {"webhook_secret": "a-secret-of-its-own-1234567890"}}},
        crosspost=[
            crosspost(channel, max_channel),
            crosspost(with_own_bot, max_channel, from_account="own"),
        ],
    )
    rival = telegram_proxy.on(None, "/getUpdates", times=ALWAYS).answer(409, conflict)
    relay.start()
    wait_until(lambda: "A second relay" in problems(relay))
    assert "second relay" in relay.submit(channel.post("Waits", queue=False), code=1).output
    relay.submit(with_own_bot.post("Goes", queue=False))
    time.sleep(3)
    assert texts(max_channel) == ["Goes"]
    rival.remove()
    max_channel.wait_for_messages(2)
    assert "A second relay" not in problems(relay)


def test_an_outage_at_the_start_of_quiet_hours_raises_no_alert(
    relay, channel, telegram, max_proxy, max_channel
):
    alerts = telegram.add_chat(type="private")
    route = crosspost(channel, max_channel)
    relay.configure(
        crosspost=[route], telegram={"alert_chat": alerts.id}, watch={"alert_after_seconds": 1}
    )
    max_proxy.down()
    relay.submit(channel.post("One", queue=False), code=1)
    time.sleep(2)
    relay.configure(crosspost=[route | quiet_for(30)[0]])
    relay.command("run", "--once")
    assert alerts.received == []
    relay.configure(crosspost=[route])
    relay.command("run", "--once")
    assert "Posts to MAX" in texts(alerts)[0]


@pytest.mark.parametrize("command", [["retry"], ["resolve", "--resend"]])
def test_no_command_sends_a_post_before_an_earlier_one(relay, channel, max_channel, command):
    relay.configure(crosspost=[crosspost(channel, max_channel)])
    relay.command("pause", "--all")
    relay.submit([channel.post(text, queue=False) for text in ("One", "Two")], code=1)
    relay.command("resume", "--all")
    assert "waits for an earlier post, a1" in relay.command(*command, "a2").output
    relay.command(*command, "a2", "a1")
    assert texts(max_channel) == ["One", "Two"]

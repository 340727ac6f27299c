"""Announcements on a real site that is restored, much edited, or mirrored twice."""

import time

import pytest

from tests.helpers.announce import insert_articles, route_to, start_announcing, titles
from tests.helpers.health import LOGIN, PASSWORD, get, token_in
from tests.stand.waiting import wait_until


@pytest.mark.slow
def test_heirs_of_announced_ids_are_announced_and_a_rewritten_article_is_not(
    relay, wordpress, channel
):
    wordpress.set_permalinks()
    # With nothing left as it was, this would be another site.
    insert_articles(wordpress, 1)
    process = start_announcing(relay, route_to(channel, sync_edits=True, retract=True))
    kept = wordpress.create_post("Kept")
    dump = wordpress.dump()
    lost = [wordpress.create_post(f"Lost {n}") for n in (1, 2, 3)]
    channel.wait_for_messages(4)
    relay.settle()
    process.terminate()

    wordpress.restore(dump)
    wait_until(lambda: time.time() > channel.received[-1].date + 1)
    heirs = [wordpress.create_post(f"Heir {n}") for n in (1, 2, 3)]
    wordpress.update_post(
        kept.id,
        title="Rewritten",
        slug="rewritten",
        content="Anew.",
        date_gmt="2024-01-01T00:00:00",
    )
    relay.start()
    wait_until(lambda: "Rewritten" in titles(channel) and len(channel.received) == 7)
    status = relay.settle()

    assert [post.id for post in heirs] == [post.id for post in lost]
    assert titles(channel) == ["Rewritten", *(post.title for post in (*lost, *heirs))]
    assert len(channel.visible) == 7
    assert "pressrelay recover" in status["problems"][0]


@pytest.mark.slow
def test_a_restore_that_loses_every_announced_article_retracts_none_unasked(
    relay, wordpress, channel
):
    start_announcing(relay, route_to(channel, retract=True), http={"console_password": PASSWORD})
    dump = wordpress.dump()
    for number in range(4):
        wordpress.create_post(f"Lost {number}")
    channel.wait_for_messages(4)
    relay.stop()

    wordpress.restore(dump)
    relay.start()
    wait_until(lambda: len(relay.list("held")) == 4)
    page = get(relay, "item", id="a1")
    form = {"kind": "announcement", "action": "resend", "id": 1, "token": token_in(page)}
    asked = relay.http.post(f"{relay.url}/act", auth=LOGIN, data=form)
    assert "Retract…" in page.text and "will be deleted" in asked.text
    assert len(channel.visible) == 4

    relay.http.post(f"{relay.url}/act", auth=LOGIN, data=form | {"confirmed": 1})
    relay.settle()
    relay.command("recover")

    assert relay.settle()["announcements"] == {"retracted": 1, "sent": 3}
    assert len(channel.visible) == 3


@pytest.mark.slow
def test_a_channel_mirrored_into_two_sites_reaches_max_once(
    relay, wordpress, second_wordpress, channel, max_channel
):
    sites = ("blog", "second")
    start_announcing(
        relay,
        *(route_to(max_channel, site=site) for site in sites),
        sites={"second": second_wordpress.settings()},
        mirror=[{"chat": channel.id, "site": site} for site in sites],
    )

    channel.post("Hello")

    wait_until(lambda: relay.status()["announcements"] == {"sent": 1, "skipped": 1})
    assert titles(max_channel) == ["Hello"]


@pytest.mark.slow
def test_a_second_relay_finds_the_firsts_message_and_waits(
    relay, make_relay, wordpress, max_channel
):
    start_announcing(relay, route_to(max_channel))
    own = {name: relay.settings[name] for name in ("max", "sites")}
    second = make_relay(own)
    start_announcing(second, route_to(max_channel, delay_seconds=1)).terminate()
    wordpress.create_post("First")
    max_channel.wait_for_messages()

    second.start()
    [problem] = wait_until(lambda: [p for p in second.status()["problems"] if "never sent" in p])
    wordpress.create_post("Second")
    max_channel.wait_for_messages(2)

    assert "second relay" in problem
    assert wait_until(lambda: second.list("pending"))[0]["title"] == "Second"
    assert titles(max_channel) == ["First", "Second"]


@pytest.mark.slow
def test_a_respelt_route_sends_what_waited_but_not_a_slow_import(relay, wordpress, channel):
    process = start_announcing(relay, route_to(channel, chat="@the_channel"))
    relay.command("pause", "announce")
    for number in range(1, 5):
        insert_articles(wordpress, 1, title=f"Imported {number}", date=f"2015-01-0{number}")
    wait_until(lambda: len(relay.list()) == 4)
    process.terminate()

    relay.configure(announce=[route_to(channel)])
    relay.command("resume", "announce")
    assert relay.status()["pending"] == 2
    relay.start()

    assert relay.settle()["announcements"] == {"held": 2, "sent": 2}
    assert titles(channel) == ["Imported 1 1", "Imported 2 1"]

"""A renamed channel, and two relays on one bot, as real processes. The variants run in memory."""

from itertools import chain

import pytest

from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.mirror import by_title, wait_for_problem


@pytest.mark.slow
def test_a_renamed_channel_is_mirrored_and_announced_in(postgres_url, relay, channel, wordpress):
    relay.configure_mirror(chat="@the_channel")
    relay.command("migrate")
    start_announcing(relay, route_to(channel, chat="@the_channel"), mirror=relay.settings["mirror"])
    first = channel.post("First")
    relay.settle()
    channel.username = "renamed"
    channel.post("Second")
    wordpress.create_post("An article", "Its text.")
    channel.wait_for_messages()
    relay.settle()
    relay.command("pause", "mirror")
    relay.stop()

    relay.configure_mirror(chat="@renamed")
    relay.submit(channel.edit(first, "First, edited", queue=False))
    assert "First" in by_title(wordpress)
    relay.command("resume", "mirror")
    relay.start()
    relay.settle()

    assert by_title(wordpress).keys() == {"First, edited", "Second", "An article"}
    assert titles(channel) == ["An article"]


@pytest.mark.slow
def test_two_polling_relays_wait_and_the_one_that_stays_does_everything_once(
    relay, make_relay, telegram, channel, wordpress
):
    news = telegram.add_chat("news")
    start_announcing(
        relay,
        route_to(news, exclude_tags=["album"]),
        mirror=[relay.settings["mirror"][0] | {"sync_tags_from_hashtags": True}],
    )
    albums = [channel.album(f"Album {number}\n#album", 2, queue=False) for number in range(8)]
    old = make_relay({name: value for name, value in relay.settings.items() if name != "http"})
    old.start().wait_for_log("site.alarm")
    wordpress.create_post("An article", "Its text.")
    for update in chain(*albums):
        telegram.push(update)
    telegram.wait_confirmed()
    for each in (relay, old):
        wait_for_problem(each, "A second relay")
    assert (len(wordpress.posts()), news.received) == (1, [])

    old.stop()
    news.wait_for_messages()

    assert relay.settle()["publications"] == {"mapped": 8}
    assert (len(wordpress.posts()), len(wordpress.media())) == (9, 16)
    assert titles(news) == ["An article"]

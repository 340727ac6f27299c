"""An edit of, or a reaction to, an old message that the relay never saw."""

import time

import pytest

from tests.helpers.arrivals import forward, second_channel, skip_reasons
from tests.helpers.mirror import by_title
from tests.stand.exports import History

pytestmark = pytest.mark.quick


@pytest.fixture
def old(channel):
    return channel.post("Old", date=time.time() - 200 * 86400, queue=False)


@pytest.mark.parametrize("way", ["retry", "import", "the message itself"])
def test_it_publishes_nothing_until_asked(way, old, relay, telegram, channel, wordpress, tmp_path):
    for text in (None, "Changed", "Newest"):
        relay.submit(channel.edit(old, text, queue=False))
    assert wordpress.posts() == []
    assert "never saw" in skip_reasons(relay)[0]

    if way == "retry":
        relay.command("retry", "p1")
    elif way == "import":
        history = History(channel.id)
        history.copy(old, telegram)
        relay.command("import", history.write(tmp_path))
    else:
        relay.submit(old)

    assert by_title(wordpress, status="publish").keys() == {"Newest"}


def test_it_updates_a_post_that_the_database_has_lost(old, relay, channel, wordpress):
    relay.submit(old)
    relay.lose_database()
    relay.submit(channel.edit(old, "Corrected", queue=False))

    assert by_title(wordpress).keys() == {"Corrected"}


def test_an_edit_publishes_a_recent_message_and_one_that_was_seen(old, relay, channel, wordpress):
    relay.configure_mirror(include_hashtags=["site"])
    recent = channel.post("Recent", date=time.time() - 23 * 3600, queue=False)
    relay.submit(old)
    relay.submit(
        [channel.edit(u, f"No. {n} #site", queue=False) for n, u in enumerate([old, recent])]
    )

    assert len(wordpress.posts("publish")) == 2


def test_edits_of_an_old_album_publish_nothing(relay, channel, wordpress):
    album = channel.album("Old", 2, date=time.time() - 2 * 86400, queue=False)
    relay.start()
    for part in album:
        channel.edit(part)
        assert relay.settle()["publications"] == {"skipped": 1}


def test_a_forward_of_it_makes_a_post(old, relay, telegram, channel, wordpress):
    second = second_channel(relay, telegram)
    relay.submit([forward(old, second, queue=False), channel.edit(old, queue=False)])

    assert len(wordpress.posts()) == len(skip_reasons(relay)) == 1

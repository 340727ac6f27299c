"""A poll of a site that has nothing new is one request, and misses nothing."""

import pytest

from tests.helpers.announce import LONG_AGO, insert_articles, insert_news, route_to, titles
from tests.stand.proxy import ALWAYS
from worker.announce import discovery

MINUTELY = {"poll_site_seconds": 60}

pytestmark = pytest.mark.quick


@pytest.fixture
def poll(announcer, proxy, monkeypatch):
    """Makes the poll of a minute later, and gives its requests."""
    clock, minutes = discovery.clock, [0]
    monkeypatch.setattr(discovery, "clock", lambda session: clock(session) + 60 * minutes[0])

    def next_poll():
        minutes[0] += 1
        proxy.clear_log()
        announcer.discover()
        requests = list(proxy.log)
        announcer.settle()
        return requests

    return next_poll


def test_nine_idle_polls_in_ten_are_one_request(announcer, wordpress, channel, poll):
    insert_articles(wordpress, 250)
    announcer.start(route_to(channel, retract=True), worker=MINUTELY)
    # The tenth is a whole poll, and reads the feed.
    assert [len(poll()) for _ in range(20)] == ([1] * 9 + [5]) * 2


def test_the_next_poll_notices_whatever_an_editor_does(
    announcer, wordpress, channel, poll, monkeypatch
):
    # A look at the feed would make a whole poll, whatever the glance showed.
    monkeypatch.setattr("worker.announce.unlisted._SECONDS_BETWEEN_LOOKS", 3600)
    [scheduled] = insert_articles(wordpress, 1, title="Scheduled", status="future")
    insert_news(wordpress, 12, title="Earlier")
    announcer.start(route_to(channel, retract=True, sync_edits=True), worker=MINUTELY)

    def shown():
        poll()
        assert len(poll()) == 1
        return [message.text.partition("\n")[0] for message in channel.visible]

    post = wordpress.create_post("New")
    assert shown() == ["New"]
    wordpress.update_post(post.id, title="Edited")
    assert shown() == ["Edited"]
    back_dated = wordpress.create_post("Back-dated", date_gmt=LONG_AGO)
    assert shown() == ["Edited", "Back-dated"]
    wordpress.update_post(post.id, password="x")
    assert shown() == ["Back-dated"]
    wordpress.update_post(back_dated.id, status="draft")
    assert shown() == []
    wordpress.publish_scheduled(scheduled)
    assert shown() == ["Scheduled 1"]


def test_a_poll_that_failed_after_its_glance_is_made_again(
    announcer, wordpress, proxy, channel, poll
):
    announcer.start(route_to(channel), worker=MINUTELY)
    wordpress.create_post("New")
    refusal = proxy.on(where=lambda e: e.query.get("orderby") == "date", times=ALWAYS).answer(403)
    poll()
    refusal.remove()
    assert titles(channel) == []
    poll()
    assert titles(channel) == ["New"]


@pytest.mark.slow
def test_the_oldest_of_many_announcements_is_retracted_at_the_next_poll(
    announcer, wordpress, channel, poll
):
    announcer.start(route_to(channel, retract=True, flood_limit=1000), worker=MINUTELY)
    ids = insert_news(wordpress, 201)
    poll()
    wordpress.update_post(ids[0], status="draft")
    poll()
    assert [message.text.partition("\n")[0] for message in channel.received if message.deleted] == [
        "New 1"
    ]

"""Imports and mass retractions wait for a person, and a second relay's work is noticed."""

import time

import pytest

from shared.destinations.messages import Prepared
from shared.store.outbox.tables import Delivery
from tests.helpers.announce import (
    LONG_AGO,
    insert_articles,
    insert_news,
    route_to,
    start_announcing,
    titles,
)
from worker.actions.deliveries import Resolution, resolve

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(("choice", "left"), [("--resend", 2), ("--drop", 5)])
def test_many_retractions_are_held_until_a_person_decides(relay, wordpress, channel, choice, left):
    route = route_to(channel, retract=True, flood_limit=3, flood_seconds=2)
    start_announcing(relay, route, worker={"sweep_seconds": 2, "poll_site_seconds": 2})
    posts = []
    for _ in range(5):
        posts += insert_news(wordpress, 1)
        time.sleep(5)
    relay.stop()
    for post_id in posts[:4]:
        wordpress.update_post(post_id, status="draft")
    relay.start()
    time.sleep(6)
    assert (len(relay.list("held")), len(channel.visible)) == (4, 5)
    wordpress.update_post(posts[0], status="publish")
    time.sleep(5)

    relay.command("resolve", "--held", choice)
    time.sleep(6)

    assert (len(channel.received), len(channel.visible), relay.list("held")) == (5, left, [])


@pytest.mark.parametrize(
    ("count", "remove", "held"),
    [(5, "trash_post", 0), (5, "delete_post", 4), (4, "trash_post", 4)],
)
def test_fewer_are_held_if_they_left_no_trace_or_are_all(
    announcer, wordpress, channel, count, remove, held
):
    announcer.start(route_to(channel, retract=True))
    posts = insert_news(wordpress, count)
    announcer.settle()

    for post_id in posts[:4]:
        getattr(wordpress, remove)(post_id)
    announcer.settle()

    assert (len(announcer.ids("held")), len(channel.visible)) == (held, count - 4 + held)


def test_a_check_that_comes_before_the_poll_sees_the_other_losses(announcer, wordpress, channel):
    announcer.start(route_to(channel, retract=True))
    posts = insert_news(wordpress, 4)
    announcer.settle()
    for post_id in posts:
        wordpress.delete_post(post_id)
    with announcer.relay.database.transaction() as session:
        session.get_one(Delivery, 2).due_at = 0

    announcer.attempt()

    assert (announcer.ids("held"), len(channel.visible)) == ([2], 4)


def test_an_import_is_held_from_the_third_however_slow(announcer, wordpress, channel):
    announcer.start(route_to(channel))

    def import_one():
        insert_articles(wordpress, 1)
        announcer.settle()
        time.sleep(3600)
        return announcer.states()[-1]

    assert [import_one() for _ in range(3)] == ["sent", "sent", "held"]
    resolve(announcer.relay, announcer.ids("held"), Resolution.DROP)
    assert import_one() == "held"
    wordpress.create_post("News")
    announcer.settle()
    assert titles(channel)[2:] == ["News"]
    resolve(announcer.relay, announcer.ids("held"), Resolution.RESEND)
    time.sleep(1)
    assert import_one() == "sent"


def test_only_a_recent_article_is_news_when_it_leaves_an_excluded_category(
    announcer, wordpress, channel
):
    ads, archive = (wordpress.create_category(name) for name in ("Ads", "Archive"))
    announcer.start(route_to(channel, exclude_categories=["ads"]))
    old = wordpress.create_post("Expired", categories=[ads.id], date_gmt=LONG_AGO)
    recent = wordpress.create_post("Misfiled", categories=[ads.id])
    announcer.settle()

    for post in (old, recent):
        wordpress.update_post(post.id, categories=[archive.id])
    announcer.settle()

    assert (titles(channel), announcer.states()) == (["Misfiled"], ["archive", "sent"])


@pytest.mark.parametrize(
    ("text", "button", "is_before", "is_rivals"),
    [
        ("News", "Another label", False, True),
        ("Another template", "Читать на сайте", False, True),
        ("Today's digest", "Open", False, False),
        ("News", "Читать на сайте", True, False),
    ],
)
def test_only_an_announcement_since_the_route_began_shows_a_second_relay(
    announcer, wordpress, max_channel, text, button, is_before, is_rivals
):
    post = wordpress.create_post("News", status="draft")
    sender = announcer.new_relay(route_to(max_channel))
    keyboard = {"buttons": [[{"type": "link", "text": button, "url": post.link}]]}
    body = {"text": text, "attachments": [{"type": "inline_keyboard", "payload": keyboard}]}
    steps = [
        lambda: announcer.start(route_to(max_channel)),
        lambda: sender.destination(sender.settings.announce[0]).send(Prepared(body), key=""),
    ]
    for step in steps[::-1] if is_before else steps:
        step()
        time.sleep(1)
    sender.database.close()

    wordpress.update_post(post.id, status="publish")
    announcer.settle()

    assert (len(max_channel.received), announcer.states()) == (2 - is_rivals, ["sent"])
    assert bool(announcer.status()["problems"]) == is_rivals


@pytest.mark.parametrize("spellings", [("name", "id"), ("id", "name"), ("both", "id")])
def test_a_respelt_chat_keeps_its_history(announcer, wordpress, channel, spellings, database_url):
    by_name = route_to(channel, chat="@the_channel", sync_edits=True)
    by_id = route_to(channel, sync_edits=True)
    before, after = ({"name": [by_name], "id": [by_id]}.get(s, [by_name, by_id]) for s in spellings)
    announcer.start(*before)
    post = wordpress.create_post("Sent")
    announcer.settle()
    wordpress.create_post("Waiting")
    announcer.discover()
    wordpress.create_post("Meanwhile")
    time.sleep(1)
    wordpress.update_post(post.id, title="Edited")

    announcer.start(*after)
    announcer.settle()

    assert titles(channel) == ["Edited", "Waiting", "Meanwhile"]
    assert announcer.states() == ["sent"] * 3

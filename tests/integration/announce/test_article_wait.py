"""An article lies unchanged for a while before the text that goes out is read."""

import pytest
from sqlalchemy import update

from shared.store.outbox.feeds import store_notice
from shared.store.outbox.tables import Delivery, Notice
from tests.helpers.announce import insert_articles, insert_news, route_to, titles
from worker.actions import deliveries
from worker.actions.deliveries import Resolution
from worker.announce.manual import find_request, queue_request
from worker.announce.source import article_outbox
from worker.outbox.attempt import Outcome

WAIT = {"worker": {"article_wait_seconds": 1000}}


@pytest.fixture(autouse=True)
def _paywall(wordpress):
    wordpress.add_plugin("""
        add_filter('get_the_excerpt', fn($text, $post) => $post->paid ? '' : $text, 99, 2);
        add_filter('the_content', fn($text) => get_post()->paid ? 'Join.' : $text, 99);
    """)


def save_box(wordpress, post_id):
    """The block editor's second request."""
    wordpress.php("wp_update_post(['ID' => $id, 'meta_input' => ['paid' => 1]]);", id=post_id)


def work_for(announcer, seconds):
    """Take every turn that is due, now and as if this much later."""
    while announcer.attempt():
        pass
    with announcer.relay.database.transaction() as session:
        for column in (Delivery.seen_at, Delivery.due_at, Notice.created_at):
            session.execute(update(column.class_).values({column: column - seconds}))
    while announcer.attempt():
        pass


def save_at(wordpress, post_id, year):
    """On a site whose clock is far off."""
    at = dict.fromkeys(["post_modified", "post_modified_gmt"], f"{year}-01-01 00:00:00")
    wordpress.php("$wpdb->update($wpdb->posts, $at, ['ID' => $id]);", at=at, id=post_id)


def texts(channel):
    return " ".join(message.text for message in channel.received)


def test_a_box_that_is_saved_after_publish_counts_however_the_article_came(
    announcer, wordpress, channel
):
    unwanted = wordpress.create_category("Unwanted")
    announcer.start(route_to(channel, exclude_categories=[unwanted.id], flood_limit=1), **WAIT)
    back = wordpress.create_post("Back", "Secret", categories=[unwanted.id])
    announcer.discover()
    wordpress.update_post(back.id, categories=[])
    announcer.discover()
    work_for(announcer, 300)
    # With the first, these are a flood. Their `modified` is long ago.
    ids = [wordpress.create_post("New", "Secret", date_gmt="2020-01-01T00:00:00").id for _ in "ab"]
    save_box(wordpress, back.id)
    announcer.discover()
    assert len(deliveries.resolve(announcer.relay, announcer.ids("held"), Resolution.RESEND)) == 3
    work_for(announcer, 300)
    for post_id in ids:
        save_box(wordpress, post_id)
    assert titles(channel) == []
    work_for(announcer, 1000)
    work_for(announcer, 1000)

    assert sorted(titles(channel)) == ["Back", "New", "New"]
    assert "Secret" not in texts(channel)


def test_a_save_or_a_notice_restarts_the_wait_and_holds_up_no_other(announcer, wordpress, channel):
    announcer.start(route_to(channel), **WAIT)
    saved, noticed, _ = insert_news(wordpress, 3)
    announcer.discover()
    for year in range(2090, 2094):
        save_at(wordpress, saved, year)
        store_notice(announcer.relay.database, "blog", noticed)
        work_for(announcer, 300)
    assert titles(channel) == ["New 3"]

    announcer.discover()
    work_for(announcer, 1000)
    assert sorted(titles(channel)) == ["New 1", "New 2", "New 3"]


def test_a_command_waits_too_even_for_an_article_of_the_first_scan(
    announcer, wordpress, proxy, channel
):
    wordpress.create_post("Before the first scan")
    announcer.start(route_to(channel), **WAIT)
    deliveries.resolve(announcer.relay, announcer.ids("archive"), Resolution.RESEND)
    assert announcer.attempt() == [Outcome.TOO_FRESH]

    announcer.start(route_to(channel), worker={"article_wait_seconds": 1.5})
    relay, post = announcer.relay, wordpress.create_post("Just now", "Secret")
    row = queue_request(relay, find_request(relay, relay.settings.announce[0], post.id))
    proxy.on(where=lambda e: "include" in e.query).after(lambda _: save_box(wordpress, post.id))

    states = []
    article_outbox(relay).deliver_now([row], lambda result: states.append(result.state))
    assert states == ["sent"]
    assert "Secret" not in texts(channel)


def test_an_edit_waits_too(announcer, wordpress, channel, telegram_proxy):
    route = route_to(channel, sync_edits=True)
    announcer.start(route)
    [post_id] = insert_articles(wordpress, 1)
    announcer.settle()
    announcer.start(route, **WAIT)

    wordpress.update_post(post_id, title="Longer", content="Secret")
    deliveries.retry(announcer.relay, announcer.ids())
    assert announcer.attempt() == [Outcome.TOO_FRESH]
    announcer.discover()
    work_for(announcer, 300)
    save_box(wordpress, post_id)
    work_for(announcer, 1000)
    work_for(announcer, 1000)

    assert titles(channel) == ["Longer"]
    assert not any(b"Secret" in request.body for request in telegram_proxy.log)

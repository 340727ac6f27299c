"""Forwards, reactions and teasers, on a real site. The variants run in memory."""

import time

import pytest

from tests.helpers.announce import route_to, start_announcing, titles
from tests.helpers.arrivals import as_update, forward, second_channel, skip_reasons
from tests.helpers.mirror import by_title, items
from tests.stand.exports import History, bold, piece

ARTICLE = "The old bridge closes for repairs in March. " * 5


@pytest.mark.slow
def test_forwards_of_a_post_and_of_an_announcement_make_no_post(
    postgres_url, relay, telegram, channel, wordpress
):
    second = second_channel(relay, telegram)
    relay.command("migrate")
    start_announcing(relay, route_to(channel), mirror=relay.settings["mirror"])
    wordpress.create_post("An article", ARTICLE)
    (sent,) = channel.wait_for_messages()

    forward(as_update(channel, sent), second)
    for update in [channel.post("A post"), *channel.album("An album", 2)]:
        forward(update, second)

    assert relay.settle()["publications"] == {"mapped": 2, "skipped": 3}
    assert by_title(wordpress).keys() == {"An article", "A post", "An album"}
    assert "our announcement" in skip_reasons(relay)[0]
    assert titles(channel) == ["An article"]


def test_a_reaction_to_an_old_message_and_a_teaser_wait_for_retry(relay, channel, wordpress):
    wordpress.set_permalinks()
    article = wordpress.create_post("Мост закроют на ремонт", ARTICLE)
    old = channel.post("From long ago", date=time.time() - 200 * 86400, queue=False)
    by_id = f"{wordpress.url}/?p={article.id}"
    updates = [
        channel.edit(old, queue=False),
        channel.post(f"Как объехать? Читайте: {article.link}?utm_source=tg", queue=False),
        channel.post(f'Пробки надолго. <a href="{by_id}">Подробнее</a>', queue=False),
        channel.post(f'Cites\nAs <a href="{article.link}">we wrote</a>, it is shut.', queue=False),
    ]

    relay.submit(updates)
    assert by_title(wordpress).keys() == {article.title, "Cites"}
    relay.command("retry", *(item["id"] for item in items(relay, "skipped")))

    assert len(wordpress.posts("publish")) == 5


def test_a_teaser_may_name_the_address_that_the_site_has_left(relay, channel, wordpress):
    article = wordpress.create_post("An article", ARTICLE)
    relay.submit(channel.post("Before the move", queue=False))
    wordpress.set_home("https://www.new.example")
    relay.submit(channel.post("After the move", queue=False))

    links = article.link, f"http://new.example/?p={article.id}&amp;utm_source=tg"
    relay.submit([channel.post(f'<a href="{url}">Read it</a>', queue=False) for url in links])

    assert len(skip_reasons(relay)) == 2


def test_an_import_leaves_out_announcements_of_renamed_and_deleted_articles(
    relay, channel, wordpress, tmp_path
):
    wordpress.set_permalinks()
    relay.configure(announce=[route_to(channel)])
    history = History(channel.id)
    renamed, deleted = (wordpress.create_post(title, ARTICLE) for title in ("Renamed", "Deleted"))
    for post in (renamed, deleted):
        history.post([bold(post.title), f"\n\n{ARTICLE * 3}\n\n", piece("link", post.link)])
    history.post("The author's own")
    wordpress.update_post(renamed.id, slug="another")
    wordpress.delete_post(deleted.id)

    relay.command("import", history.write(tmp_path))

    assert by_title(wordpress).keys() == {"Renamed", "The author's own"}
    moved, gone = skip_reasons(relay)
    assert "'Renamed'" in moved
    assert "no longer shows" in gone

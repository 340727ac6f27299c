"""Renaming, moving and replacing a real WordPress."""

import pytest

from tests.helpers.announce import insert_articles, titles
from tests.helpers.mirror import EDITORS_NOTE, by_title, wait_for_problem
from tests.helpers.released import before_the_upgrade
from tests.helpers.sites import search_and_replace, set_sites


@pytest.mark.slow
def test_a_url_pointed_at_another_wordpress_stops_the_site_until_recover(
    relay, telegram, channel, wordpress, second_wordpress, second_proxy
):
    news = telegram.add_chat("the_news")
    routes = {"mirror": [("blog", channel)], "announce": [("blog", news)]}
    set_sites(relay, {"blog": wordpress.settings()}, **routes)
    relay.submit(post := channel.post("Ours", queue=False))
    relay.command("announce", wordpress.posts()[0].id)
    insert_articles(second_wordpress, 8, title="Foreign", date="2019-01-01T00:00:00")

    set_sites(relay, {"blog": second_wordpress.settings(url=second_proxy.url)}, **routes)
    channel.edit(post, "Corrected")
    relay.start()
    wait_for_problem(relay, "seems to be another site")
    relay.settle()

    assert second_proxy.writes() == []
    assert len(news.visible) == 1

    assert "--new-site" in relay.command("recover", code=1).stderr
    relay.command("recover", "--new-site", "blog")
    relay.settle()
    second_wordpress.wait_for_posts(where=lambda post: post.title == "Corrected")

    assert len(second_wordpress.posts()) == 9
    assert titles(news) == ["Ours"]
    assert len(news.visible) == 1


def test_a_released_database_follows_a_site_that_is_renamed_and_moved(
    relay, released, database_url, channel, wordpress, proxy
):
    wordpress.set_permalinks()
    relay.configure_mirror(cover="body", sync_tags_from_hashtags=True)
    set_up = relay.settings["mirror"][0]
    relay.configure(sites={"blog": wordpress.settings()})
    photos = [channel.photo(f"{title}\nThe #sea at dawn", queue=False) for title in ("One", "Two")]
    with before_the_upgrade(relay, released):
        relay.submit(photos)
    wordpress.set_home(proxy.url)
    search_and_replace(wordpress, wordpress.url, proxy.url)
    two = by_title(wordpress)["Two"]
    wordpress.update_post(two.id, content=two.content + EDITORS_NOTE)

    relay.configure(sites={"blog": None, "news": wordpress.settings(url=proxy.url)})
    relay.configure(mirror=[set_up | {"site": "news"}])
    for photo, title in zip(photos, ("One", "Two"), strict=True):
        relay.submit(channel.edit(photo, f"{title}\nThe #sea at dusk", queue=False))

    assert [(item["site"], item["warnings"]) for item in relay.list()] == [("news", [])] * 2
    assert len(wordpress.media()) == len(wordpress.posts()) == 2
    for post in wordpress.posts():
        assert "at dusk" in post.content
        assert f'src="{proxy.url}/' in post.content
        assert f"{wordpress.url}/" not in post.content
    assert "editor's note" in wordpress.post(two.id).content

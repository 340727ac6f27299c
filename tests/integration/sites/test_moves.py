"""After a move to a new domain, nothing writes the old one back."""

import pytest

from tests.helpers.announce import titles
from tests.helpers.mirror import EDITORS_NOTE, by_title, links
from tests.helpers.sites import NEW_HOME, run_for, search_and_replace, set_sites
from tests.stand.exports import History

pytestmark = pytest.mark.quick

LINK = '<a href="https://t.me/the_channel/1">the first</a>'


@pytest.fixture(params=["replaced", "not replaced"])
def move(request, wordpress):
    def move():
        wordpress.set_home(NEW_HOME)
        if request.param == "replaced":
            search_and_replace(wordpress, wordpress.url, NEW_HOME)

    return move


@pytest.mark.parametrize("new_url", [False, True])
def test_an_edit_and_a_new_post_use_the_new_domain(relay, channel, wordpress, move, new_url):
    relay.configure_mirror(cover="body", sync_tags_from_hashtags=True)
    relay.configure(worker={"media_group_wait_seconds": 0})
    first = channel.post("First", queue=False)
    photo = channel.photo(f"Photo\nSee {LINK} #sea now", queue=False)
    file = channel.document("File\nOld words", queue=False)
    for update in (first, photo, file):
        relay.submit(update)
    assert by_title(wordpress)["Photo"].content.count(wordpress.url) >= 3
    move()
    post = by_title(wordpress)["Photo"]
    content = post.content.replace('alt="', 'alt="Described ') + EDITORS_NOTE
    wordpress.update_post(post.id, content=content)
    if new_url:
        relay.configure(sites={"blog": wordpress.settings()})

    relay.submit(channel.edit(photo, f"Photo\nLook at {LINK} #sea now", queue=False))
    relay.submit(channel.edit(file, "File\nNew words", queue=False))
    relay.submit(channel.post(f"Later\nAfter {LINK} #sea today", queue=False))

    posts = by_title(wordpress)
    for title in ("Photo", "File", "Later"):
        assert NEW_HOME in posts[title].content
        assert wordpress.url not in posts[title].content
    assert all(words in posts["Photo"].content for words in ("Look at", "Described", "editor's"))
    assert relay.list("conflict") == []


def test_a_new_post_is_the_first_to_show_the_move(relay, channel, wordpress, move):
    relay.configure_mirror(sync_tags_from_hashtags=True)
    relay.submit(channel.post("First\nAt #sea today", queue=False))
    move()

    relay.submit(channel.post(f"Later\nAfter {LINK} #sea today", queue=False))

    assert by_title(wordpress)["Later"].content.count(NEW_HOME) == 2


def test_the_move_alone_rewrites_no_post_and_is_no_editors_change(
    relay, channel, wordpress, proxy, move, tmp_path
):
    relay.configure_mirror(cover="body")
    history = History(channel.id)
    history.photo("Photo")
    relay.command("import", history.write(tmp_path / "export"))
    move()
    proxy.clear_log()

    run_for(relay)
    assert "0 posts to change" in relay.command("rerender").stdout
    relay.command("retry", "p1")

    assert proxy.writes() == []
    assert "1 post moved to the trash" in relay.command("import", "--undo", "i1").stdout


def test_an_authors_link_to_the_old_domain_follows_the_site(relay, channel, wordpress, move):
    link = f'<a href="{wordpress.url}/shop">our shop</a>'
    relay.submit(post := channel.post(f"Sale\nVisit {link} today", queue=False))
    move()
    before = links(by_title(wordpress)["Sale"])

    relay.submit(channel.edit(post, f"Sale\nVisit {link} tomorrow", queue=False))

    assert "tomorrow" in by_title(wordpress)["Sale"].content
    assert links(by_title(wordpress)["Sale"]) == before


def test_announcements_go_on_with_the_new_domain(relay, telegram, wordpress, proxy, move):
    news = telegram.add_chat("the_news")
    set_sites(relay, {"blog": wordpress.settings(url=proxy.url)}, announce=[("blog", news)])
    run_for(relay)
    wordpress.create_post("Before")
    run_for(relay)
    move()
    relay.configure(sites={"blog": wordpress.settings()})
    wordpress.create_post("After")

    run_for(relay)

    assert titles(news) == ["Before", "After"]
    assert len(news.visible) == 2
    assert relay.list()[-1]["url"].startswith(NEW_HOME)


def test_doctor_names_both_addresses_of_a_move(relay, channel, wordpress):
    relay.submit(channel.post("First", queue=False))
    wordpress.set_home(NEW_HOME)

    said = " ".join(relay.command("doctor", code=None).output.split())

    assert f"moved from {wordpress.url} to {NEW_HOME}," in said

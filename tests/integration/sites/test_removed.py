"""What can be done after a route or a site has left the settings."""

import pytest

from tests.helpers.announce import titles
from tests.helpers.mirror import by_title
from tests.helpers.sites import problems, run_for, set_sites
from tests.stand.exports import History

pytestmark = pytest.mark.quick


@pytest.fixture
def used(relay, channel, tmp_path):
    """p1 is live, p2 imported, and p3 and an edit of p1 wait on the paused route."""
    relay.submit(live := channel.post("Live", queue=False))
    history = History(channel.id)
    history.post("Imported", id=100)
    relay.command("import", history.write(tmp_path / "export"))
    relay.command("pause", "blog")
    relay.submit([channel.edit(live, "Edited", queue=False), channel.post("Waits", queue=False)])


@pytest.mark.usefixtures("used")
def test_retire_and_undo_work_without_the_route(relay, wordpress):
    relay.configure(mirror=None)

    relay.command("retire", "p1", "p3")
    relay.command("import", "--undo", "i1")

    assert [post.status for post in wordpress.posts()] == ["trash", "trash"]
    assert [item["state"] for item in relay.list()] == ["retired", "undone", "retired"]


@pytest.mark.usefixtures("used")
@pytest.mark.parametrize("gone", ["has left the settings", "has no login"])
def test_without_a_login_waiting_posts_are_dropped_and_the_rest_says_why(relay, wordpress, gone):
    assert "still in the settings" in relay.command("resolve", "p3", "--drop", code=2).stderr
    url = relay.settings["sites"]["blog"]["url"]
    set_sites(relay, {"blog": {"url": url}} if gone == "has no login" else {})
    assert "Work waits" in problems(relay)

    assert gone in relay.command("retire", "p1", code=1).stderr
    assert gone in relay.command("import", "--undo", "i1", code=1).stderr
    relay.command("resolve", "p1", "p3", "--drop")

    assert [item["state"] for item in relay.list()] == ["mapped", "mapped", "retired"]
    assert "Work waits" not in problems(relay)
    assert sorted(by_title(wordpress, status="publish")) == ["Imported", "Live"]


def test_a_removed_sites_announcements_are_shown_and_dropped(relay, telegram, wordpress):
    news = telegram.add_chat("the_news")
    set_sites(relay, {"blog": wordpress.settings()}, announce=[("blog", news)])
    run_for(relay)
    relay.command("pause", "blog")
    wordpress.create_post("Waits")
    run_for(relay)
    set_sites(relay, {})
    assert "pressrelay forget blog" in problems(relay)

    relay.command("resolve", "a1", "--drop")

    assert [item["state"] for item in relay.list()] == ["dropped"]
    assert "Work waits" not in problems(relay)


def test_forget_removes_the_records_and_our_announcement_is_still_never_mirrored(
    relay, database_url, telegram, channel, wordpress, proxy, second_wordpress
):
    relay.command("migrate")
    news, other = telegram.add_chat("the_news"), second_wordpress.settings()
    sites = {"blog": wordpress.settings(url=proxy.url), "other": other}
    mirror = [("blog", channel), ("other", channel)]
    set_sites(relay, sites, mirror=mirror, announce=[("blog", news)])
    relay.submit(post := channel.photo("Photo", queue=False))
    relay.command("announce", wordpress.posts()[0].id)
    assert "still in the settings" in relay.command("forget", "blog", code=2).stderr
    set_sites(relay, {"other": other}, mirror=[("other", channel), ("other", news)])
    assert "left the settings: blog" in relay.command("forget", "blgo", code=2).stderr
    proxy.clear_log()

    assert "1 post and 1 announcement" in relay.command("forget", "blog").stdout

    assert [item["site"] for item in relay.list()] == ["other"]
    assert proxy.log == []
    assert titles(news) == ["Photo"]
    copy = news.post("Photo", queue=False)
    copy["channel_post"]["message_id"] = news.received[0].message_id
    relay.submit([copy, channel.edit(post, "Corrected", queue=False)])
    assert list(by_title(second_wordpress)) == ["Corrected"]

"""A site keeps its history under any name, and two names for it repeat nothing."""

import time

import pytest

from tests.helpers.announce import insert_articles, titles
from tests.helpers.mirror import by_title
from tests.helpers.sites import problems, run_for, set_sites

pytestmark = pytest.mark.quick


def sites_of(relay):
    return {(item["title"], item["site"], item["route"].split(":")[1]) for item in relay.list()}


def test_a_renamed_site_keeps_its_posts_and_its_pause(
    relay, database_url, channel, wordpress, proxy
):
    relay.command("migrate")
    post = channel.post("First", queue=False)
    relay.submit(post)
    relay.command("pause", "blog")
    proxy.clear_log()

    set_sites(relay, {"Blog": wordpress.settings(url=proxy.url)}, mirror=[("Blog", channel)])

    assert "would not change" in relay.submit(post, "--dry-run").stdout
    assert sites_of(relay) == {("First", "Blog", "Blog")}
    assert f"mirror:Blog:{channel.id}: it is paused" in problems(relay)
    assert proxy.log == []
    relay.command("resume", "Blog")
    relay.submit(channel.edit(post, "Corrected", queue=False))
    assert list(by_title(wordpress)) == ["Corrected"]


@pytest.mark.parametrize("moves", [False, True])
def test_two_names_are_swapped(
    relay, telegram, channel, wordpress, proxy, second_wordpress, second_proxy, moves
):
    one, two = wordpress.settings(url=proxy.url), second_wordpress.settings(url=second_proxy.url)
    insert_articles(wordpress, 1, title="Here")
    insert_articles(second_wordpress, 2, title="There")
    both = [("a", channel), ("b", channel)]
    set_sites(relay, {"a": one, "b": two}, mirror=both)
    relay.submit(post := channel.post("First", queue=False))
    if moves:
        one, two = wordpress.settings(), second_wordpress.settings()

    set_sites(relay, {"a": two, "b": one}, mirror=both)
    relay.submit(channel.edit(post, "Corrected", queue=False))

    assert set(by_title(wordpress)) == {"Here 1", "Corrected"}
    assert set(by_title(second_wordpress)) == {"There 1", "There 2", "Corrected"}
    assert {item["site"]: item["post_id"] for item in relay.list()} == {
        "b": by_title(wordpress)["Corrected"].id,
        "a": by_title(second_wordpress)["Corrected"].id,
    }


def test_what_came_while_a_renamed_and_moved_site_was_down_joins_its_history(
    relay, database_url, channel, wordpress, proxy
):
    relay.command("migrate")
    set_sites(relay, {"blog": wordpress.settings()}, mirror=[("blog", channel)])
    relay.submit(post := channel.post("First", queue=False))
    set_sites(relay, {"news": wordpress.settings(url=proxy.url)}, mirror=[("news", channel)])
    proxy.down()
    updates = [channel.edit(post, "Corrected", queue=False), channel.post("Second", queue=False)]
    relay.submit(updates, code=1)

    proxy.up()
    relay.start()
    relay.settle()

    assert sorted(by_title(wordpress)) == ["Corrected", "Second"]
    assert sites_of(relay) == {("Corrected", "news", "news"), ("Second", "news", "news")}


def test_a_relay_that_still_runs_under_the_old_name_repeats_nothing(
    relay, telegram, channel, wordpress, proxy
):
    news, site = telegram.add_chat("the_news"), wordpress.settings(url=proxy.url)
    set_sites(relay, {"blog": site}, mirror=[("blog", channel)], announce=[("blog", news)])
    relay.start()
    time.sleep(3)
    post = channel.post("First")
    news.wait_for_messages()

    set_sites(relay, {"news": site}, mirror=[("news", channel)], announce=[("news", news)])
    assert {site for _, site, _ in sites_of(relay)} == {"news"}
    channel.edit(post, "Corrected")
    wordpress.create_post("An article")
    time.sleep(10)
    relay.stop()
    run_for(relay)

    assert sorted(by_title(wordpress)) == ["An article", "Corrected"]
    assert titles(news) == ["First", "An article"]
    assert {site for _, site, _ in sites_of(relay)} == {"news"}


def test_a_staging_copy_takes_no_history_from_a_site_that_moves_meanwhile(
    relay, channel, wordpress, second_wordpress
):
    relay.submit(channel.post("First", queue=False))
    second_wordpress.restore(wordpress.dump())

    sites = {"staging": second_wordpress.settings(), "blog": wordpress.settings()}
    set_sites(relay, sites, mirror=[("blog", channel)])

    assert sites_of(relay) == {("First", "blog", "blog")}


def test_a_new_site_takes_no_history_from_a_removed_one(relay, channel, second_wordpress):
    relay.submit(channel.post("First", queue=False))
    second_wordpress.create_post("Its own")

    set_sites(relay, {"news": second_wordpress.settings()}, mirror=[("news", channel)])
    relay.submit(channel.post("Second", queue=False))

    assert sites_of(relay) == {("First", "blog", "blog"), ("Second", "news", "news")}


@pytest.mark.parametrize("second_url", ["respelt", "same home", "redirect"])
@pytest.mark.slow
def test_two_names_for_one_site_mirror_and_announce_once(
    relay, telegram, channel, wordpress, proxy, second_url
):
    news, one = telegram.add_chat("the_news"), wordpress.settings()
    url = wordpress.url.replace("http", "HTTP") + "/" if second_url == "respelt" else proxy.url
    if second_url == "redirect":
        proxy.on(times=10**6).answer(301, headers={"Location": f"{wordpress.url}/"})
    routes = {"mirror": [("a", channel), ("b", channel)], "announce": [("a", news), ("b", news)]}
    set_sites(relay, {"a": one, "b": wordpress.settings("author", url=url)}, **routes)
    relay.start()
    time.sleep(3)
    post = channel.post("First")
    time.sleep(10)
    relay.stop()
    proxy.clear_rules()
    channel.edit(post, "Corrected")
    run_for(relay)

    assert list(by_title(wordpress)) == ["Corrected"]
    assert titles(news) == ["First"]
    assert "found again" not in relay.command("recover").stdout
    posts = {item["state"]: item for item in relay.list() if item["kind"] == "publication"}
    assert "is the same site" in posts["skipped"]["reason"]

    kept = posts["skipped"]["site"]
    set_sites(relay, {kept: one}, mirror=[(kept, channel)], announce=[(kept, news)])
    channel.edit(post, "Corrected again")
    run_for(relay)

    assert list(by_title(wordpress)) == ["Corrected again"]
    assert titles(news) == ["First"]
    assert sorted(item["state"] for item in relay.list()) == ["mapped", "sent"]


@pytest.mark.parametrize(("first", "second"), ["ab", "ba"])
def test_a_waiting_announcement_outlives_the_other_names_archive(
    relay, wordpress, channel, first, second
):
    def name_it(*names):
        sites = dict.fromkeys(names, wordpress.settings())
        set_sites(relay, sites, announce=[(name, channel) for name in names])
        run_for(relay)

    name_it(first)
    relay.command("pause", first)
    wordpress.create_post("Waiting")
    run_for(relay)
    name_it(first, second)
    name_it(second)

    relay.command("resume", second)
    run_for(relay)

    assert [message.text.split()[0] for message in channel.received] == ["Waiting"]

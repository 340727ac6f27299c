"""A site that has become another is left alone, and a restored one goes on working."""

import time

import pytest

from tests.helpers.announce import LONG_AGO, insert_articles, titles
from tests.helpers.mirror import by_title
from tests.helpers.sites import problems, run_for, run_past_a_site_check, set_sites

pytestmark = pytest.mark.quick

STOPPED = "seems to be another site"


@pytest.fixture
def news(relay, telegram, channel, wordpress, proxy):
    news, site = telegram.add_chat("the_news"), wordpress.settings(url=proxy.url)
    set_sites(relay, {"blog": site}, mirror=[("blog", channel)], announce=[("blog", news)])
    return news


def use(relay, channel):
    relay.start()
    time.sleep(10)
    post = channel.post("Ours")
    time.sleep(10)
    relay.stop()
    return post


def test_another_site_at_the_same_address_is_noticed_by_a_poll(
    relay, channel, news, wordpress, proxy
):
    empty = wordpress.dump()
    insert_articles(wordpress, 2)
    use(relay, channel)
    wordpress.restore(empty)
    insert_articles(wordpress, 30, title="Foreign", date="2019-01-01T00:00:00")
    proxy.clear_log()

    run_for(relay)

    assert STOPPED in problems(relay)
    assert STOPPED in relay.command("doctor", code=1).output
    assert proxy.writes() == []
    assert len(news.visible) == len(news.received) == 1
    assert not any("Foreign" in item["title"] for item in relay.list())


@pytest.mark.parametrize("noticed_by", ["an edit", "the monitor"])
def test_another_site_at_the_same_address_is_noticed_without_polls(
    relay, channel, wordpress, proxy, noticed_by
):
    empty = wordpress.dump()
    insert_articles(wordpress, 2)
    post = use(relay, channel)
    wordpress.restore(empty)
    insert_articles(wordpress, 5, title="Foreign", date="2019-01-01T00:00:00")
    proxy.clear_log()

    if noticed_by == "an edit":
        relay.submit(channel.edit(post, "Corrected", queue=False))
    else:
        run_past_a_site_check(relay)
    relay.submit(channel.post("New", queue=False))

    assert STOPPED in problems(relay)
    assert proxy.writes() == []
    assert [item["state"] for item in relay.list()] == ["mapped", "pending"]


def test_doctor_names_a_wrong_url_and_stops_nothing(
    relay, channel, wordpress, proxy, second_wordpress
):
    use(relay, channel)
    relay.configure(sites={"blog": second_wordpress.settings()})
    assert STOPPED in relay.command("doctor", code=1).output

    relay.configure(sites={"blog": wordpress.settings(url=proxy.url)})
    relay.submit(channel.post("New", queue=False))

    assert sorted(by_title(wordpress)) == ["New", "Ours"]


def test_a_second_site_that_mirrors_the_same_channel_is_another(
    relay, make_relay, channel, wordpress, second_wordpress
):
    insert_articles(wordpress, 1, title="Hello")
    insert_articles(second_wordpress, 1, title="Hello", date="2019-01-01T00:00:00")
    post = use(relay, channel)
    other = make_relay({"telegram": relay.settings["telegram"]})
    set_sites(other, {"blog": second_wordpress.settings()}, mirror=[("blog", channel)])
    other.submit(post)

    relay.configure(sites={"blog": second_wordpress.settings()})
    relay.submit(channel.edit(post, "Corrected", queue=False))

    assert STOPPED in problems(relay)
    assert sorted(by_title(second_wordpress)) == ["Hello 1", "Ours"]


@pytest.mark.parametrize("old_articles", [0, 2])
@pytest.mark.slow
def test_a_site_restored_to_before_all_our_work_is_the_same(
    relay, channel, news, wordpress, old_articles
):
    insert_articles(wordpress, old_articles)
    dump = wordpress.dump()
    use(relay, channel)
    run_past_a_site_check(relay)
    wordpress.restore(dump)
    wordpress.create_post("An editor's")

    run_past_a_site_check(relay)
    relay.submit(channel.post("New", queue=False))

    assert STOPPED not in problems(relay)
    assert {"An editor's", "New"} <= by_title(wordpress).keys()


def test_a_back_dated_import_into_an_empty_site_changes_nothing(relay, channel, wordpress):
    run_for(relay)
    insert_articles(wordpress, 3)

    run_past_a_site_check(relay)

    assert STOPPED not in problems(relay)


@pytest.mark.parametrize("route", ["mirror", "announce"])
@pytest.mark.parametrize("is_known", [False, True])
def test_a_redirect_is_reported_and_the_login_does_not_follow(
    relay, telegram, channel, wordpress, proxy, second_proxy, route, is_known
):
    chat = channel if route == "mirror" else telegram.add_chat("the_news")
    set_sites(relay, {"blog": wordpress.settings(url=proxy.url)}, **{route: [("blog", chat)]})
    if is_known:
        run_for(relay)
    target = f"{second_proxy.url}/index.php?rest_route=/"
    proxy.on(times=10**6).answer(301, headers={"Location": target})
    channel.post("Waits")

    run_for(relay)

    assert f"redirects to {second_proxy.url}" in problems(relay)
    assert f"redirects to {second_proxy.url}" in relay.command("doctor", code=1).output
    assert second_proxy.log == []


@pytest.mark.parametrize("stranger", ["a back-dated heir", "a deleted sample post"])
@pytest.mark.slow
def test_plain_recover_accepts_a_small_restored_site(relay, channel, news, wordpress, stranger):
    samples = insert_articles(wordpress, int(stranger == "a deleted sample post"))
    dump = wordpress.dump()
    for post_id in samples:
        wordpress.delete_post(post_id)
    use(relay, channel)
    wordpress.restore(dump)
    wordpress.create_post("Heir", **{} if samples else {"date_gmt": LONG_AGO})
    run_past_a_site_check(relay)
    assert "may only have been restored" in problems(relay)

    relay.command("recover")
    wordpress.create_post("Later")
    run_past_a_site_check(relay)

    assert STOPPED not in problems(relay)
    assert {"Ours", "Heir"} <= by_title(wordpress).keys()
    assert (titles(news).count("Ours"), titles(news)[-1]) == (1, "Later")
    assert news.visible == news.received


@pytest.mark.slow
def test_an_import_in_place_of_the_sample_post_stops_nothing(relay, channel, news, wordpress):
    sample = wordpress.create_post("Hello world")
    run_past_a_site_check(relay)
    wordpress.delete_post(sample.id)
    insert_articles(wordpress, 3)

    run_past_a_site_check(relay)
    relay.submit(channel.post("New", queue=False))

    assert STOPPED not in problems(relay)
    assert "New" in by_title(wordpress)


def test_news_from_the_time_of_a_wrong_url_goes_out(
    relay, channel, news, wordpress, proxy, second_wordpress
):
    use(relay, channel)
    second_wordpress.create_post("Foreign")
    relay.configure(sites={"blog": second_wordpress.settings()})
    run_for(relay)
    assert STOPPED in problems(relay)
    wordpress.create_post("Meanwhile")

    relay.configure(sites={"blog": wordpress.settings(url=proxy.url)})
    relay.command("recover")
    run_for(relay)

    assert titles(news) == ["Ours", "Meanwhile"]

"""Which articles are announced, on a real site."""

import pytest

from tests.helpers.announce import LONG_AGO, insert_articles, insert_news, route_to, titles
from tests.stand.proxy import ALWAYS
from worker.actions import deliveries
from worker.actions.deliveries import Resolution


def test_polls_find_every_kind_of_new_article_in_a_few_small_requests(
    announcer, wordpress, proxy, channel
):
    drafted = wordpress.create_post("Long drafted", status="draft", date_gmt=LONG_AGO)
    scheduled = wordpress.create_post("Scheduled", status="future", date_gmt="2099-01-01T00:00:00")
    wordpress.php(
        "$wpdb->update($wpdb->posts, $modified, $which);",
        modified=dict.fromkeys(["post_modified", "post_modified_gmt"], "2019-01-01 00:00:00"),
        which={"ID": scheduled.id},
    )
    insert_articles(wordpress, 250, date="2024-01-01", step=0)
    announcer.start(route_to(channel))
    proxy.clear_log()
    announcer.discover()
    assert [int(request.query["per_page"]) for request in proxy.log] == [10, 10, 10, 100]
    assert not any("Authorization" in request.headers for request in proxy.log)

    wordpress.update_post(drafted.id, status="publish")
    wordpress.publish_scheduled(scheduled.id)
    wordpress.create_post("Back-dated", date_gmt="2019-06-01T00:00:00")
    announcer.settle()

    assert titles(channel) == ["Back-dated", "Long drafted", "Scheduled"]
    assert announcer.status()["announcements"] == {"archive": 250, "sent": 3}


@pytest.mark.quick
def test_hidden_articles_are_never_sent_and_saving_again_sends_nothing(
    announcer, wordpress, proxy, channel
):
    announcer.start(route_to(channel), sites={"blog": wordpress.settings(url=proxy.url)})
    for fields in ({"status": "draft"}, {"status": "private"}, {"status": "pending"}):
        wordpress.create_post("Secret", **fields)
    locked = wordpress.create_post("Locked", excerpt="Secret", password="x")
    post, regretted = wordpress.create_post("Open"), wordpress.create_post("Regretted")
    announcer.discover()
    wordpress.update_post(regretted.id, password="x")
    announcer.settle()
    assert (titles(channel), announcer.states()) == (["Open"], ["sent", "skipped"])

    wordpress.update_post(post.id, status="draft")
    announcer.settle()
    wordpress.update_post(post.id, status="publish", slug="another")
    for opened in (locked, regretted):
        wordpress.update_post(opened.id, password="")
    announcer.settle()

    assert titles(channel) == ["Open", "Locked", "Regretted"]


def test_a_login_is_used_only_where_visitors_are_turned_away(announcer, wordpress, proxy, channel):
    wordpress.add_plugin("""
        add_filter('the_content', fn($text) => is_user_logged_in() ? $text : 'Join to read.');
    """)
    announcer.start(route_to(channel), sites={"blog": wordpress.settings(url=proxy.url)})
    wordpress.create_post("For members", "Secret")
    announcer.settle()
    assert "Secret" not in channel.received[0].text

    refusal = {"code": "rest_cannot_access", "message": "Log in.", "data": {"status": 401}}
    proxy.on(where=lambda e: "Authorization" not in e.headers, times=ALWAYS).answer(401, refusal)
    wordpress.create_post("Locked", password="x")
    wordpress.create_post("Closed site")
    announcer.settle()
    assert titles(channel) == ["For members", "Closed site"]


@pytest.mark.quick
def test_a_first_scan_that_is_cut_short_or_shifted_announces_nothing_old(
    announcer, wordpress, proxy, channel
):
    old = insert_articles(wordpress, 230)
    outage = proxy.on(where=lambda e: e.query.get("offset") == "198", times=ALWAYS).answer(503)
    announcer.start(route_to(channel))
    assert announcer.attempt() == []
    outage_line, waiting = announcer.status()["problems"]
    assert "503" in outage_line and "yet to list" in waiting

    outage.remove()
    proxy.on(where=lambda e: e.query.get("offset") == "198").before(
        lambda _: [wordpress.delete_post(post_id) for post_id in old[:3]]
    )
    announcer.start(route_to(channel))

    assert {item["post_id"] for item in announcer.items("archive")} == set(old)
    assert announcer.status()["problems"] == []


def test_a_post_type_that_is_added_later_gets_its_own_archive(announcer, wordpress, channel):
    wordpress.add_plugin("""
        add_action('init', fn() => register_post_type('book', [
            'public' => true, 'show_in_rest' => true, 'rest_base' => 'books',
            'supports' => ['title', 'excerpt'],
        ]));
    """)
    announcer.start(route_to(channel))
    wordpress.create_post("Old book", type="book")
    announcer.start(route_to(channel, post_types=["post", "books"]))
    assert "no post type 'books'" in announcer.status()["problems"][0]

    announcer.start(route_to(channel, post_types=["post", "book"]))
    wordpress.create_post("New book", type="book")
    wordpress.create_post("Locked book", type="book", password="x")
    wordpress.create_post("A page", type="page")
    announcer.settle()

    assert (titles(channel), announcer.states()) == (["New book"], ["archive", "sent"])


@pytest.mark.quick
def test_an_article_that_reappears_while_it_is_being_skipped_is_sent(
    announcer, wordpress, proxy, channel
):
    def republish(_):
        wordpress.update_post(post_id, status="publish")
        announcer.discover()

    announcer.start(route_to(channel))
    [post_id] = insert_articles(wordpress, 1, title="Back")
    announcer.discover()
    wordpress.update_post(post_id, status="draft")
    proxy.on(where=lambda e: e.query.get("include") == str(post_id)).after(republish)

    announcer.attempt()
    announcer.attempt()

    assert titles(channel) == ["Back 1"]


@pytest.mark.quick
def test_routes_filter_by_category_and_tag(announcer, wordpress, telegram, channel):
    news, ads = wordpress.create_category("Новости & co"), wordpress.create_tag("Paid ads")
    local = wordpress.create_category("Local", parent=news.id)
    other = telegram.add_chat()
    picky = route_to(channel, include_categories=["НОВОСТИ & CO"], exclude_tags=["paid-ads"])
    tagged = route_to(other, include_tags=[ads.id], template="{{ categories[0] }} {{ hashtags }}")
    announcer.start(picky, tagged)
    wordpress.create_post("Local news", categories=[local.id])
    wordpress.create_post("An ad", categories=[news.id], tags=[ads.id])
    forgotten = wordpress.create_post("Forgotten")
    announcer.settle()
    assert (titles(channel), titles(other)) == (["Local news"], ["Новости & co #Paid_ads"])

    announcer.start(route_to(channel, include_categories=[news.id]))
    wordpress.update_post(forgotten.id, categories=[news.id])
    announcer.settle()

    assert titles(channel) == ["Local news", "Forgotten"]


@pytest.mark.quick
def test_a_delay_leaves_time_for_last_fixes(announcer, wordpress, channel):
    announcer.start(route_to(channel, delay_seconds=3600))
    post = wordpress.create_post("Tpyo")
    announcer.discover()
    assert (announcer.attempt(), announcer.status()["pending"]) == ([], 1)

    wordpress.update_post(post.id, title="Typo")
    deliveries.retry(announcer.relay, announcer.ids())
    announcer.attempt()

    assert titles(channel) == ["Typo"]


@pytest.mark.quick
def test_a_flood_is_held_until_a_person_decides(announcer, wordpress, channel, database_url):
    announcer.start(route_to(channel))
    insert_news(wordpress, 20, title="Imported")
    announcer.discover()
    announcer.attempt()
    insert_news(wordpress, 1, title="One more")
    announcer.settle()
    assert announcer.status()["announcements"] == {"sent": 1, "held": 20}

    held = announcer.ids("held")
    deliveries.resolve(announcer.relay, held[:2], Resolution.RESEND)
    deliveries.resolve(announcer.relay, held[2:], Resolution.DROP)
    wordpress.create_post("Real news")
    announcer.settle()

    assert titles(channel) == ["Imported 1", "Imported 2", "Imported 3", "Real news"]


def test_pages_that_a_plugin_shortens_hide_no_article(announcer, wordpress, channel):
    wordpress.add_plugin("""
        add_filter('the_posts', fn($posts) => array_values(
            array_filter($posts, fn($post) => !preg_match('/ (5|100)$/', $post->post_title))
        ));
    """)
    insert_articles(wordpress, 110)
    announcer.start(route_to(channel))
    assert announcer.status()["announcements"] == {"archive": 108}

    insert_news(wordpress, 12)
    announcer.discover()
    assert announcer.status()["announcements"] == {"archive": 108, "pending": 11}


@pytest.mark.quick
def test_a_site_that_repeats_its_first_page_is_not_read_for_ever(announcer, proxy, channel):
    post = {"status": "publish", "date_gmt": LONG_AGO, "link": "https://example.org/"}
    page = [post | {"id": n} for n in range(1, 101)]
    proxy.on("GET", "/wp/v2/posts", times=20).answer(200, page, {"X-WP-Total": "5000"})
    announcer.start(route_to(channel))

    assert len(proxy.log) == 2
    assert "the next page" in announcer.status()["problems"][0]


@pytest.mark.quick
def test_an_article_that_is_hidden_while_its_cover_loads_is_not_sent(
    announcer, wordpress, proxy, channel
):
    announcer.start(route_to(channel))
    post = wordpress.create_post("Regretted", featured_media=wordpress.upload().id)
    proxy.on("GET", "/wp/v2/media/.*").after(lambda _: wordpress.update_post(post.id, password="x"))
    announcer.settle()

    assert (titles(channel), announcer.states()) == ([], ["skipped"])

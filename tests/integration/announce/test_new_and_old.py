"""Every new article is found, and no old one is taken for new."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from shared.store.schema import migrate
from tests.helpers.announce import LONG_AGO, hide_paid_articles, insert_articles, route_to, titles
from tests.stand.proxy import ALWAYS

DAY = 24 * 3600


def hours_ago(hours):
    return f"{datetime.now(UTC) - timedelta(hours=hours):%Y-%m-%dT%H:%M:%S}"


def change(wordpress, ids, **columns):
    """With no save, as WP-Cron does it."""
    wordpress.php(
        """
        foreach ($columns as $name => $value) {
            $wpdb->query("UPDATE $wpdb->posts SET $name = '$value' WHERE ID IN ($ids)");
        }
        """,
        ids=",".join(map(str, ids)),
        columns=columns,
    )


def categorize(wordpress, ids):
    wordpress.php("foreach ($ids as $id) wp_set_post_categories($id, [1]);", ids=ids)


def found(announcer):
    announcer.discover()
    return {item["post_id"] for item in announcer.items("pending")}


def strip_totals(proxy):
    def strip(reply):
        reply.headers = [pair for pair in reply.headers if not pair[0].lower().startswith("x-wp")]

    proxy.on("GET", times=ALWAYS).rewrite_reply(strip)


@pytest.mark.parametrize("strips_totals", [False, True])
@pytest.mark.slow
def test_the_next_poll_finds_an_article_wherever_it_lies(
    announcer, wordpress, proxy, channel, strips_totals
):
    if strips_totals:
        strip_totals(proxy)
    hide_paid_articles(wordpress)
    drafted, late, behind_paid = insert_articles(wordpress, 3, date=hours_ago(9), status="future")
    at_once = insert_articles(wordpress, 300, date=hours_ago(8), step=0, status="future")
    insert_articles(wordpress, 450, step=DAY)
    insert_articles(wordpress, 12, date=hours_ago(2))
    announcer.start(route_to(channel, flood_limit=1000))

    expected = set()
    for portion in (at_once[100:130], at_once[:100], at_once[130:], [late]):
        change(wordpress, portion, post_status="publish")
        expected.update(portion)
        assert found(announcer) == expected

    insert_articles(wordpress, 110, title="Paid", date=hours_ago(1), step=1)
    change(wordpress, [behind_paid], post_status="publish")
    assert found(announcer) == expected | {behind_paid}

    wordpress.php("update_option('gmt_offset', -11);")
    wordpress.update_post(drafted, status="publish", date_gmt=hours_ago(0))
    assert found(announcer) == expected | {behind_paid, drafted}


@pytest.mark.slow
def test_an_idle_poll_costs_the_same_on_any_site_and_finds_what_no_count_shows(
    announcer, wordpress, proxy, channel
):
    def requests_of_a_poll():
        proxy.clear_log()
        announcer.discover()
        return [int(request.query["per_page"]) for request in proxy.log]

    [late] = insert_articles(wordpress, 1, date=hours_ago(9), status="future")
    insert_articles(wordpress, 12, date=hours_ago(2))
    announcer.start(route_to(channel))
    assert requests_of_a_poll() == [10, 10, 10, 100]

    old = insert_articles(wordpress, 1500, step=DAY)
    announcer.start(route_to(channel, chat=channel.id - 1))
    assert requests_of_a_poll() == [10, 10, 10, 100]

    change(wordpress, old[700:701], post_status="draft")
    assert requests_of_a_poll().count(100) <= 6

    change(wordpress, [late], post_status="publish")
    change(wordpress, old[:1], post_status="draft")
    assert all(requests_of_a_poll() == [10, 10, 10, 100] for _ in range(16))
    assert found(announcer) == {late}


@pytest.mark.parametrize("totals", ["whole", "lowered", "stripped", "none"])
def test_pages_that_a_plugin_empties_are_no_end(announcer, wordpress, proxy, channel, totals):
    hide_paid_articles(wordpress, lowers_total=totals == "lowered")
    if totals == "stripped":
        strip_totals(proxy)
    if totals == "none":
        wordpress.add_plugin("""
            add_filter('rest_post_dispatch', function ($response) {
                $response->set_headers([]);
                return $response;
            });
        """)
    free = []
    for paid in (105, 205):
        insert_articles(wordpress, paid, title="Paid")
        free += insert_articles(wordpress, 6)
    insert_articles(wordpress, 12, title="Paid", date="2021-01-01")
    announcer.start(route_to(channel))
    client = announcer.relay.site_reader("blog").visitor

    assert [post["id"] for post in client.find("/wp/v2/posts", ["id"], orderby="id")] == free[::-1]
    assert list(client.find("/wp/v2/posts", ["id"], slug="nothing")) == []
    assert [item["post_id"] for item in announcer.items("archive")] == free
    assert found(announcer) == set()


@pytest.mark.parametrize(("in_sql", "user"), [(False, None), (True, None), (True, "editor")])
def test_an_old_article_that_comes_out_of_hiding_is_no_news(
    announcer, wordpress, proxy, channel, in_sql, user
):
    hide_paid_articles(wordpress, in_sql=in_sql)
    [drafted] = insert_articles(wordpress, 1, title="Long drafted", status="draft")
    quietly, by_a_save = insert_articles(wordpress, 2, title="Paid")
    insert_articles(wordpress, 12, date="2021-01-01")
    [newest] = insert_articles(wordpress, 1, title="Paid", date="2022-01-01")
    announcer.start(route_to(channel), sites={"blog": wordpress.settings(user, url=proxy.url)})

    change(wordpress, [quietly], post_title="Free")
    announcer.settle()
    # Else nothing on the site tells these two from a long drafted and a back-dated article.
    if user or not in_sql:
        wordpress.update_post(by_a_save, title="Free")
        change(wordpress, [newest], post_title="Free")
        announcer.settle()
    assert titles(channel) == []

    wordpress.update_post(drafted, status="publish")
    wordpress.create_post("Back-dated", date_gmt=LONG_AGO)
    announcer.settle()
    assert titles(channel) == ["Back-dated", "Long drafted 1"]


@pytest.mark.parametrize("paid", [1, 2])
def test_the_oldest_article_is_no_news_where_a_plugin_lowers_the_total(
    announcer, wordpress, proxy, channel, paid
):
    hide_paid_articles(wordpress, lowers_total=True)
    oldest = insert_articles(wordpress, paid, title="Paid")
    insert_articles(wordpress, 12, date="2021-01-01")
    announcer.start(route_to(channel), sites={"blog": wordpress.settings(None, url=proxy.url)})

    for post_id in oldest:
        wordpress.update_post(post_id, title="Free")
        announcer.settle()
    assert announcer.states() == ["archive"] * (12 + paid)


@pytest.mark.parametrize(
    ("user", "in_categories", "state"),
    [("editor", False, "sent"), (None, True, "sent"), (None, False, "held")],
)
def test_an_old_draft_that_is_published_with_no_save_is_not_buried(
    announcer, wordpress, proxy, channel, user, in_categories, state
):
    [draft] = insert_articles(wordpress, 1, status="draft")
    old = insert_articles(wordpress, 2, date="2021-01-01")
    categorize(wordpress, old if in_categories else [])
    announcer.start(route_to(channel), sites={"blog": wordpress.settings(user, url=proxy.url)})

    wordpress.php("wp_publish_post($id);", id=draft)
    announcer.settle()
    assert announcer.states() == ["archive", "archive", state]


def test_an_old_date_is_held_where_only_the_categories_count_hidden_articles(
    announcer, wordpress, proxy, channel
):
    hide_paid_articles(wordpress, in_sql=True)
    by_a_save, free, newest = (
        insert_articles(wordpress, 1, title=title)[0] for title in ("Paid", "Old", "Paid")
    )
    categorize(wordpress, [by_a_save, free, newest])
    announcer.start(route_to(channel), sites={"blog": wordpress.settings(None, url=proxy.url)})

    wordpress.update_post(by_a_save, title="Free")
    change(wordpress, [newest], post_title="Free")
    wordpress.create_post("New")
    announcer.settle()

    assert titles(channel) == ["New"]
    assert ["may be an old" in item["reason"] for item in announcer.items("held")] == [True, True]
    assert "2 announcements held" in announcer.status()["problems"][0]


@pytest.mark.parametrize("polls_were_blind", [False, True])
def test_an_upgrade_archives_what_the_first_scan_missed_and_announces_what_the_polls_missed(
    announcer, wordpress, channel, database_url, polls_were_blind
):
    [late] = insert_articles(wordpress, 1, title="Missed", date=hours_ago(24 * 6))
    stale = insert_articles(wordpress, 1, title="Long missed", date=hours_ago(24 * 10))
    known, *old = insert_articles(wordpress, 13)
    news = ["Missed 1"]
    if not polls_were_blind:
        change(
            wordpress,
            insert_articles(wordpress, 1, title="Back-dated"),
            post_modified_gmt=hours_ago(9),
        )
        news.insert(0, "Back-dated 1")
    route = route_to(channel)
    values = {
        "chat": str(channel.id),
        "route": f"announce:blog:telegram:{channel.id}",
        "post": known,
        "url": wordpress.post(known).link,
        "date": datetime.fromisoformat(f"{LONG_AGO}Z").timestamp() + 60,
        "at": time.time() - 30 * DAY,
        "cursors": json.dumps({"post:id": 0 if polls_were_blind else old[-1]}),
    }
    with closing(announcer.new_relay(route).database) as database:
        migrate(database, "0004")
        with database.writing() as session:
            for statement in (
                """INSERT INTO feeds (route, listed_types, flood_settled_at, retry_at, failures)
                VALUES (:route, '["post"]', 0, 0, 0)""",
                """INSERT INTO watches (site, polled_at, retry_at, failures, cursors)
                VALUES ('blog', :at, 0, 0, :cursors)""",
                """INSERT INTO announcements (site, post_id, messenger, chat, route, post_type,
                created_at, updated_at, state, title, url, published_at, is_archive, failures,
                rate_limits, has_cover, is_outdated, is_stranded)
                VALUES ('blog', :post, 'telegram', :chat, :route, 'post',
                :at, :at, 'archive', 'Old 1', :url, :date, true, 0, 0, false, false, false)""",
            ):
                session.execute(text(statement), values)
            session.commit()

    announcer.start(route)
    announcer.settle()

    assert titles(channel) == news
    assert [item["post_id"] for item in announcer.items("archive")] == [known, *old]
    assert [item["post_id"] for item in announcer.items("held")] == stale
    assert late in {item["post_id"] for item in announcer.items("sent")}

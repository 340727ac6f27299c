"""Articles are found on sites whose plugins change the API's lists and links."""

import pytest

from shared.core.checks import CheckFailedError
from tests.helpers.announce import insert_articles, insert_news, route_to, titles
from tests.stand.proxy import ALWAYS
from worker.announce.archive import plan_archive
from worker.announce.manual import find_request
from worker.setup.site_rights import check_category_filters

# An article whose title starts with "DE" is German, and so is such a term.
PAGE_LANGUAGE = """
    add_filter('language_attributes', fn($attributes) => is_singular()
        && str_starts_with(get_post()->post_title, 'DE') ? 'lang="de-DE"' : $attributes);
"""
WPML = """
    add_filter('rest_endpoints', function ($endpoints) {
        foreach ($endpoints as &$endpoint) foreach ($endpoint as $key => &$handler) {
            if (!is_numeric($key)) continue;
            $handler['args']['wpml_language'] = ['type' => 'string', 'enum' => ['en', 'de']];
        }
        return $endpoints;
    });
    function in_language($column) {
        $not = ($_GET['wpml_language'] ?? 'en') === 'de' ? '' : 'NOT';
        return " AND $column $not LIKE 'DE%'";
    }
    add_filter('posts_where', fn($where, $query) =>
        $query->is_singular ? $where : $where . in_language('post_title'), 10, 2);
    add_filter('terms_clauses', function ($clauses, $taxonomies, $args) {
        if (!$args['object_ids'] && $_GET) $clauses['where'] .= in_language('t.name');
        return $clauses;
    }, 10, 3);
"""
# Members trims the API's lists alone. The other two hide an article from feeds or from everyone.
MEMBERS = """
    add_filter('posts_where', function ($where, $query) {
        if (!$query->is_singular) $where .= " AND post_title NOT LIKE 'Unlisted%'";
        if (is_user_logged_in()) return $where;
        if (defined('REST_REQUEST')) $where .= " AND post_title NOT LIKE 'Paid%'";
        return $query->is_feed ? $where : "$where AND post_title NOT LIKE 'Secret%'";
    }, 10, 2);
    foreach (['the_content', 'get_the_excerpt', 'the_excerpt'] as $hook) {
        add_filter($hook, fn($text) =>
            !is_user_logged_in() && str_starts_with(get_post()->post_title, 'Paid')
            ? '<div class="members-access-error">Log in.</div>' : $text, 95);
    }
"""


def request_for(announcer, post):
    return find_request(announcer.relay, announcer.relay.settings.announce[0], post.id)


def archive_of(announcer, number=0):
    route = announcer.relay.settings.announce[number]
    return [request.article.title for request in plan_archive(announcer.relay, route, since=None)]


def test_every_language_of_wpml_is_announced(announcer, wordpress, channel):
    adverts = wordpress.create_category("DE Werbung")
    old = wordpress.create_post("DE old")
    wordpress.add_plugin(WPML)
    announcer.start(route_to(channel, retract=True, exclude_categories=["de werbung"]))
    wordpress.create_post("English")
    german = wordpress.create_post("DE new")
    wordpress.create_post("DE advert", categories=[adverts.id])
    announcer.settle()
    announcer.settle()

    assert (titles(channel), len(channel.visible)) == (["English", "DE new"], 2)
    assert archive_of(announcer) == ["DE old"]
    command = announcer.new_relay(route_to(channel))
    assert find_request(command, command.settings.announce[0], old.id).reason_to_skip is None
    command.database.close()

    wordpress.update_post(german.id, status="draft")
    announcer.settle()
    assert len(channel.visible) == 1


def test_a_route_chooses_its_languages_where_only_the_page_tells_them(
    announcer, wordpress, telegram, channel
):
    wordpress.add_plugin(PAGE_LANGUAGE)
    wordpress.create_post("DE old")
    german = telegram.add_chat()
    announcer.start(route_to(channel, languages=["en_US"]), route_to(german, languages=["de"]))
    wordpress.create_post("English")
    post = wordpress.create_post("DE new")
    announcer.settle()

    assert (titles(channel), titles(german)) == (["English"], ["DE new"])
    assert "de-de" in request_for(announcer, post).reason_to_skip
    assert (archive_of(announcer, 0), archive_of(announcer, 1)) == ([], ["DE old"])


@pytest.mark.quick
def test_an_article_waits_for_the_page_that_tells_its_language(
    announcer, wordpress, proxy, channel
):
    wordpress.set_home(proxy.url)
    announcer.start(route_to(channel, languages=["de"]))
    down = proxy.on("GET", "/", lambda e: "p" in e.query, times=ALWAYS).answer(503)
    wordpress.create_post("Neu", excerpt="Ein Hinweis.")
    announcer.discover()
    announcer.attempt_until(lambda: len(down.hits) >= 5)
    assert announcer.states() == ["pending"]

    down.remove()
    page = '<html lang="de-AT"><h1>Neu</h1>'
    proxy.on("GET", "/", lambda e: "p" in e.query, times=ALWAYS).answer(200, page)
    announcer.settle()
    assert titles(channel) == ["Neu"]


@pytest.mark.parametrize("user", [None, "editor"])
def test_a_paid_article_that_no_list_has_is_announced_if_its_page_is_public(
    announcer, wordpress, proxy, channel, user, monkeypatch
):
    monkeypatch.setattr("worker.announce.unlisted._SECONDS_BETWEEN_LOOKS", 0)
    # With a login the feed is not needed.
    wordpress.add_plugin(MEMBERS + ("remove_all_actions('do_feed_rss2');" if user else ""))
    wordpress.set_permalinks()
    wordpress.create_post("Paid and old")
    site = wordpress.settings(user, url=proxy.url)
    announcer.start(route_to(channel, retract=True), sites={"blog": site})
    paid = wordpress.create_post("Paid and new", "The treasure lies under the oak.")
    secret = wordpress.create_post("Secret")
    wordpress.create_post("Unlisted")
    wordpress.create_post("Paid and locked", password="x")
    for _ in range(2):
        announcer.settle()

    assert [sent.text for sent in channel.visible] == [f"Paid and new\n\n{paid.link}"]
    assert request_for(announcer, paid).reason_to_skip is None
    assert request_for(announcer, secret) is None
    assert archive_of(announcer) == ["Paid and old"]

    wordpress.update_post(paid.id, status="draft")
    announcer.settle()
    assert channel.visible == []


@pytest.mark.parametrize("is_pretty", [False, True])
def test_an_article_whose_page_leads_elsewhere_has_no_public_page(
    announcer, wordpress, channel, is_pretty
):
    """Though that other page has the title's words, and does not say which page it is."""
    wordpress.add_plugin(f"""{MEMBERS}
        add_action('template_redirect', function () {{
            if (!is_single() || get_post()->post_title !== 'Paid plans') return;
            wp_redirect(get_permalink(get_page_by_path('join')));
            exit;
        }});
    """)
    if is_pretty:
        wordpress.set_permalinks()
    wordpress.create_post("Join", "See our paid plans.", type="page")
    announcer.start(route_to(channel))

    assert request_for(announcer, wordpress.create_post("Paid plans", excerpt="Inside.")) is None
    assert request_for(announcer, wordpress.create_post("Paid news"))


@pytest.mark.parametrize("order", ["menu_order ASC, post_title DESC", "RAND()"])
def test_an_article_is_found_wherever_a_plugin_sorts_it(announcer, wordpress, channel, order):
    """Ties in `menu_order` fall as they like, and at random is the worst that they can do."""
    wordpress.add_plugin(f"add_filter('posts_orderby', fn() => '{order}');")
    insert_articles(wordpress, 250)
    announcer.start(route_to(channel))
    assert announcer.status()["announcements"] == {"archive": 250}

    insert_news(wordpress, 1, title="A last one")
    announcer.settle()
    assert titles(channel) == ["A last one 1"]


def test_a_relative_permalink_is_made_whole(announcer, wordpress, channel, max_channel):
    wordpress.set_permalinks()
    wordpress.add_plugin("add_filter('post_link', 'wp_make_link_relative');")
    announcer.start(route_to(channel), route_to(max_channel))
    wordpress.create_post("An article", "Its text.")
    announcer.settle()

    link = f"{wordpress.url}/an-article/"
    assert channel.received[0].text == f"An article\n\nIts text.\n\n{link}"
    assert [[button["url"] for button in row] for row in max_channel.received[0].buttons] == [
        [link]
    ]


def test_filters_cover_a_types_own_taxonomies(announcer, wordpress, channel):
    wordpress.add_plugin("""
        add_action('init', function () {
            register_post_type('news', ['public' => true, 'show_in_rest' => true]);
            register_taxonomy('rubric', 'news',
                ['show_in_rest' => true, 'hierarchical' => true, 'rest_base' => 'rubrics']);
            register_taxonomy('topic', 'news', ['show_in_rest' => true]);
        });
    """)
    local, town, promo = wordpress.php("""
        $add = fn($name, $in, $under = 0) =>
            wp_insert_term($name, $in, ['parent' => $under])['term_id'];
        return [$add('Local', 'rubric', $add('Adverts', 'rubric')), $add('Town', 'rubric'),
            $add('Promo', 'topic')];
    """)
    filters = {"exclude_categories": ["Adverts"], "exclude_tags": ["promo"]}
    announcer.start(route_to(channel, post_types=["news"], **filters))
    wordpress.create_post("An advert", type="news", rubrics=[local])
    wordpress.create_post("A promotion", type="news", rubrics=[town], topic=[promo])
    wordpress.create_post("News", type="news", rubrics=[town])
    announcer.settle()

    assert (titles(channel), announcer.states()) == (["News"], ["skipped", "skipped", "sent"])
    client, [route] = announcer.relay.site_reader("blog").visitor, announcer.relay.settings.announce
    assert check_category_filters(client, route)
    with pytest.raises(CheckFailedError, match="ads"):
        check_category_filters(client, route.model_copy(update={"exclude_categories": ("ads",)}))

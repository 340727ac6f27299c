"""Descriptions and covers on sites with SEO plugins, hidden files and mirrored posts."""

import pytest

from tests.helpers.announce import route_to
from tests.integration.announce.test_paywalls import FREE, GATES, PAID, descriptions
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

SOCIAL = "Five reasons to get up early & bake"

# In the order of Yoast's and Rank Math's fallbacks. Rank Math reads the stored text, paid or not.
SEO = """
    add_action('wp_head', function () {
        $post = is_singular() ? get_post() : null;
        $own = fn($key) => $post ? get_post_meta($post->ID, $key, true) : '';
        preg_match('/src="(.*?)"/', $post->post_content ?? '', $first);
        $text = $own('description') ?: ($post->post_excerpt ?? '')
            ?: preg_replace('/\\[.*?]/', '', wp_strip_all_tags($post->post_content ?? ''))
            ?: 'The best bakery in town.';
        $picture = $own('picture') ?: ($post ? get_the_post_thumbnail_url($post, 'medium') : '')
            ?: ($first[1] ?? '') ?: get_option('logo');
        printf('<meta property="og:description" content="%s">', esc_attr($text));
        printf('<meta property="og:image" content="%s">', esc_attr($picture));
    });
"""
# One hides a text whose words its title repeats, and the other leaves no notice.
MORE_GATES = """
    add_filter('the_content', fn($text) => is_gated('Treasure')
        ? '<div class="paywall">Pay up.</div>' : $text, 95);
    add_shortcode('paid', fn($_, $text) => is_user_logged_in() ? $text : '');
"""


def photos(channel):
    return {sent.text.partition("\n")[0]: sent.photo for sent in channel.received}


@pytest.mark.parametrize("user", [None, "editor"])
@pytest.mark.slow
def test_what_the_editor_chose_for_sharing_comes_first_and_no_plugins_guess(
    announcer, wordpress, proxy, channel, user
):
    wordpress.set_home(proxy.url)
    wordpress.add_plugin(GATES + MORE_GATES + SEO)
    site = wordpress.settings(user, url=proxy.url)
    announcer.start(
        route_to(channel, template="{{ title }}\n\n{{ description }}\n\n."), sites={"blog": site}
    )
    logo, chosen, featured, inner = (wordpress.upload(name=f"{n}.jpg") for n in "abcd")
    picture, with_cover = f'<img src="{inner.url}">', {"featured_media": featured.id}
    written = [
        wordpress.create_post("Chosen", FREE, excerpt="A hint.", **with_cover).id,
        wordpress.create_post("Page, chosen", PAID, **with_cover).id,
    ]
    wordpress.php(
        """
        update_option('logo', $logo);
        foreach ($ids as $id) {
            update_post_meta($id, 'description', $text);
            update_post_meta($id, 'picture', $picture);
        }
        """,
        ids=written,
        text=SOCIAL,
        picture=chosen.url,
        logo=logo.url,
    )
    wordpress.create_post("Guessed", "Tickets cost <del>900</del> 500.", **with_cover)
    wordpress.create_post("Defaults", "<hr>")
    wordpress.create_post("Spoiler", f"{FREE}<details>{picture}</details>")
    wordpress.create_post("Notice", picture + PAID)
    wordpress.create_post("Page", picture + PAID)
    wordpress.create_post("Treasure", PAID)
    wordpress.create_post("Silent", f"{FREE} [paid]{PAID}[/paid]")
    wordpress.create_post("Cost", "Tickets cost <del>900</del> 500.")

    announcer.settle()

    texts = descriptions(channel)
    assert {title: (texts[title], photo) for title, photo in photos(channel).items()} == {
        "Chosen": (SOCIAL, chosen.data),
        # Only a login shows that these words are not from the paid text.
        "Page, chosen": (SOCIAL if user else "", chosen.data),
        "Guessed": ("Tickets cost 500.", featured.data),
        "Defaults": ("", None),
        "Spoiler": (FREE, None),
        "Notice": ("", None),
        "Page": ("", None),
        "Treasure": ("", None),
        "Silent": ("" if user else FREE, None),
        "Cost": ("Tickets cost 500.", None),
    }


def test_a_cover_that_the_api_hides_is_the_one_that_visitors_see(
    announcer, wordpress, proxy, channel
):
    wordpress.set_home(proxy.url)
    announcer.start(route_to(channel))
    cover = wordpress.upload(post=wordpress.create_post(status="draft").id)
    wordpress.create_post("By oEmbed", featured_media=cover.id)
    announcer.settle()
    assert [e.status for e in proxy.requests("GET", "/wp/v2/media/.*")] == [401]

    wordpress.add_plugin("""
        remove_action('rest_api_init', 'wp_oembed_register_route');
        add_filter('the_content', fn($text) => str_contains(get_the_title(), 'By its page')
            && is_singular() && !wp_is_block_theme() ? get_the_post_thumbnail() . $text : $text);
    """)
    wordpress.create_post("By its page", featured_media=cover.id)
    announcer.settle()

    assert photos(channel) == {"By oEmbed": cover.data, "By its page": cover.data}


def test_a_warning_names_the_host_that_failed(announcer, wordpress, proxy, max_proxy, channel):
    announcer.start(route_to(channel))
    cover = wordpress.upload()
    elsewhere = max_proxy.url.replace("127.0.0.1", "localhost")
    max_proxy.on(times=ALWAYS).drop_request()
    answer = {"id": cover.id, "source_url": f"{elsewhere}/cover.jpg"}
    proxy.on("GET", "/wp/v2/media/.*", times=ALWAYS).answer(200, answer)
    wordpress.create_post(featured_media=cover.id)
    announcer.settle()

    [warning] = announcer.items("sent")[0]["warnings"]
    assert "no answer from localhost" in warning


@pytest.mark.quick
def test_a_cover_is_not_blamed_for_a_message_that_is_refused_without_it_too(
    announcer, wordpress, max_channel, max_proxy
):
    announcer.start(route_to(max_channel))
    refusal = {"code": "proto.payload", "message": "The button's url is invalid"}
    max_proxy.on("POST", "/messages", times=ALWAYS).answer(400, refusal)
    wordpress.create_post(featured_media=wordpress.upload().id)
    announcer.settle()

    [item] = announcer.items("failed")
    assert "button" in item["reason"]
    assert item["warnings"] == []


@pytest.mark.quick
def test_a_written_excerpt_is_edited_in_though_its_page_stays_down(
    announcer, wordpress, proxy, channel
):
    wordpress.set_home(proxy.url)
    announcer.start(route_to(channel, sync_edits=True))
    proxy.on("GET", "/", lambda e: "p" in e.query, times=ALWAYS).answer(503)
    post = wordpress.create_post("Down", FREE, excerpt="A hint.")
    announcer.settle()
    wordpress.update_post(post.id, excerpt="Another hint.")
    announcer.settle()

    assert descriptions(channel) == {"Down": "Another hint."}


@pytest.mark.quick
def test_a_mirrored_posts_excerpt_gives_way_to_the_routes_length(
    relay, wordpress, telegram, channel
):
    short, long = telegram.add_chat(), telegram.add_chat()
    routes = [
        route_to(chat, description_length=length, sync_edits=True)
        for chat, length in ((short, 60), (long, 1000))
    ]
    relay.configure(announce=routes)
    process = relay.start()
    process.wait_for_log("announce.archive_listed")
    sentences = [f"This is sentence number {n} of the post." for n in range(12)]
    channel.post(f"Title\n\n{' '.join(sentences)}\n\n<tg-spoiler>He dies.</tg-spoiler>")
    short.wait_for_messages(1), long.wait_for_messages(1)

    assert descriptions(short) == {"Title": sentences[0]}
    assert descriptions(long) == {"Title": " ".join(sentences)}

    by_hand = "An editor wrote this excerpt, and it is longer than sixty characters."
    wordpress.update_post(wordpress.posts()[0].id, excerpt=by_hand)
    wait_until(lambda: descriptions(short) == descriptions(long) == {"Title": by_hand})

"""An announcement holds only what a visitor sees on the article's page."""

import pytest

from tests.helpers.announce import route_to
from tests.stand.proxy import ALWAYS
from worker.announce.manual import find_request, preview

FREE, PAID, WRITTEN = "Anyone may read these words.", "The treasure lies under the oak.", "A hint."
PICTURE = '<!-- wp:image --><figure><img src="/a.png" alt=""/></figure><!-- /wp:image -->'

# An article's title says how it is gated.
GATES = """
    function is_gated($how) {
        return !is_user_logged_in() && str_starts_with(get_post()->post_title ?? '', $how);
    }
    // As Members does it.
    foreach (['the_content', 'get_the_excerpt', 'the_excerpt'] as $hook) {
        add_filter($hook, fn($text) => is_gated('Notice')
            ? '<div class="members-access-error">Войдите, чтобы читать.</div>' : $text, 95);
    }
    add_filter('the_content', fn($text) => is_singular() && is_gated('Page')
        ? '<p>Pay up.</p><script type="application/ld+json">' . json_encode($text) . '</script>'
        : $text, 95);
    add_filter('the_content', fn($text) => match (true) {
        is_gated('Swpm') => '<div class="swpm-post-not-logged-in-msg">You need to log in.</div>',
        is_gated('Teaser') => '<p>It begins.</p><div class="paywall">Pay up.</div>',
        default => $text,
    }, 95);
    add_filter('excerpt_length', fn($words) => is_gated('Block in a theme') ? 30 : $words);
    add_filter('excerpt_more', fn($mark) => is_gated('Block in a theme')
        ? ' <a class="more-link" href="' . get_permalink() . '">Read more</a>' : $mark);
    add_filter('render_block_core/group', fn($html) => is_gated('Block') ? '' : $html);
    add_action('template_redirect', function () {
        if (is_gated('Login')) auth_redirect();
        if (is_gated('Shop')) { wp_redirect(home_url('/wp-content/none.php')); exit; }
        if (is_gated('Refusal')) wp_die('No.', 403);
        if (is_gated('Loop')) { wp_redirect($_SERVER['REQUEST_URI']); exit; }
        if (is_gated('Down')) wp_die('Later.', 503);
        if (is_gated('Missing')) wp_die('Where?', 404);
    });
    add_filter('the_content', fn($text) => is_singular() && is_gated('Dressed')
        ? str_replace(['read ', 'Anyone'], ['read <ins>Buy!</ins>&nbsp;', 'ANY&shy;ONE'], $text)
        : $text, 95);
"""
CLOSED_API = """
    add_filter('rest_authentication_errors', fn($result) => is_user_logged_in()
        ? $result : new WP_Error('rest_not_logged_in', 'Log in.', ['status' => 401]), 200);
"""


def paragraph(text):
    return f"<!-- wp:paragraph --><p>{text}</p><!-- /wp:paragraph -->"


def group(text):
    return f"<!-- wp:group --><div>{paragraph(text)}</div><!-- /wp:group -->"


def descriptions(channel):
    """By title. The link comes last."""
    parts = (sent.text.split("\n\n") for sent in channel.received)
    return {title: " ".join(rest) for title, *rest, _ in parts}


def start(announcer, wordpress, proxy, route, access):
    wordpress.set_home(proxy.url)
    wordpress.add_plugin(GATES + (CLOSED_API if access == "closed API" else ""))
    site = wordpress.settings(None if access == "no login" else "editor", url=proxy.url)
    announcer.start(route, sites={"blog": site})


@pytest.mark.parametrize("access", ["no login", "login", "closed API"])
@pytest.mark.slow
def test_only_what_a_visitor_sees_goes_out(announcer, wordpress, proxy, channel, access):
    wordpress.set_permalinks()
    start(announcer, wordpress, proxy, route_to(channel, flood_limit=100), access)
    unchecked = "" if access == "closed API" else FREE
    cases = {
        **dict.fromkeys(
            ["Notice", "Page", "Login", "Shop", "Refusal", "Loop", "Swpm"], (PAID, "", "")
        ),
        "Block": (paragraph(FREE) + group(PAID), "", ""),
        "Block first": (group(PAID) + paragraph(f"{FREE} " * 20), "", ""),
        "Block alone": (group(PAID), "", ""),
        "Block and picture": (PICTURE + group(PAID), "", ""),
        "Block in a theme": (group(f"{PAID} " * 9) + paragraph(FREE), "", ""),
        "Teaser and excerpt": (PAID, WRITTEN, WRITTEN),
        "Anchor": (f'<h2 id="h-restrictions">Restrictions</h2>{FREE}', "", f"Restrictions\n{FREE}"),
        "Link": ('You can <a href="/login/">sign in</a> now.', "", "You can sign in now."),
        "Short": ("Hint.", WRITTEN, WRITTEN),
        "Notice and excerpt": (PAID, WRITTEN, "" if access == "no login" else WRITTEN),
        "Page and excerpt": (PAID, WRITTEN, WRITTEN),
        "Open with excerpt": (FREE, WRITTEN, WRITTEN),
        "Dressed": (FREE, "", FREE),
        "Two pages": (f"<hr>\n\n<!--nextpage-->\n\n{FREE}", "", FREE),
        "Down": (FREE, "", unchecked),
        "Missing": (FREE, "", unchecked),
    }
    posts = [wordpress.create_post(name, case[0], excerpt=case[1]) for name, case in cases.items()]

    announcer.settle()

    assert descriptions(channel) == {name: case[2] for name, case in cases.items()}
    assert "visitors are not shown" in announcer.items()[0]["warnings"][0]
    assert "redirects too often" in announcer.items()[5]["warnings"][0]
    relay = announcer.relay
    request = find_request(relay, relay.settings.announce[0], posts[1].id)
    assert preview(relay, request).document.excerpt == ""
    pages = proxy.requests(where=lambda e: not e.route.startswith("/wp/v2/"))
    assert pages
    assert not any(page.headers["Authorization"] or page.headers["Cookie"] for page in pages)


def test_an_edit_is_checked_past_a_page_cache_and_a_hiccup_opens_no_gate(
    announcer, wordpress, proxy, channel
):
    start(announcer, wordpress, proxy, route_to(channel, sync_edits=True), "no login")
    proxy.page_cache = True
    proxy.on("GET", "/").answer(502)
    wordpress.create_post("Page", PAID)
    post = wordpress.create_post("Open", "The first words.")
    announcer.settle()

    wordpress.update_post(post.id, content=FREE)
    announcer.settle()
    assert descriptions(channel) == {"Page": "", "Open": FREE}

    wordpress.update_post(post.id, title="Page now", content=PAID)
    announcer.settle()
    assert descriptions(channel) == {"Page": "", "Page now": ""}


@pytest.mark.parametrize("access", ["no login", "closed API"])
def test_a_description_neither_comes_nor_goes_while_its_page_is_down(
    announcer, wordpress, proxy, channel, access
):
    start(announcer, wordpress, proxy, route_to(channel, sync_edits=True), access)
    gated, public = wordpress.create_post("Page", PAID), wordpress.create_post("Open", FREE)
    announcer.settle()

    for status in (404, 503):
        proxy.clear_rules()
        proxy.on("GET", "/", times=ALWAYS).answer(status)
        wordpress.update_post(gated.id, title=f"Page {status}")
        wordpress.update_post(public.id, title=f"Open {status}")
        announcer.settle()
        assert descriptions(channel) == {f"Page {status}": "", f"Open {status}": FREE}

    wordpress.update_post(public.id, content="Other words are here.")
    announcer.discover()
    announcer.attempt_until(lambda: "503" in (announcer.items()[1]["reason"] or ""))
    assert descriptions(channel)["Open 503"] == FREE
    proxy.clear_rules()
    announcer.settle()
    assert descriptions(channel) == {"Page 503": "", "Open 503": "Other words are here."}

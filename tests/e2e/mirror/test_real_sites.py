"""Sites as people really run them, and what the operator is told when one fails."""

from base64 import b64encode

from tests.helpers.mirror import by_title, items, links, wait_for_problem

NOISY_PLUGIN = """
add_action('rest_api_init', function () {
    if (!defined('REST_REQUEST')) return;
    echo "<br />\\n<b>Notice</b>: Undefined index [] in {\\"plugin\\"} on line <b>3</b><br />\\n";
    flush();
    add_action('shutdown', fn () => print("\\nDeprecated: f([]) is old in a.php on line 9\\n"));
});
"""
BOOKS_PLUGIN = """
add_action('init', fn () => register_post_type('book', [
    'public' => true, 'show_in_rest' => true, 'rest_base' => 'shelf', 'rest_namespace' => 'lib/v1',
    'supports' => ['title', 'editor'],
]));
"""


def test_a_noisy_cached_site_in_a_subdirectory_works_for_an_author(
    make_relay, telegram, channel, second_wordpress, second_proxy
):
    site, proxy = second_wordpress, second_proxy
    site.set_permalinks()
    site.add_plugin(NOISY_PLUGIN)
    proxy.page_cache = True
    route = {"chat": channel.id, "site": "news", "sync_tags_from_hashtags": True}
    relay = make_relay(
        {
            "telegram": telegram.settings(),
            "sites": {"news": site.settings("author", url=f"{proxy.url}/")},
            "mirror": [route],
        },
        telegram=telegram,
    )
    update = channel.photo("Noisy\nOne #tag")
    channel.document("Refused", b"x", file={"file_name": "a.tgs"})
    relay.start()
    relay.settle()
    channel.edit(update, "Noisy\nTwo #tag")
    relay.settle()

    post = by_title(site, status="publish")["Noisy"]
    assert (post.tags, post.author) == (["tag"], site.accounts["author"].id)
    assert post.featured_media == site.media()[0].id
    assert items(relay)[0]["url"] == f"{site.url}/{post.slug}/"
    assert "Two" in site.page(post).text

    # A cached look-up would still show the post as public.
    site.trash_post(post.id)
    channel.edit(update, "Noisy\nThree #tag")
    assert relay.settle()["publications"] == {"mapped": 1, "removed": 1}
    assert proxy.cache_hits == 0
    assert all(exchange.reply.body.startswith(b"<br") for exchange in proxy.log)


def test_work_waits_for_a_failing_site_says_why_and_tells_no_secret(
    relay, telegram, channel, wordpress, proxy
):
    relay.configure(worker={"retry_base_seconds": 0.03, "request_timeout_seconds": 2})
    password = wordpress.accounts["editor"].application_password
    login = b64encode(f"editor:{password}".encode()).decode()
    proxy.down()
    channel.post("Patient")
    relay.start()
    wait_for_problem(relay, "cannot connect to WordPress")

    echo = f"<h1>Blocked</h1> Basic {login} {'.' * 150} {password}"
    for status, body, headers, words in [
        (503, "<html><style>p{}</style><h1>Briefly unavailable</h1>", {}, "503: Briefly unav"),
        (403, echo, {}, "Blocked Basic [hidden]"),
        (301, "", {"Location": f"{proxy.url}/new/index.php?x"}, f"redirects to {proxy.url}/new/"),
        (200, '<html><script>a = {"id": 1}</script>Shop</html>', {}, "Check the site's url"),
    ]:
        rule = proxy.on(times=None).answer(status, body, headers)
        proxy.up()
        wait_for_problem(relay, words)
        rule.remove()
        proxy.down()
    wordpress.define(WP_ENVIRONMENT_TYPE="production")
    proxy.up()
    wait_for_problem(relay, "Check the username and application password")
    assert wordpress.posts() == []

    wordpress.define(WP_ENVIRONMENT_TYPE="local")
    wordpress.wait_for_posts(1)
    assert relay.stop() == [0]
    kept = b"".join(path.read_bytes() for path in relay.folder.glob("pressrelay.db*"))
    for secret in (password[:14], login[:20], telegram.token[7:]):
        assert secret.encode() not in kept + relay.logs().encode()


def test_a_wrong_login_or_route_waits_for_the_settings_to_be_fixed(relay, channel, wordpress):
    update = channel.photo("Waits", queue=False)
    right = relay.settings["sites"]
    relay.configure(sites={"blog": {"application_password": "aaaa bbbb cccc dddd"}})
    assert "application password" in relay.submit(update, code=1).stderr

    relay.configure(sites=right)
    relay.configure_mirror(post_type="novel")
    assert "no post type 'novel'" in relay.command("retry", "p1", code=1).stderr

    relay.configure_mirror(post_type="page", author_id=999)
    assert "set author_id" in relay.command("retry", "p1", code=1).stderr

    # Nothing was created, so the route may still change its mind about the type.
    relay.configure_mirror(post_type="post", author_id=None)
    relay.command("retry", "p1")
    assert [post.title for post in wordpress.posts("publish")] == ["Waits"]
    assert len(wordpress.media()) == 1


def test_a_route_sets_the_post_type_author_and_comments(relay, telegram, wordpress):
    wordpress.add_plugin(BOOKS_PLUGIN)
    author = wordpress.accounts["author"].id
    routes = {
        "post": {"author_id": author, "comments_open": False, "link_to_telegram": True},
        "page": {"comments_open": True, "sync_tags_from_hashtags": True},
        "book": {"category_ids": [1]},
    }
    chats = {type: telegram.add_chat(f"{type}s") for type in routes}
    relay.configure(
        mirror=[{"chat": f"@{t}s", "site": "blog", "post_type": t} | r for t, r in routes.items()]
    )
    updates = {type: chat.photo(f"A {type}\nOld #tag") for type, chat in chats.items()}
    relay.start()
    relay.settle()
    for type, chat in chats.items():
        chat.edit(updates[type], f"A {type}\nNew #tag")

    assert relay.settle()["publications"] == {"mapped": 3}
    [post], [page], [book] = (wordpress.posts("publish", type=type) for type in routes)
    assert all("New" in found.content for found in (post, page, book))
    assert (post.author, post.comment_status, page.comment_status) == (author, "closed", "open")
    assert "https://t.me/posts/1" in links(post).values()

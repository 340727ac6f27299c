"""Hashtags route a post and become its tags."""

import pytest

from tests.helpers.mirror import by_title, links


def test_hashtags_choose_the_status_categories_and_tags(relay, channel, wordpress):
    usual, news = wordpress.create_category("Usual"), wordpress.create_category("News")
    wordpress.set_permalinks()
    existing = wordpress.create_tag("Новости", slug="latest")
    relay.configure_mirror(
        exclude_hashtags=["#РЕКЛАМА"],
        status_by_hashtag={"Черновик": "draft", "own": "private"},
        category_ids=[usual.id],
        category_ids_by_hashtag={"новости": [news.id]},
        sync_tags_from_hashtags=True,
    )
    texts = [
        "Public\nSee #НОВОСТИ@the_channel and #Lake here\n#lake #2026год",
        "Least public\nWords #own #черновик #Lake",
        "Private\nWords #OWN",
        "Excluded\nWords #реклама #unseen",
    ]

    relay.submit([channel.post(text, queue=False) for text in texts])

    posts = by_title(wordpress)
    assert {t: (p.status, sorted(p.tags), sorted(p.category_ids)) for t, p in posts.items()} == {
        "Public": ("publish", ["2026год", "Lake", "Новости"], [usual.id, news.id]),
        "Least public": ("draft", ["Lake"], [usual.id]),
        "Private": ("private", [], [usual.id]),
    }
    assert existing.id in posts["Public"].tag_ids
    assert len(wordpress.tags()) == 3
    assert f"{wordpress.url}/tag/latest/" in links(posts["Public"]).values()
    assert "2026год" not in posts["Public"].content
    assert [sighting.title for sighting in wordpress.ever_public()] == ["Public"]


@pytest.mark.parametrize("others", [0, 100])
def test_without_sync_a_hashtag_links_to_its_tag_and_makes_none(relay, channel, wordpress, others):
    wordpress.php("for (; $n; $n--) wp_insert_term(\"Other $n\", 'post_tag');", n=others)
    wordpress.create_tag("Lakes")
    wordpress.create_tag("Озёра", slug="russian-lakes")

    relay.submit(channel.post("Title\nOf #lakes and #озёра and #rivers here", queue=False))

    [post] = wordpress.posts()
    assert links(post) == {
        "#lakes": f"{wordpress.url}/?tag=lakes",
        "#озёра": f"{wordpress.url}/?tag=russian-lakes",
    }
    assert (post.tags, len(wordpress.tags())) == ([], others + 2)


def test_words_that_share_a_slug_are_two_tags(relay, channel, wordpress):
    wordpress.create_tag("C++")
    relay.configure_mirror(sync_tags_from_hashtags=True)
    names = ["año", "ano", "résumé", "resume", "все", "всё", "c"]

    for name in names:
        relay.submit(channel.post(f"On {name}\nWords\n#{name}", queue=False))

    assert {p.title: p.tags for p in wordpress.posts()} == {f"On {name}": [name] for name in names}


def test_a_site_that_has_turned_tags_off_still_gets_posts_with_hashtags(relay, channel, wordpress):
    wordpress.add_plugin(
        "add_filter('register_post_tag_taxonomy_args', fn ($a) => ['show_in_rest' => false] + $a);"
    )

    relay.submit(channel.post("Title\nOf #lakes here", queue=False))

    [post] = wordpress.posts("publish")
    assert "Of #lakes here" in post.content


def test_racing_workers_create_a_tag_once(relay, channel, wordpress, proxy):
    relay.configure_mirror(sync_tags_from_hashtags=True)
    creation = proxy.on("POST", "/wp/v2/tags").hold()
    # A post with a video is always claimed alone, so each of these has a worker of its own.
    for number, spelling in enumerate(["Гонка", "гонка", "ГОНКА", "гоНка"]):
        channel.video(f"Post {number}\nWords #{spelling}")
    process = relay.start()
    creation.wait_held()
    process.wait_for_log("wordpress.deferred")
    creation.release()
    relay.settle()

    [tag] = wordpress.tags()
    assert [post.tag_ids for post in wordpress.posts("publish")] == [[tag.id]] * 4
    assert len(proxy.requests("POST", "/wp/v2/tags")) == 1


@pytest.mark.quick
def test_tags_follow_edits_and_a_deleted_tag_is_made_again(relay, channel, wordpress, proxy):
    relay.configure_mirror(sync_tags_from_hashtags=True)
    update = channel.post("First\nWords #old #kept")
    relay.start()
    relay.settle()
    kept = next(tag for tag in wordpress.tags() if tag.name == "kept")
    wordpress.rest("DELETE", f"/wp/v2/tags/{kept.id}", force=True)

    channel.post("Second\nWords #kept")
    relay.settle()
    assert by_title(wordpress)["Second"].tags == ["kept"]

    proxy.clear_log()
    channel.edit(update, "First\nWords")
    channel.post("Third\nWords #kept #old")
    relay.settle()
    posts = by_title(wordpress)
    assert (posts["First"].tags, sorted(posts["Third"].tags)) == ([], ["kept", "old"])
    assert proxy.requests(route="/wp/v2/tags") == []

import pytest

from tests.stand.exports import History, hashtag


def statuses(wordpress):
    return {post.title: post.status for post in wordpress.posts()}


@pytest.mark.quick
def test_an_undo_trashes_only_untouched_posts_of_its_import_and_importing_restores_them(
    relay, channel, wordpress, proxy, tmp_path
):
    relay.submit(channel.post("Live", queue=False))
    history = History(channel.id)
    history.post("Untouched", id=100)
    for title in ("Edited", "Trashed by a person"):
        history.post(title)
    history.photo("Emptied from the trash")
    export = history.write(tmp_path / "export")
    assert "import --undo i1" in relay.command("import", export).stdout
    before = {post.title: post for post in wordpress.posts()}
    wordpress.update_post(before["Edited"].id, content="An editor's words")
    wordpress.trash_post(before["Trashed by a person"].id)
    proxy.on("DELETE", r"/wp/v2/posts/\d+").drop_reply()

    undone = relay.command("import", export, "--undo")

    assert "2 posts moved to the trash, 1 spared" in undone.stdout
    spared = {"Live": "publish", "Edited": "publish", "Trashed by a person": "trash"}
    assert statuses(wordpress) == spared | {"Untouched": "trash", "Emptied from the trash": "trash"}

    wordpress.delete_post(before["Emptied from the trash"].id)
    wordpress.rest("DELETE", f"/wp/v2/media/{wordpress.media()[0].id}", force=True)
    relay.command("import", export)

    after = {post.title: post for post in wordpress.posts()}
    assert len(wordpress.posts()) == 5
    assert statuses(wordpress) == spared | dict.fromkeys(after.keys() - spared.keys(), "publish")
    for name in ("id", "slug", "date_gmt", "body"):
        assert getattr(after["Untouched"], name) == getattr(before["Untouched"], name)
    assert after["Edited"].content == "An editor's words"
    assert [after["Emptied from the trash"].featured_media] == [f.id for f in wordpress.media()]

    relay.command("import", "--undo", "i1")
    assert len(wordpress.posts("trash")) == 3


@pytest.mark.quick
def test_rerender_writes_only_what_the_new_settings_change(
    relay, channel, wordpress, proxy, tmp_path
):
    history = History(channel.id)
    history.post("With a footer\nWords\nSubscribe to us")
    history.photo("Without one\nWords")
    history.post(["An advert ", hashtag("ad")])
    history.post(["Tagged\nAbout ", hashtag("books"), " today"])
    history.post("Polished\nWords\nSubscribe to us")
    relay.command("import", history.write(tmp_path / "export"))
    (polished,) = [post for post in wordpress.posts() if post.title == "Polished"]
    wordpress.update_post(polished.id, content="An editor's words")
    relay.configure_mirror(
        strip_lines=["subscribe to us"], exclude_hashtags=["ad"], sync_tags_from_hashtags=True
    )
    proxy.clear_log()

    planned = relay.command("rerender", "--dry-run").stdout
    assert "would change the content, excerpt of p1: With a footer" in planned
    assert "4 posts to change" in planned
    assert proxy.log == []

    assert "1 post kept the body" in relay.command("rerender").stdout
    footer, photo, advert, tagged, polished = sorted(
        wordpress.posts(), key=lambda post: post.date_gmt
    )
    assert "Subscribe" not in footer.content
    assert polished.content == "An editor's words"
    assert (advert.status, tagged.tags) == ("draft", ["books"])
    assert f"/wp/v2/posts/{photo.id}" not in [write.route for write in proxy.writes()]
    assert "0 posts to change, 5 up to date" in relay.command("rerender").stdout

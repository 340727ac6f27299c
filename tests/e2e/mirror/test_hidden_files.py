"""A file is its post's child, so visitors find it only while the post is public."""

import sqlite3
from contextlib import closing

import httpx
import pytest

from tests.helpers.mirror import by_title
from tests.stand.waiting import wait_until


def listed(wordpress, *, by="list"):
    """The titles of the files that a visitor finds in the list, by id or on their own pages."""

    def api(route):
        return httpx.get(f"{wordpress.url}/index.php", params={"rest_route": route})

    def is_found(file):
        if by == "id":
            return api(f"/wp/v2/media/{file.id}").status_code == 200
        page = httpx.get(f"{wordpress.url}/?attachment_id={file.id}", follow_redirects=True)
        return file.slug in page.text

    if by == "list":
        return {file["title"]["rendered"] for file in api("/wp/v2/media").json()}
    return {file.title for file in wordpress.media() if is_found(file)}


def test_only_a_public_posts_files_are_shown_to_visitors(relay, telegram, proxy, wordpress):
    statuses = ("publish", "private", "draft", "pending")
    chats = {status: telegram.add_chat(f"the_{status}") for status in statuses}
    routes = [{"chat": chats[s].id, "site": "blog", "status": s} for s in statuses]
    relay.configure(mirror=[route | {"exclude_hashtags": ["oops"]} for route in routes])
    meanwhile = []
    proxy.on("POST", "/wp/v2/media").after(lambda _: meanwhile.append(listed(wordpress)))
    public = chats["publish"]

    relay.submit(retracted := public.photo("Retracted", queue=False))
    assert (meanwhile, len(proxy.log)) == ([set()], 3)
    relay.submit(
        [
            *(chat.photo(status, queue=False) for status, chat in chats.items()),
            *(public.photo(title, queue=False) for title in ("Unpublished", "Trashed")),
            public.edit(retracted, "Retracted #oops", queue=False),
        ]
    )
    posts = by_title(wordpress)
    wordpress.update_post(posts["Unpublished"].id, status="draft")
    wordpress.trash_post(posts["Trashed"].id)

    assert {f.title: f.parent for f in wordpress.media()} == {t: p.id for t, p in posts.items()}
    assert listed(wordpress) == listed(wordpress, by="id") == {"publish"}
    # WordPress gives a file's page the status that its parent had before the trash.
    assert listed(wordpress, by="page") == {"publish", "Trashed"}


@pytest.mark.slow
def test_files_that_an_older_release_uploaded_get_their_parent(relay, channel, proxy, wordpress):
    relay.configure_mirror(exclude_hashtags=["oops"], status_by_hashtag={"secret": "private"})
    titles = ("Retired", "Retracted", "Private #secret", "Moved", "Public")
    updates = [channel.photo(title, queue=False) for title in titles]
    for update in updates:
        relay.submit(update)
    other = wordpress.create_post("An editor's own")
    wordpress.php(
        """$wpdb->query("UPDATE $wpdb->posts SET post_parent = IF(post_title = 'Moved', $other, 0)
            WHERE post_type = 'attachment'");""",
        other=other.id,
    )
    with closing(sqlite3.connect(relay.folder / "pressrelay.db")) as database, database:
        database.execute("UPDATE uploads SET parent_id = NULL")

    relay.command("retire", "p1")
    relay.submit(channel.edit(updates[1], "Retracted #oops", queue=False))
    relay.command("cleanup", "--dry-run")
    assert listed(wordpress) == listed(wordpress, by="page") == {"Private", "Moved", "Public"}
    proxy.clear_log()
    relay.command("cleanup", "--limit", "1")
    assert listed(wordpress) == {"Moved", "Public"}
    relay.configure(worker={"orphan_media_cleanup_after_seconds": 1})
    relay.start()
    wait_until(lambda: relay.logs().count("wordpress.cleaned") == 2, "beat to do the rest")

    parents = {title: post.id for title, post in by_title(wordpress).items()} | {"Moved": other.id}
    assert all(file.parent == parents[file.title] for file in wordpress.media())
    assert [write.route.rpartition("/")[0] for write in proxy.writes()] == ["/wp/v2/media"] * 2

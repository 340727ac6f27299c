"""The database is older than the site, or gone, and messages that it forgot come again."""

import time

from tests.stand.exports import History


def test_messages_that_come_again_find_their_posts(relay, channel, wordpress):
    repeated, retitled, replayed = (
        channel.post(f"{title}\nIts text", queue=False) for title in ("Same", "Old", "Older")
    )
    edit = channel.edit(replayed, "Newer\nIts text", queue=False)
    relay.submit([repeated, retitled, replayed])
    relay.submit(edit)
    before = {post.id: post.slug for post in wordpress.posts()}
    relay.lose_database()

    relay.submit([repeated, channel.edit(retitled, "New\nIts text", queue=False), replayed, edit])

    assert {post.id: post.slug for post in wordpress.posts()} == before
    assert {post.title for post in wordpress.posts("publish")} == {"Same", "New", "Newer"}
    assert len(wordpress.ever_public()) == 3


def test_an_import_finds_live_posts_and_what_people_took_down(
    relay, channel, telegram, wordpress, tmp_path
):
    relay.configure(worker={"media_group_wait_seconds": 0})
    day = 24 * 3600
    texts = [
        channel.post(title, queue=False, date=1_700_000_000 + number * day)
        for number, title in enumerate(["Old", "Trashed", "Private"])
    ]
    album = channel.album("An album", items=2, queue=False, date=1_700_000_000 + 5 * day)
    relay.submit([*texts, *album])
    posts = {post.title: post.id for post in wordpress.posts()}
    wordpress.trash_post(posts["Trashed"])
    wordpress.update_post(posts["Private"], status="private")
    # More than a page of other posts between them makes the search split.
    wordpress.php("""
        for ($n = 0; $n < 100; $n++) $wpdb->insert($wpdb->posts, ['post_title' => 'Other',
            'post_status' => 'draft', 'post_date' => '2023-11-16 12:00:00']);
    """)
    history = History(channel.id)
    retitled, *_ = [history.copy(update, telegram) for update in [*texts, *album]]
    history.edit(retitled, "New", at=int(time.time()) + 1)
    relay.lose_database()

    relay.command("import", history.write(tmp_path / "export"))

    assert {p.id: (p.title, p.status) for p in wordpress.posts() if p.title != "Other"} == {
        posts["Old"]: ("New", "publish"),
        posts["Trashed"]: ("Trashed", "trash"),
        posts["Private"]: ("Private", "private"),
        posts["An album"]: ("An album", "publish"),
    }

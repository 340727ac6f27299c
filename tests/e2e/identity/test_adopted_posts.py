"""What may and may not be written to a post that was found again."""

import time

import pytest

from tests.helpers.mirror import items, pictures
from tests.stand.exports import History

pytestmark = pytest.mark.quick


@pytest.fixture
def edit(relay, channel):
    def submit(update, text):
        time.sleep(60)
        relay.submit(edited := channel.edit(update, text, queue=False))
        time.sleep(60)
        return edited

    return submit


def test_an_unmarked_album_outlasts_a_second_loss(relay, channel, wordpress, edit):
    relay.configure(worker={"media_group_wait_seconds": 0})
    first, *_ = album = channel.album("Harbour\nAt dawn", queue=False)
    relay.submit(album)
    (post,) = wordpress.posts()
    row = wordpress.data.rows[post.id]
    row.content = post.body
    row.revisions = [(row.author, (post.title, post.body, post.excerpt))]

    for words in ("At noon", "At dusk"):
        relay.lose_database()
        relay.command("recover")
        edit(first, f"Harbour\n{words}")

        assert words in wordpress.post(post.id).content
        assert len(pictures(wordpress, wordpress.post(post.id))) == 3


@pytest.mark.parametrize("flags", [[], ["--status", "draft"]])
def test_an_older_export_undoes_nothing(relay, channel, telegram, wordpress, edit, tmp_path, flags):
    relay.submit(update := channel.post("Title\nFirst words", queue=False))
    history = History(channel.id)
    history.edit(history.copy(update, telegram))
    time.sleep(24 * 3600)
    edit(update, "Title\nFirst words, and more")
    before = wordpress.posts()
    relay.lose_database()

    relay.command("import", history.write(tmp_path), *flags)
    relay.configure_mirror(link_to_telegram=True)
    relay.command("rerender")

    assert wordpress.posts() == before


def test_a_trial_import_of_a_newer_text_keeps_the_status(
    relay, channel, telegram, wordpress, tmp_path
):
    relay.submit(update := channel.post("Title\nFirst words", queue=False))
    history = History(channel.id)
    history.edit(history.copy(update, telegram), "Title\nSecond words")
    relay.lose_database()

    relay.command("import", history.write(tmp_path), "--status", "draft")

    (post,) = wordpress.posts("publish")
    assert "Second words" in post.content


def test_the_mark_follows_the_title_and_the_status(relay, channel, wordpress, edit):
    relay.configure_mirror(exclude_hashtags=["ad"])
    relay.submit(update := channel.post("First\nWords", queue=False))
    edit(update, "Second\nWords")
    edit(update, "Second\nWords #ad")
    backup = relay.backup()
    relay.lose_database()
    relay.command("recover")
    assert [item["state"] for item in items(relay)] == ["retracted"]

    edit(update, "Third\nWords")
    assert [(post.title, post.status) for post in wordpress.posts()] == [("Third", "publish")]

    relay.restore(backup)
    relay.command("recover")
    edit(update, "Second\nWords #ad")
    assert [post.status for post in wordpress.posts()] == ["draft"]


def test_an_article_with_a_pasted_block_of_ours_is_not_rewritten(relay, channel, wordpress, edit):
    relay.submit(update := channel.post("Title\nFirst words", queue=False))
    (ours,) = wordpress.posts()
    time.sleep(60)
    roundup = wordpress.create_post("The week", f"{ours.content}<p>And other news</p>")
    wordpress.delete_post(ours.id)
    relay.lose_database()
    relay.command("recover")

    edit(update, "Title\nSecond words")

    assert wordpress.posts() == [roundup]
    assert len(items(relay, "conflict")) == 1

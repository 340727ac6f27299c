"""The site is restored from a dump, and gives the ids of our lost posts to other posts."""

import time

import pytest

from tests.helpers.mirror import EDITORS_NOTE, by_title, items, pictures
from tests.stand import media

real_and_quick = pytest.mark.parametrize(
    "where", ["real", pytest.param("in memory", marks=pytest.mark.quick)]
)


def fill_ids(wordpress, up_to):
    """Editors' articles, until they have every id that was lost."""
    articles = [wordpress.create_post("Article 0")]
    while articles[-1].id < up_to:
        articles.append(wordpress.create_post(f"Article {len(articles)}"))
    return articles


@real_and_quick
def test_strangers_posts_are_left_alone_and_recover_publishes_ours_again(
    relay, channel, wordpress, where
):
    relay.configure_mirror(exclude_hashtags=["ad"], cover="body")
    picture = media.image()
    kept = channel.post("Kept\nFirst words", queue=False)
    relay.submit(kept)
    dump = wordpress.dump()
    time.sleep(1)  # WordPress's dates are whole seconds.
    edited, retired, hidden = (channel.post(t, queue=False) for t in ("Edited", "Retired", "Shown"))
    relay.submit([edited, retired, hidden, channel.photo("Photo", picture, queue=False)])
    relay.submit(channel.edit(kept, "Kept\nSecond words", queue=False))
    lost = by_title(wordpress)
    wordpress.restore(dump)
    time.sleep(1)
    theirs = fill_ids(wordpress, max(post.id for post in lost.values()))

    edits = [channel.edit(edited, "Edited twice", queue=False)]
    told = relay.submit([*edits, channel.edit(hidden, "An #ad", queue=False)], code=1).stderr
    (to_retire,) = (item["id"] for item in items(relay) if item["title"] == "Retired")
    assert "now belongs to another post" in relay.command("retire", to_retire).output

    assert told.count("now belongs to another post, which is left alone") == 2
    assert [wordpress.post(post.id) for post in theirs] == theirs
    assert any("restored" in p and "pressrelay recover" in p for p in relay.status()["problems"])

    assert "published again: 3" in relay.command("recover", "--dry-run").stdout
    assert len(wordpress.posts()) == len(theirs) + 1
    relay.command("recover")

    ours = {title: post for title, post in by_title(wordpress).items() if "Article" not in title}
    assert ours.keys() == {"Kept", "Edited twice", "Photo"}
    assert "Second words" in ours["Kept"].content and "First" not in ours["Kept"].content
    assert pictures(wordpress, ours["Photo"]) == [picture]
    assert [wordpress.post(post.id) for post in theirs] == theirs
    assert relay.status()["problems"] == []
    assert "agree" in relay.command("recover").stdout


@pytest.mark.quick
def test_recover_tells_a_restore_from_a_deletion(relay, channel, wordpress):
    relay.submit([channel.post(title, queue=False) for title in ("Deleted", "Kept", "Newest")])
    for title in ("Deleted", "Newest"):
        wordpress.delete_post(by_title(wordpress)[title].id)

    assert "deleted by a person, and now listed as removed: 2" in relay.command("recover").stdout
    assert by_title(wordpress).keys() == {"Kept"}

    relay.submit(channel.post("Later", queue=False))
    dump = wordpress.dump()
    relay.submit([channel.post(title, queue=False) for title in ("Lost", "Taken down")])
    wordpress.update_post(by_title(wordpress)["Taken down"].id, status="draft")
    relay.command("recover")
    wordpress.restore(dump)
    relay.command("recover")

    assert {title: post.status for title, post in by_title(wordpress).items()} == {
        "Kept": "publish",
        "Later": "publish",
        "Lost": "publish",
        "Taken down": "draft",
    }


@pytest.mark.quick
def test_our_new_post_with_an_old_ones_id_is_not_overwritten(relay, channel, wordpress):
    dump = wordpress.dump()
    old, new = (channel.post(title, queue=False) for title in ("Old\nWords", "New\nWords"))
    relay.submit(old)
    wordpress.restore(dump)
    relay.submit(new)

    relay.submit(channel.edit(old, "Older\nWords", queue=False), code=1)
    relay.command("retry", "--failed")
    assert by_title(wordpress).keys() == {"New"}
    relay.command("retry", "p1")

    assert by_title(wordpress, status="publish").keys() == {"New", "Older"}


@pytest.mark.quick
def test_an_edit_mends_a_post_that_went_back(relay, channel, wordpress):
    relay.configure_mirror(cover="body")
    update = channel.photo("Harbour\nAt dawn", queue=False)
    relay.submit(update)
    (post,) = wordpress.posts()
    wordpress.update_post(post.id, content=post.content + EDITORS_NOTE)
    dump = wordpress.dump()
    time.sleep(60)
    photo = channel.attachment("photo", picture := media.image())
    update = channel.edit(update, "Harbour\nAt noon", queue=False, **photo)
    relay.submit(update)
    wordpress.restore(dump)

    relay.submit(channel.edit(update, "Harbour\nAt dusk", queue=False))

    (post,) = wordpress.posts()
    assert "At dusk" in post.content and "editor's note" in post.content
    assert pictures(wordpress, post) == [picture]
    assert items(relay)[0]["warnings"] == []


@pytest.mark.quick
@pytest.mark.parametrize("changes", ["slug", "slug content", "slug title content date_gmt"])
def test_a_post_that_an_editor_changed_is_still_ours(relay, channel, wordpress, changes):
    relay.submit(channel.post("Title\nWords", queue=False))
    (post,) = wordpress.posts()
    new = {"slug": "nice", "title": "Nice", "content": "Other", "date_gmt": "2024-01-01T00:00:00"}
    wordpress.update_post(post.id, **{name: new[name] for name in changes.split()})

    relay.command("retire", "p1")

    assert wordpress.post(post.id).status == "trash"


@pytest.mark.quick
def test_a_person_settles_mixed_evidence(relay, channel, wordpress):
    dump = wordpress.dump()
    update = channel.post("Ferries\nAt nine", queue=False)
    relay.submit(update)
    wordpress.restore(dump)
    time.sleep(60)
    remade = wordpress.create_post("Ferries", "Typed in again")

    told = relay.submit(channel.edit(update, "Boats\nAt nine", queue=False), code=1).stderr
    assert "may be another one" in told and wordpress.posts() == [remade]
    relay.command("resolve", "p1", "--use-telegram")

    assert [(post.id, post.title) for post in wordpress.posts()] == [(remade.id, "Boats")]


def test_a_reassigned_post_says_whose_it_is(relay, channel, wordpress):
    relay.configure(sites={"blog": wordpress.settings("author")})
    update = channel.post("Title\nWords", queue=False)
    relay.submit(update)
    (post,) = wordpress.posts()
    wordpress.update_post(post.id, author=wordpress.accounts["editor"].id)

    told = relay.submit(channel.edit(update, "Title\nOthers", queue=False), code=1).stderr

    assert f"post {post.id} now belongs to editor" in told and "Author role" not in told
    relay.submit(channel.post("The next goes out", queue=False))
    assert len(wordpress.posts("publish")) == 2


@pytest.mark.quick
def test_a_retired_post_does_not_come_back_with_the_site(relay, channel, wordpress):
    relay.submit([channel.post(title, queue=False) for title in ("Retired", "Taken back")])
    dump = wordpress.dump()
    time.sleep(60)
    relay.command("retire", "p1", "p2")
    wordpress.restore(dump)
    wordpress.update_post(by_title(wordpress)["Taken back"].id, content="By a person")

    relay.command("recover")

    assert by_title(wordpress, status="publish").keys() == {"Taken back"}


@pytest.mark.quick
def test_a_deletion_from_before_the_dump_stands_and_files_show_the_restore(
    relay, channel, wordpress
):
    deleted = channel.post("Deleted", queue=False)
    relay.submit([channel.post("Kept", queue=False), deleted])
    wordpress.delete_post(by_title(wordpress)["Deleted"].id)
    relay.submit(channel.edit(deleted, "Deleted, edited", queue=False))
    dump = wordpress.dump()
    time.sleep(60)
    relay.submit(channel.post("Lost", queue=False))
    wordpress.restore(dump)
    wordpress.upload(), wordpress.upload()

    relay.command("recover")

    assert by_title(wordpress).keys() == {"Kept", "Lost"}


@pytest.mark.quick
def test_an_adopted_post_proves_no_restore_and_retry_has_the_last_word(relay, channel, wordpress):
    old = channel.post("Old", queue=False)
    relay.submit(old)
    relay.lose_database()
    relay.submit(channel.post("Deleted", queue=False))
    wordpress.delete_post(by_title(wordpress)["Deleted"].id)
    time.sleep(60)
    relay.submit(channel.edit(old, "Older", queue=False))

    relay.command("recover")
    assert by_title(wordpress).keys() == {"Older"}
    relay.command("retry", "p1")

    assert by_title(wordpress, status="publish").keys() == {"Older", "Deleted"}

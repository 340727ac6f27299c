"""The judge tells one post that changed its title from two posts."""

import pytest

from tests.chaos.judge import count_damage
from tests.chaos.script import Expected

STORY = Expected("Story 1, take 0", "", [])


@pytest.mark.quick
def test_an_album_whose_caption_comes_late_is_one_post(relay, channel, wordpress):
    relay.configure(worker={"media_group_wait_seconds": 0})
    bare, captioned = channel.album(STORY.title, items=2, caption_at=1, queue=False)
    relay.submit(bare)
    relay.submit(captioned)

    figures = count_damage(wordpress, [STORY], set())

    assert [post.title for post in wordpress.posts()] == [STORY.title]
    assert (figures["duplicates"], figures["albums public before a caption"]) == (0, 1)


@pytest.mark.parametrize("title", ["Story 1, take 1", "Half an album"])
def test_a_second_post_counts_although_it_was_taken_down(wordpress, title):
    wordpress.create_post(STORY.title)
    wordpress.update_post(wordpress.create_post(title).id, status="draft")

    assert count_damage(wordpress, [STORY], set())["duplicates"] == 1


def test_listing_a_file_for_review_excuses_only_one_that_no_post_shows(wordpress):
    cover = wordpress.upload()
    post = wordpress.create_post(STORY.title, featured_media=cover.id)
    twin, _ = wordpress.upload(cover.data, post=post.id), wordpress.upload(post=post.id)

    figures = count_damage(wordpress, [STORY], {cover.id, twin.id})

    faults = ("orphans after cleanup", "files without a parent", "shown files listed for review")
    assert [figures[name] for name in faults] == [1, 1, 1]

"""The judges see damage, and only damage."""

from types import SimpleNamespace

import pytest

from tests.chaos import crosspost_judge
from tests.chaos.crosspost_script import Post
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


@pytest.mark.quick
@pytest.mark.parametrize(
    ("words", "tag", "stale"),
    [
        ("Version 1 of 7.", "sea", 0),
        ("Version 0 of 7.", "sea", 1),
        ("Version 1 of 8.", "sea", 1),
        ("Version 0 of 7. Version 1 of 7.", "sea", 1),
        ("Version 1 of 7.", "land", 1),
    ],
)
def test_any_other_words_or_tags_are_stale(wordpress, words, tag, stale):
    tags = [wordpress.rest("POST", "/wp/v2/tags", name=tag)["id"]]
    wordpress.create_post(STORY.title, words, tags=tags)
    story = Expected(STORY.title, "Version 1 of 7.", [], tags=("sea",))

    assert count_damage(wordpress, [story], set())["stale texts"] == stale


@pytest.mark.quick
def test_a_second_public_post_counts_although_the_witness_missed_it(wordpress, monkeypatch):
    first, _ = (wordpress.create_post(STORY.title) for _ in range(2))
    monkeypatch.setattr(wordpress, "ever_public", lambda: [first])

    assert count_damage(wordpress, [STORY], set())["duplicates"] == 1


def test_listing_a_file_for_review_excuses_only_one_that_no_post_shows(wordpress):
    cover = wordpress.upload()
    post = wordpress.create_post(STORY.title, featured_media=cover.id)
    twin, _ = wordpress.upload(cover.data, post=post.id), wordpress.upload(post=post.id)

    figures = count_damage(wordpress, [STORY], {cover.id, twin.id})

    faults = ("orphans after cleanup", "files without a parent", "shown files listed for review")
    assert [figures[name] for name in faults] == [1, 1, 1]


A, B, C, OLD = "n000v1w000", "n000v1w001", "n001v0w000", "n000v0w002"
POSTS = [Post([1, 2], [A, B], [b"1", b"2"], former_files=[b"0"]), Post([3], [C], [])]
LOST = "neither delivered nor uncertain"


def damage_to_crossposts(messages, posts=POSTS, **item):
    """A message is its words, and its files as digits."""
    received = [
        SimpleNamespace(
            text=text,
            attachments=[SimpleNamespace(data=digit.encode()) for digit in files],
            deleted=False,
        )
        for text, files in messages
    ]
    items = [{"chat": 1, "post_id": 1, "state": "sent"} | item]
    figures = crosspost_judge.count_damage([SimpleNamespace(id=1, received=received)], posts, items)
    return [name for name in crosspost_judge.MUST_BE_ZERO if figures[name]]


@pytest.mark.unit
@pytest.mark.parametrize(
    ("messages", "fault"),
    [
        ([(A, "12"), (B, ""), (C, "")], None),
        ([(A, "12"), (B, ""), (B, ""), (C, "")], "duplicates"),
        ([(A, "12"), (B, "2"), (C, "")], "duplicates"),
        ([(C, ""), (A, "12"), (B, "")], "out of order"),
        ([(A, "12"), (C, ""), (B, "")], "out of order"),
        ([(B, "12"), (A, ""), (C, "")], "out of order"),
        ([(A, "21"), (B, ""), (C, "")], "out of order"),
        ([(A, "12"), (C, "")], LOST),
        ([(A, "1"), (B, ""), (C, "")], LOST),
        ([(A, "12"), (B, "")], LOST),
        ([(A, "12"), (f"{B} {OLD}", ""), (C, "")], "stale"),
        ([(A, "12"), (B, "0"), (C, "")], "stale"),
    ],
)
def test_each_kind_of_damage_to_a_crosspost_counts(messages, fault):
    assert damage_to_crossposts(messages) == ([fault] if fault else [])


@pytest.mark.unit
def test_the_copy_of_a_post_that_fails_the_filter_is_stale():
    assert damage_to_crossposts([(A, "")], [Post([1], [A], [], is_filtered=True)]) == ["stale"]


@pytest.mark.unit
@pytest.mark.parametrize("item", [{"state": "uncertain"}, {"outdated": True}])
def test_the_list_excuses_a_loss_but_no_duplicate_or_disorder(item):
    assert damage_to_crossposts([(OLD, "1"), (C, "")], **item) == []
    assert damage_to_crossposts([(C, ""), (A, ""), ("n000v0w000", "")], **item) == [
        "duplicates",
        "out of order",
    ]


def test_a_change_to_a_strangers_post_counts_and_the_post_itself_does_not(wordpress, monkeypatch):
    monkeypatch.setattr("tests.stand.wordpress_content._PAGE", 2)
    strangers = [wordpress.create_post(STORY.title) for _ in range(3)]
    wordpress.update_post(strangers[0].id, excerpt="Changed")

    figures = count_damage(wordpress, [], set(), strangers)

    assert (figures["strangers' posts changed"], figures["duplicates"]) == (1, 0)

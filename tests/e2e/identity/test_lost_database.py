"""The database is lost, or older than the site."""

import time

import pytest

from tests.helpers.mirror import EDITORS_NOTE, by_title, items, pictures
from tests.helpers.recovery import CREATE, UPDATE, the_only_post
from tests.helpers.released import before_the_upgrade
from tests.stand import media
from tests.stand.exports import History

with_and_without_recover = pytest.mark.parametrize("recovers", [True, False])


@pytest.fixture(autouse=True)
def _no_wait_for_albums(relay):
    relay.configure(worker={"media_group_wait_seconds": 0})


def lose(relay, recovers):
    relay.lose_database()
    if recovers:
        relay.command("recover")


def export_of(channel, telegram, updates, folder, **options):
    history = History(channel.id)
    for update in updates:
        history.copy(update, telegram)
    return history.write(folder, **options)


def check_that_a_caption_is_fixed(relay, channel, wordpress, album):
    (before,) = wordpress.posts()
    files = wordpress.media()

    relay.submit(channel.edit(album[0], "The harbour\nShips at dusk", queue=False))

    (after,) = wordpress.posts()
    assert (after.title, after.featured_media) == ("The harbour", before.featured_media)
    assert "Ships at dusk" in after.content and "editor's note" in after.content
    assert "dawn" not in after.content + after.excerpt and "Teh" not in after.content
    assert pictures(wordpress, after) == pictures(wordpress, before) != []
    assert wordpress.media() == files
    assert [item["warnings"] for item in items(relay)] == [[]]


def album_with_a_note(relay, channel, wordpress):
    album = channel.album("Teh harbour\nShips at dawn", queue=False)
    relay.submit(album)
    (post,) = wordpress.posts()
    wordpress.update_post(post.id, content=post.content + EDITORS_NOTE)
    return album


@pytest.mark.parametrize("recovers", [pytest.param(True, marks=pytest.mark.quick), False])
def test_a_fixed_caption_keeps_the_albums_photos(relay, channel, wordpress, recovers):
    album = album_with_a_note(relay, channel, wordpress)
    lose(relay, recovers)

    check_that_a_caption_is_fixed(relay, channel, wordpress, album)


def test_so_too_for_a_post_of_the_released_version(relay, channel, wordpress, released):
    with before_the_upgrade(relay, released):
        album = album_with_a_note(relay, channel, wordpress)
    relay.lose_database()
    assert "pressrelay recover" in relay.command("doctor").stdout
    assert "listed, to be matched" in relay.command("recover").stdout
    assert "pressrelay recover" not in relay.command("doctor").stdout

    check_that_a_caption_is_fixed(relay, channel, wordpress, album)


@pytest.mark.quick
@with_and_without_recover
def test_an_edit_of_a_photo_without_the_caption_changes_nothing(
    relay, channel, wordpress, recovers
):
    relay.configure_mirror(include_hashtags=["site"])
    album = channel.album("Harbour #site", queue=False)
    relay.submit(album)
    before = wordpress.posts("publish")
    lose(relay, recovers)

    relay.submit(channel.edit(album[1], queue=False))
    assert wordpress.posts() == before != []

    relay.submit(channel.edit(album[0], "Harbour", queue=False))
    assert [post.status for post in wordpress.posts()] == ["draft"]


@pytest.mark.parametrize(
    ("recovers", "with_files"),
    [
        (False, True),
        pytest.param(True, True, marks=pytest.mark.quick),
        pytest.param(True, False, marks=pytest.mark.quick),
    ],
)
def test_an_import_changes_nothing_that_is_there(
    relay, channel, telegram, wordpress, tmp_path, recovers, with_files
):
    titles = ["Drafted", "Trashed", "Reworked", "Moved"]
    texts = [channel.post(f"{title}\nIts words", queue=False) for title in titles]
    updates = [*texts, channel.photo("Photo", queue=False), *channel.album("Album", queue=False)]
    relay.submit(updates)
    posts = by_title(wordpress)
    wordpress.update_post(posts["Drafted"].id, status="draft")
    wordpress.trash_post(posts["Trashed"].id)
    wordpress.update_post(posts["Reworked"].id, title="An editor's", content="All new")
    wordpress.update_post(posts["Moved"].id, slug="a-nice-address")
    before = wordpress.posts(), wordpress.media()
    lose(relay, recovers)

    export = export_of(channel, telegram, updates, tmp_path, with_files=with_files)
    relay.command("import", export)
    relay.command("import", "--undo", export)

    assert (wordpress.posts(), wordpress.media()) == before


def leave_a_draft(relay, proxy, wordpress, update):
    proxy.on(*UPDATE).drop_request()
    relay.submit(update, code=1)
    (draft,) = wordpress.posts("draft")
    return draft


@pytest.mark.quick
@with_and_without_recover
def test_an_import_publishes_the_text_that_was_on_its_way(
    relay, channel, telegram, proxy, wordpress, tmp_path, recovers
):
    update = channel.post("The harbour\nShips at dawn", queue=False)
    draft = leave_a_draft(relay, proxy, wordpress, update)
    lose(relay, recovers)

    relay.command("import", export_of(channel, telegram, [update], tmp_path))

    post = the_only_post(wordpress)
    assert (post.id, post.slug, post.content) == (draft.id, draft.slug, draft.content)
    assert [(item["state"], item["warnings"]) for item in items(relay)] == [("mapped", [])]


@pytest.mark.quick
@with_and_without_recover
@pytest.mark.parametrize("kind", ["post", "photo"])
def test_a_draft_that_differs_from_the_export_is_left_with_a_warning(
    relay, channel, telegram, proxy, wordpress, tmp_path, recovers, kind
):
    update = getattr(channel, kind)("The harbour\nA name", queue=False)
    export = export_of(channel, telegram, [update], tmp_path)
    newest = channel.edit(update, "The harbour", queue=False) if kind == "post" else update
    draft = leave_a_draft(relay, proxy, wordpress, newest)
    lose(relay, recovers)

    relay.command("import", export)

    (post,) = wordpress.posts()
    assert (post.id, post.status, post.title) == (draft.id, "draft", draft.title)
    assert ("A name" in post.content) == (kind == "photo")
    ((warning,),) = [item["warnings"] for item in items(relay)]
    assert "still a draft" in warning

    relay.submit(channel.edit(newest, "The harbour\nAt dusk", queue=False))
    assert [item["warnings"] for item in items(relay)] == [[warning]]

    wordpress.update_post(post.id, status="publish")
    relay.submit(channel.edit(newest, "The harbour\nAt night", queue=False))
    assert [item["warnings"] for item in items(relay)] == [[]]


@pytest.mark.quick
def test_a_strangers_draft_at_our_slug_is_not_published(relay, channel, proxy, wordpress):
    """With no date of its own, it seems never to have been saved."""

    def take_the_slug(exchange):
        wordpress.create_post("Theirs", status="draft", slug=exchange.json["slug"])

    proxy.on(*CREATE).before(take_the_slug)
    relay.submit(channel.post("The harbour", queue=False), code=None)

    assert by_title(wordpress)["Theirs"].status == "draft"


@pytest.mark.quick
def test_recover_rebuilds_the_mapping(relay, channel, wordpress, proxy):
    relay.configure_mirror(chat="@the_channel", cover="body")
    text, picture = channel.post("Text", queue=False), media.image()
    photo = channel.photo("Photo\nAt dawn", picture, queue=False)
    relay.submit([text, photo, channel.post("Spare", queue=False)])
    before = [(item["state"], item["title"], item["url"]) for item in items(relay)]
    moved = {"slug": "nice", "date_gmt": "2020-01-01T00:00:00"}
    wordpress.update_post(by_title(wordpress)["Photo"].id, **moved)
    relay.lose_database()
    relay.start()
    time.sleep(60)
    assert any("pressrelay recover" in problem for problem in relay.status()["problems"])
    relay.stop()

    assert "found again: 3" in relay.command("recover", "--dry-run").stdout
    assert items(relay) == []
    relay.command("recover")

    assert [(item["state"], item["title"], item["url"]) for item in items(relay)] == before
    assert relay.status()["problems"] == []
    relay.command("rerender")
    relay.command("retry", "p1")
    relay.command("retire", "p3")
    relay.submit(channel.edit(photo, "Photo\nAt dusk", queue=False))
    posts = by_title(wordpress, status="publish")
    assert posts.keys() == {"Text", "Photo"}
    assert "At dusk" in posts["Photo"].content and "dawn" not in posts["Photo"].content
    assert (posts["Photo"].slug, posts["Photo"].date_gmt) == tuple(moved.values())
    assert [file.data for file in wordpress.media()] == [picture]


@pytest.mark.quick
@with_and_without_recover
def test_a_post_and_its_clone_are_held_until_one_is_trashed(relay, channel, wordpress, recovers):
    update = channel.post("Title\nOld words", queue=False)
    relay.submit(update)
    (post,) = wordpress.posts()
    clone = wordpress.create_post("A clone", post.content)
    lose(relay, recovers)

    told = relay.submit(channel.edit(update, "Title\nNew words", queue=False), code=1).stderr
    assert "both seem to be its post" in told and wordpress.posts() == [post, clone]
    wordpress.trash_post(clone.id)
    relay.command("retry", "--failed")

    assert "New words" in wordpress.post(post.id).content
    assert len(wordpress.posts()) == 2


def test_an_older_database_makes_no_twin_of_a_trashed_post(relay, channel, wordpress):
    relay.command("pause", "--all")
    relay.submit(channel.post("Waiting", queue=False, date=time.time()))
    relay.command("resume", "--all")
    backup = relay.backup()
    later = channel.post("Later", queue=False, date=time.time() - 60)
    relay.submit(later)
    relay.command("retry", "p1")
    for post in wordpress.posts():
        wordpress.trash_post(post.id)
    relay.restore(backup)

    relay.submit(later)
    relay.command("retry", "p1")

    assert [post.status for post in wordpress.posts()] == ["trash", "trash"]
    assert any("pressrelay recover" in problem for problem in relay.status()["problems"])


@pytest.mark.quick
@with_and_without_recover
def test_an_older_database_brings_back_no_older_words(relay, channel, wordpress, recovers):
    update = channel.post("Title\nFirst words", queue=False)
    relay.submit(update)
    backup = relay.backup()
    time.sleep(60)
    relay.submit(channel.edit(update, "Title\nSecond words", queue=False))
    time.sleep(60)
    relay.restore(backup)
    if recovers:
        relay.command("recover")

    relay.configure_mirror(link_to_telegram=True)
    relay.command("rerender")
    assert "Second words" in wordpress.posts()[0].content
    relay.submit(channel.edit(update, "Title\nThird words", queue=False))

    (post,) = wordpress.posts()
    assert "Third words" in post.content and "Second" not in post.content


def test_a_changed_time_zone_hides_no_post(relay, channel, wordpress):
    wordpress.php("update_option('timezone_string', 'Europe/Berlin');")
    # The first is in the hour that Berlin has twice.
    dates = [1_729_989_000, time.time() - 3600]
    updates = [channel.post(f"Old {n}", queue=False, date=date) for n, date in enumerate(dates)]
    relay.submit(updates)
    ids = {post.id for post in wordpress.posts()}
    wordpress.php("update_option('timezone_string', 'Asia/Kamchatka');")
    relay.lose_database()

    relay.submit([channel.edit(u, f"New {n}", queue=False) for n, u in enumerate(updates)])

    assert {post.id for post in wordpress.posts()} == ids
    assert by_title(wordpress).keys() == {"New 0", "New 1"}


@pytest.mark.quick
def test_a_new_post_costs_two_requests_and_shows_visitors_no_mark(relay, channel, wordpress, proxy):
    relay.submit(channel.post("Title\nWords", queue=False, date=time.time()))

    assert [entry.method for entry in proxy.log] == ["POST", "POST"]
    (post,) = wordpress.posts()
    assert "pressrelay" in post.content and str(channel.id)[4:] not in post.content
    assert "pressrelay" not in wordpress.page(post).text

"""An album's parts become one post with one gallery."""

import pytest

from tests.helpers.mirror import blocks, by_title, items, pictures
from tests.helpers.recovery import CREATE, UPLOAD
from tests.stand import media


@pytest.mark.quick
def test_late_and_edited_parts_update_the_same_post_also_after_a_restart(relay, channel, wordpress):
    photos = [media.image() for _ in range(5)]
    parts = channel.album("Trip\nOld words", photos[:4], caption_at=2, queue=False)
    for part in (parts[2], parts[1]):
        channel.repeat(part)
    channel.photo("Alone")
    relay.start()
    relay.settle()
    post = by_title(wordpress)["Trip"]
    assert pictures(wordpress, post) == photos[1:3]

    channel.repeat(parts[0])
    relay.settle()
    assert relay.stop() == [0]
    channel.repeat(parts[3])
    channel.edit(parts[2], "Trip\nNew words")
    channel.edit(parts[1], **channel.attachment("photo", photos[4]))
    relay.start()
    relay.settle()

    assert by_title(wordpress).keys() == {"Trip", "Alone"}
    post = wordpress.post(post.id)
    assert pictures(wordpress, post) == [photos[0], photos[4], photos[2], photos[3]]
    assert blocks(post).count("gallery") == 1
    assert "New words" in post.content
    files = {file.id: file.data for file in wordpress.media()}
    assert files[post.featured_media] == photos[0]
    assert len(files) == 6


@pytest.mark.quick
def test_filters_read_all_of_an_albums_captions(relay, channel, wordpress):
    relay.configure_mirror(include_hashtags=["site"], exclude_hashtags=["ad"])
    wanted = channel.album("Wanted #site", 2, caption_at=1, queue=False)
    advert = channel.album("Advert #site", 2, queue=False)
    advert[1] = channel.edit(advert[1], "#ad", queue=False)
    relay.submit([*wanted, *advert])
    relay.start()

    assert relay.settle()["publications"] == {"mapped": 1, "skipped": 1}
    [post] = wordpress.posts()
    assert (post.title, len(pictures(wordpress, post))) == ("Wanted", 2)
    assert len(wordpress.media()) == 2


@pytest.mark.quick
def test_flush_publishes_due_albums_and_its_dry_run_consumes_nothing(
    relay, channel, wordpress, proxy
):
    relay.configure(worker={"media_group_wait_seconds": 3600})
    waiting = relay.submit(channel.album("Not due", 2, queue=False))
    assert "staged" in waiting.stdout

    # The site is down, so this album is due and stays unpublished.
    relay.configure(worker={"media_group_wait_seconds": 0})
    proxy.down()
    relay.submit(channel.album("Due", 2, queue=False), code=1)
    proxy.up()
    before = items(relay)

    assert "Due (publish, 2 files)" in relay.command("flush", "--dry-run").stdout
    assert (items(relay), proxy.writes()) == (before, [])

    relay.command("flush")
    assert by_title(wordpress, status="publish").keys() == {"Due"}
    assert [item["state"] for item in items(relay)] == ["staged", "mapped"]


@pytest.mark.quick
@pytest.mark.parametrize("upload_fails", [False, True])
def test_a_part_that_comes_while_the_draft_is_created_does_not_wait_a_day(
    relay, telegram, channel, proxy, wordpress, upload_fails
):
    relay.configure(worker={"media_group_wait_seconds": 1})
    *first, last = channel.album("Trip", 3, queue=False)
    create = proxy.on(*CREATE).hold_reply()
    if upload_fails:
        proxy.on(*UPLOAD).drop_request()
    relay.start()
    for part in first:
        telegram.push(part)
    create.wait_held()
    telegram.wait_confirmed(telegram.push(last))
    create.release()
    relay.settle()

    (post,) = wordpress.posts("publish")
    assert len(pictures(wordpress, post)) == 3

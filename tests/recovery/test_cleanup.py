"""Cleanup deletes what an interrupted create left behind, and nothing else."""

from tests.recovery.scenes import (
    CREATE,
    DELETE_MEDIA,
    LOOK_UP_MEDIA,
    UPDATE,
    pictures,
    recover,
    shown_images,
    start_submit,
    the_only_post,
)
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

NOW = ("--older-than", "0")


def strand_uploads(relay, channel, proxy, count):
    """An album whose files are uploaded, but whose create is refused."""
    relay.configure(worker={"media_group_wait_seconds": 0})
    refusal = proxy.on(*CREATE, times=ALWAYS).answer(429)
    album = channel.album("The harbour", items=count, queue=False)
    relay.submit(album, code=1)
    return album, refusal


def test_age_limit_and_dry_run_bound_what_is_deleted(relay, channel, proxy, wordpress):
    foreign = wordpress.upload()
    strand_uploads(relay, channel, proxy, 3)
    proxy.clear_log()

    assert "nothing to clean" in relay.command("cleanup").stdout
    assert relay.command("cleanup", *NOW, "--dry-run").stdout.count("deleted") == 3
    assert proxy.writes() == []

    relay.command("cleanup", *NOW, "--limit", "2", "--lease", "20")
    assert len(wordpress.media()) == 2
    relay.configure(worker={"orphan_media_cleanup_after_seconds": 0})
    assert "deleted" in relay.command("flush", code=None).stdout.splitlines()[0]
    assert foreign.id in {attachment.id for attachment in wordpress.media()}


def test_a_dry_run_may_take_longer_than_a_lease(relay, channel, proxy):
    strand_uploads(relay, channel, proxy, 2)
    proxy.on(*LOOK_UP_MEDIA).delay(0.3)

    result = relay.command("cleanup", *NOW, "--dry-run", "--lease", "0.1")

    assert result.stdout.count("would be marked as deleted") == 2


def test_files_that_people_have_put_in_other_posts_are_spared(relay, channel, proxy, wordpress):
    strand_uploads(relay, channel, proxy, 4)
    in_body, featured, on_page, _ = wordpress.media()
    wordpress.create_post("A draft", f'<img src="{in_body.url}">', status="draft")
    wordpress.create_post("An article", "Text", featured_media=featured.id)
    wordpress.create_post("A page", f'<img src="{on_page.url}">', type="page")

    relay.command("cleanup", *NOW)

    assert [m.id for m in wordpress.media()] == [in_body.id, featured.id, on_page.id]


def test_the_files_of_a_draft_whose_id_was_lost_are_kept(
    relay, channel, telegram, proxy, wordpress
):
    proxy.on(*CREATE).drop_reply()
    photo = channel.photo("The harbour", queue=False, date=1_700_000_000)
    relay.submit(photo, code=1)

    assert "in use" in relay.command("cleanup", *NOW).stdout
    relay.submit(photo)

    assert shown_images(wordpress, the_only_post(wordpress)) == pictures(telegram, photo)
    assert len(wordpress.media()) == 1


def test_a_publication_under_a_live_lease_is_left_alone(relay, channel, proxy, wordpress):
    relay.configure(worker={"request_timeout_seconds": 60, "publication_lease_seconds": 10})
    create = proxy.on(*CREATE).hold()
    worker = start_submit(relay, channel.photo("The harbour", queue=False))
    create.wait_held()

    assert "nothing to clean" in relay.command("cleanup", *NOW).stdout
    create.release()

    assert worker.wait() == 0
    assert the_only_post(wordpress).featured_media == wordpress.media()[0].id


def test_a_file_whose_delete_may_land_late_is_never_reused(
    relay, channel, telegram, proxy, wordpress
):
    album, refusal = strand_uploads(relay, channel, proxy, 2)
    late = proxy.on(*DELETE_MEDIA).deliver_late()
    relay.command("cleanup", *NOW, code=1)
    refusal.remove()

    recover(relay)
    late.release()
    late.wait_done()

    assert shown_images(wordpress, the_only_post(wordpress)) == pictures(telegram, *album)
    assert len(wordpress.media()) == 2


def test_beat_cleans_up_after_a_publication_that_failed(relay, channel, proxy, wordpress):
    relay.configure(worker={"orphan_media_cleanup_after_seconds": 1})
    refusal = {"code": "empty_content", "message": "It is empty.", "data": {"status": 400}}
    proxy.on(*CREATE, times=ALWAYS).answer(400, refusal)
    channel.photo("The harbour")

    assert recover(relay)["publications"] == {"failed": 1}
    wait_until(lambda: not wordpress.media(), "the upload to be deleted")

    assert proxy.requests(*DELETE_MEDIA)
    assert proxy.requests(*UPDATE) == []

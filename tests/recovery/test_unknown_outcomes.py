"""Replies that are lost, and requests that land long after they were given up on."""

import pytest

from tests.helpers.recovery import (
    CREATE,
    LOOK_UP,
    PATIENT,
    UPDATE,
    UPLOAD,
    pictures,
    recover,
    recover_with_recheck_after,
    shown_images,
    the_only_post,
)
from tests.stand.proxy import ALWAYS


def land(late):
    late.release()
    late.wait_done()


@pytest.mark.quick
def test_a_late_create_and_a_late_upload_are_deleted_unseen(
    relay, channel, telegram, proxy, wordpress
):
    relay.configure(worker=PATIENT)
    upload, create = proxy.on(*UPLOAD).deliver_late(), proxy.on(*CREATE).deliver_late()
    proxy.on(*UPDATE).after(lambda _: (land(upload), land(create)))
    photo = channel.photo("The harbour")

    recover_with_recheck_after(relay, upload, create)

    assert upload.hits[0].reply.status == create.hits[0].reply.status == 201
    assert shown_images(wordpress, the_only_post(wordpress)) == pictures(telegram, photo)
    assert len(wordpress.media()) == 1


@pytest.mark.quick
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_create_that_lands_just_after_its_look_up_is_no_forgotten_post(
    relay, channel, proxy, wordpress, is_edited
):
    """Taken for one, its draft would count as taken down by a person, and never be published."""
    relay.configure(worker=PATIENT)
    late = proxy.on(*CREATE).deliver_late()
    proxy.on(*LOOK_UP, where=lambda read: "slug" in read.query).after(lambda _: land(late))
    update = channel.post("The harbour\nFirst", queue=False)
    relay.submit(update, code=1)
    if is_edited:
        channel.edit(update, "The harbour\nSecond")

    recover_with_recheck_after(relay, late)

    post = the_only_post(wordpress)
    assert post.status == "publish"
    assert ("Second" if is_edited else "First") in post.content
    assert len(proxy.requests(*CREATE)) == 1


@pytest.mark.quick
def test_a_lost_draft_whose_slug_was_changed_is_published(relay, channel, proxy, wordpress):
    proxy.on(*CREATE).drop_reply()
    relay.submit(channel.post("The harbour", queue=False), code=1)
    (draft,) = wordpress.posts("draft")
    wordpress.update_post(draft.id, slug="a-nice-address")

    recover(relay)

    assert the_only_post(wordpress).id == draft.id


@pytest.mark.quick
def test_a_lost_draft_that_an_editor_has_moved_raises_no_alarm(relay, channel, proxy, wordpress):
    proxy.on(*CREATE).drop_reply()
    relay.submit(channel.post("The harbour", queue=False), code=1)
    (draft,) = wordpress.posts("draft")
    wordpress.update_post(draft.id, slug="a-nice-address", date_gmt="2037-01-01T00:00:00")

    assert recover(relay)["problems"] == []
    assert [post.id for post in wordpress.posts()] == [draft.id]


@pytest.mark.quick
def test_a_late_edit_does_not_outlast_a_newer_one(relay, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    update = channel.post("The harbour\nFirst", queue=False)
    relay.submit(update)
    late = proxy.on(*UPDATE).deliver_late()
    relay.submit(channel.edit(update, "The harbour\nSecond", queue=False), code=1)
    proxy.on(*UPDATE, where=lambda write: b"Third" in write.body).after(lambda _: land(late))
    relay.submit(channel.edit(update, "The harbour\nThird", queue=False))
    assert "Second" in the_only_post(wordpress).content

    recover_with_recheck_after(relay, late)

    assert "Third" in the_only_post(wordpress).content


@pytest.mark.quick
def test_a_late_upload_for_an_edit_is_deleted_too(relay, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    update = channel.post("The harbour", queue=False)
    relay.submit(update)
    late = proxy.on(*UPLOAD).deliver_late()
    proxy.on(*UPDATE).after(lambda _: land(late))
    channel.edit(update, "The harbour", text=None, **channel.attachment("photo"))

    recover_with_recheck_after(relay, late)

    assert late.hits[0].reply.status == 201
    assert [file.id for file in wordpress.media()] == [the_only_post(wordpress).featured_media]


@pytest.mark.quick
def test_a_draft_that_is_trashed_during_a_long_upload_stays_so(relay, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    proxy.on(*UPLOAD).delay(5).after(lambda _: wordpress.trash_post(wordpress.posts()[0].id))

    assert "removed" in relay.submit(channel.video("The harbour", queue=False)).stdout
    assert wordpress.ever_public() == []


@pytest.mark.quick
def test_a_failed_look_up_is_not_taken_for_absent(relay, channel, proxy, wordpress):
    proxy.on(*CREATE).drop_reply()
    proxy.on(*LOOK_UP).answer(500)
    proxy.on(*LOOK_UP).answer(200, "<html>Checking your browser</html>")
    proxy.on(*LOOK_UP).drop_reply()
    channel.post("The harbour")

    recover(relay)

    the_only_post(wordpress)
    assert len(proxy.requests(*CREATE)) == 1


def test_a_create_that_crashed_halfway_is_written_whole(relay, channel, wordpress):
    relay.configure_mirror(sync_tags_from_hashtags=True)
    wordpress.add_plugin("""
        add_action('rest_insert_post', function ($post, $request, $creating) {
            if ($creating) { no_such_function(); }
        }, 10, 3);
    """)
    channel.photo("The harbour #sea")

    recover(relay)

    post = the_only_post(wordpress)
    assert (post.tags, post.featured_media) == (["sea"], wordpress.media()[0].id)


@pytest.mark.parametrize("lost", [CREATE, UPDATE], ids=["id unknown", "id known"])
@pytest.mark.quick
def test_a_draft_that_a_person_trashed_stays_in_the_trash(relay, channel, proxy, wordpress, lost):
    rule = proxy.on(*lost)
    rule.drop_reply() if lost is CREATE else rule.drop_request()
    relay.submit(channel.post("The harbour", queue=False), code=1)
    wordpress.trash_post(wordpress.posts()[0].id)

    assert recover(relay)["publications"] == {"removed": 1}

    assert [post.status for post in wordpress.posts()] == ["trash"]
    assert wordpress.ever_public() == []


@pytest.mark.quick
def test_a_draft_that_a_person_deleted_is_not_created_again(relay, channel, proxy, wordpress):
    proxy.on(*UPDATE, times=ALWAYS).answer(503)
    update = channel.post("The harbour", queue=False)
    relay.submit(update, code=1)
    wordpress.delete_post(wordpress.posts()[0].id)
    proxy.clear_rules()

    assert "removed" in relay.submit(update).stdout
    assert wordpress.posts() == []


@pytest.mark.quick
def test_the_recheck_of_a_create_leaves_an_editors_work_alone(relay, channel, proxy, wordpress):
    proxy.on(*CREATE).drop_reply()
    update = channel.post("The harbour\nAt dawn", queue=False)
    relay.submit(update, code=None)
    relay.submit(update)
    wordpress.update_post(wordpress.posts()[0].id, title="An editor's title", status="draft")

    recover(relay)

    assert [(p.title, p.status) for p in wordpress.posts()] == [("An editor's title", "draft")]


@pytest.mark.quick
def test_a_file_that_was_deleted_after_review_is_uploaded_again(
    relay, channel, telegram, wordpress
):
    first = channel.attachment("photo")
    original = channel.post("The harbour", queue=False, **first)
    relay.submit(original)
    relay.submit(channel.edit(original, queue=False, **channel.attachment("photo")))
    (replaced,) = relay.list("review")
    wordpress.rest("DELETE", f"/wp/v2/media/{replaced['attachment_id']}", force=True)

    relay.submit(channel.edit(original, queue=False, **first))

    assert shown_images(wordpress, the_only_post(wordpress)) == pictures(telegram, original)


def test_an_upload_whose_slug_was_changed_is_still_reused(relay, channel, proxy, wordpress):
    wordpress.add_plugin("""
        add_filter('wp_insert_attachment_data', fn ($file) => ['post_name' => uniqid()] + $file);
    """)
    proxy.on(*UPDATE).answer(503)
    channel.photo("The harbour")

    recover(relay)

    assert [file.id for file in wordpress.media()] == [the_only_post(wordpress).featured_media]

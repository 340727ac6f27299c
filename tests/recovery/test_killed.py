"""A process is killed in each gap of the protocol. On PostgreSQL, it and the site are real."""

import pytest

from tests.helpers.recovery import (
    CREATE,
    CREATE_TAG,
    DELETE_MEDIA,
    DELETE_POST,
    LOOK_UP,
    LOOK_UP_MEDIA,
    READ,
    UPDATE,
    UPLOAD,
    kill_at,
    land_twins,
    pictures,
    recover,
    recover_with_recheck_after,
    shown_images,
    start_submit,
    the_only_post,
)

pytestmark = [pytest.mark.quick, pytest.mark.usefixtures("database_url")]


def gaps(**named):
    return pytest.mark.parametrize(("request_", "moment"), named.values(), ids=named)


@gaps(
    claimed=(CREATE_TAG, "before"),
    tag_created=(CREATE_TAG, "after"),
    create_recorded=(CREATE, "before"),
    draft_created=(CREATE, "after"),
    ledger_row_written=(UPLOAD, "before"),
    file_uploaded=(UPLOAD, "after"),
    publish_recorded=(UPDATE, "before"),
    published=(UPDATE, "after"),
)
def test_a_create_is_finished_once(relay, channel, telegram, proxy, wordpress, request_, moment):
    relay.configure_mirror(sync_tags_from_hashtags=True)
    album = channel.album("The harbour\nAt dawn #Море", items=2, queue=False)
    relay.configure(worker={"media_group_wait_seconds": 0})

    kill_at(proxy, request_, moment, lambda: start_submit(relay, *album))
    assert recover(relay)["publications"] == {"mapped": 1}

    post = the_only_post(wordpress)
    assert (post.title, post.tags) == ("The harbour", ["Море"])
    assert shown_images(wordpress, post) == pictures(telegram, *album)
    assert [file.parent for file in wordpress.media()] == [post.id] * 2
    assert len(wordpress.tags()) == 1


@gaps(
    post_read=(READ, "after"),
    ledger_row_written=(UPLOAD, "before"),
    file_uploaded=(UPLOAD, "after"),
    write_recorded=(UPDATE, "before"),
    written=(UPDATE, "after"),
)
@pytest.mark.slow
def test_an_edit_is_finished_once(relay, channel, telegram, proxy, wordpress, request_, moment):
    original = channel.photo("The harbour\nAt dawn", queue=False)
    relay.submit(original)
    edit = channel.edit(
        original, "The harbour\nAt dusk", queue=False, **channel.attachment("photo")
    )

    kill_at(proxy, request_, moment, lambda: start_submit(relay, edit))
    recover(relay)

    post = the_only_post(wordpress)
    assert "At dusk" in post.content
    assert shown_images(wordpress, post) == pictures(telegram, edit)
    # The picture that the edit replaced is left for a person to delete.
    assert [attachment.data for attachment in wordpress.media()] == pictures(
        telegram, original, edit
    )


@pytest.mark.slow
def test_an_edit_back_to_the_old_text_corrects_an_unrecorded_write(
    relay, channel, proxy, wordpress
):
    original = channel.post("The harbour\nAt dawn", queue=False)
    relay.submit(original)
    edit = channel.edit(original, "The harbour\nAt dusk", queue=False)
    kill_at(proxy, UPDATE, "after", lambda: start_submit(relay, edit))
    assert "At dusk" in the_only_post(wordpress).content

    channel.edit(original, "The harbour\nAt dawn")
    recover(relay)

    assert "At dawn" in the_only_post(wordpress).content


@gaps(
    lost_draft_found=(LOOK_UP, "after"),
    draft_adopted=(DELETE_POST, "before"),
    spare_draft_deleted=(DELETE_POST, "after"),
)
@pytest.mark.slow
def test_recovery_itself_is_finished(relay, channel, proxy, wordpress, request_, moment):
    kill_at(
        proxy,
        CREATE,
        "after",
        lambda: start_submit(relay, channel.post("Twice\nSent", queue=False)),
    )
    (draft,) = wordpress.posts()
    same = {name: getattr(draft, name) for name in ("slug", "status", "excerpt", "date_gmt")}
    wordpress.create_post(draft.title, draft.content, **same)

    kill_at(proxy, request_, moment, relay.start)
    recover(relay)

    assert the_only_post(wordpress).id == draft.id


@gaps(
    upload_found=(LOOK_UP_MEDIA, "after"),
    proven_unused=(LOOK_UP, "after"),
    doomed=(DELETE_MEDIA, "before"),
    deleted=(DELETE_MEDIA, "after"),
)
@pytest.mark.slow
def test_an_interrupted_cleanup_costs_no_picture(
    relay, channel, telegram, proxy, wordpress, request_, moment
):
    (photo,), _ = land_twins(relay, channel, proxy, wordpress)

    kill_at(proxy, request_, moment, lambda: relay.start("cleanup", "--older-than", "0"))
    recover_with_recheck_after(relay)

    assert shown_images(wordpress, the_only_post(wordpress)) == pictures(telegram, photo)
    assert len(wordpress.media()) == 1

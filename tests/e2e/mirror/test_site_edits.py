"""What people do to a post on the site outlasts the author's edits and our own recovery."""

import time

import pytest

from shared.wordpress.excerpt import plain_line
from shared.wordpress.marks import without_marks
from tests.helpers.mirror import EDITORS_NOTE, by_title, items
from tests.helpers.recovery import CREATE, PATIENT, UPDATE, recover_with_recheck_after
from tests.stand.exports import History


def post(channel, text):
    """From a minute ago, so that every save on the site falls in a later second."""
    return channel.post(text, date=int(time.time()) - 60, queue=False)


def add_note(wordpress, **fields):
    (found,) = wordpress.posts()
    wordpress.update_post(found.id, content=found.content + EDITORS_NOTE, **fields)


def test_the_authors_fix_joins_the_editors_work(relay, channel, wordpress):
    relay.configure_mirror(sync_tags_from_hashtags=True)
    update = post(channel, "Ferries\nThey sial daily.\n\nFares rise.\n#lake #old")
    relay.submit(update)
    picked = wordpress.create_tag("Picked")
    add_note(wordpress, tags=[*wordpress.posts()[0].tag_ids, picked.id], excerpt="Their own")

    for day in ("daily", "hourly"):
        text = f"Ferries\nThey sail {day}.\n\nFares rise.\n#lake #new"
        relay.submit(channel.edit(update, text, queue=False))

        (merged,) = wordpress.posts()
        assert f"They sail {day}." in merged.content and merged.content.endswith(EDITORS_NOTE)
        assert (sorted(merged.tags), merged.excerpt) == (["Picked", "lake", "new"], "Their own")
        assert items(relay)[0]["warnings"] == []


@pytest.mark.parametrize("choice", ["--use-telegram", "--keep-site"])
@pytest.mark.quick
def test_in_a_collision_the_editors_stays_until_the_operator_decides(
    relay, channel, wordpress, choice
):
    update = post(channel, "Ferries\nThey sail at nine.\n\nFares rise in Mya.")
    relay.submit(update)
    (ours,) = wordpress.posts()
    theirs = ours.content.replace("nine", "9:00") + EDITORS_NOTE
    wordpress.update_post(ours.id, content=theirs, title="Boats")

    text = "New ferries\nThey sail at ten.\n\nFares rise in May."
    told = relay.submit(channel.edit(update, text, queue=False)).stderr

    (kept,) = wordpress.posts()
    assert (kept.title, kept.body) == ("Boats", without_marks(theirs).replace("Mya", "May"))
    assert "ten" not in kept.excerpt
    assert "its body and title changed on the site" in told and "resolve p1 --use-telegram" in told
    assert "1 post changed on the site" in relay.status()["problems"][0]
    assert [item["id"] for item in relay.list("conflict")] == ["p1"]

    relay.command("resolve", "p1", choice)

    (settled,) = wordpress.posts()
    if choice == "--use-telegram":
        assert settled.title == "New ferries" and "at ten" in settled.excerpt
        assert settled.body == kept.body.replace("9:00", "ten")
    else:
        assert (settled.title, settled.content) == (kept.title, kept.content)
        relay.submit(channel.edit(update, f"{text}\n\nMore words.", queue=False))
        assert "ten" not in settled.excerpt + wordpress.posts()[0].excerpt
    assert items(relay)[0]["warnings"] == [] == relay.status()["problems"]
    assert "nothing to resolve" in relay.command("resolve", "p1", choice, code=2).stderr


@pytest.mark.quick
def test_without_keep_site_edits_the_author_overwrites(relay, channel, wordpress):
    relay.configure_mirror(keep_site_edits=False)
    update = post(channel, "Ferries\nThey sial daily.")
    relay.submit(update)
    add_note(wordpress)

    relay.submit(channel.edit(update, "Ferries\nThey sail daily.", queue=False))

    assert "sail" in wordpress.posts()[0].content and "note" not in wordpress.posts()[0].content


@pytest.mark.quick
def test_a_reaction_to_an_imported_post_keeps_the_editors_work(
    relay, telegram, channel, wordpress, tmp_path
):
    update = post(channel, "Ferries\n<b>They <i>sail</i> daily.</b>")
    history = History(channel.id)
    history.copy(update, telegram)
    relay.command("import", history.write(tmp_path / "export"))
    add_note(wordpress)

    relay.submit(channel.edit(update, queue=False))

    assert wordpress.posts()[0].content.endswith(EDITORS_NOTE)
    assert items(relay)[0]["warnings"] == []


@pytest.mark.parametrize("is_seen_public", [True, False])
@pytest.mark.quick
def test_after_a_lost_reply_a_post_that_an_editor_unpublished_stays_so(
    relay, channel, proxy, wordpress, is_seen_public
):
    relay.configure(worker=PATIENT)
    proxy.on(*UPDATE).drop_reply()
    relay.submit(post(channel, "Ferries\nThey sail daily."), code=1)
    if is_seen_public:
        relay.command("retry", "p1")
    wordpress.update_post(wordpress.wait_for_posts()[0].id, status="draft")

    recover_with_recheck_after(relay)

    assert [found.status for found in wordpress.posts()] == ["draft"]
    # Unseen, the publish may as well have been lost on its way, so the operator is asked.
    assert len(items(relay)[0]["warnings"]) == (not is_seen_public)


@pytest.mark.parametrize("keeps", [True, False])
@pytest.mark.quick
def test_the_recheck_of_an_edit_undoes_no_later_change(relay, channel, proxy, wordpress, keeps):
    relay.configure(worker=PATIENT)
    relay.configure_mirror(keep_site_edits=keeps)
    update = post(channel, "Ferries\nThey sial daily.")
    relay.submit(update)
    proxy.on(*UPDATE).drop_reply()
    relay.submit(channel.edit(update, "New ferries\nThey sail daily.", queue=False), code=1)
    relay.command("retry", "p1")
    add_note(wordpress, title="Boats")
    before = wordpress.posts()

    recover_with_recheck_after(relay)

    assert wordpress.posts() == before and "sail" in before[0].content
    assert items(relay)[0]["warnings"] == []


@pytest.mark.quick
def test_the_recheck_deletes_only_the_draft_that_holds_what_was_sent(
    relay, channel, proxy, wordpress
):
    relay.configure(worker=PATIENT)
    late = proxy.on(*CREATE).deliver_late()
    relay.submit(post(channel, "Ferries\nThey sail daily."), code=1)
    relay.command("retry", "p1")
    (ours,) = wordpress.posts()
    same = {"status": "draft", "slug": ours.slug, "date_gmt": ours.date_gmt}
    clone = wordpress.create_post(ours.title, "Rewritten", excerpt=ours.excerpt, **same)
    late.release()
    late.wait_done()
    assert [found.slug[: len(ours.slug)] for found in wordpress.posts()] == [ours.slug] * 3

    recover_with_recheck_after(relay)

    assert [found.id for found in wordpress.posts()] == [ours.id, clone.id]


@pytest.mark.quick
def test_a_draft_that_an_editor_found_first_keeps_their_work(relay, channel, proxy, wordpress):
    proxy.on(*CREATE).drop_reply()
    relay.submit(post(channel, "Ferries\nThey sail daily."), code=1)
    add_note(wordpress)

    relay.command("retry", "p1")

    assert by_title(wordpress)["Ferries"].content.endswith(EDITORS_NOTE)


def test_a_correction_that_a_page_builder_hides_is_flagged(relay, channel, wordpress):
    update = post(channel, "Ferries\nThey sail at nine. Bring a coat.")
    relay.submit(update)
    builder = wordpress.add_plugin("""
        add_filter('the_content', fn () =>
            get_post()->post_excerpt . '<div>They sail at nine. Bring a coat.</div>');
    """)

    def warnings_after(words):
        relay.submit(channel.edit(update, f"Ferries\n{words}", queue=False))
        assert words in plain_line(wordpress.posts()[0].content)
        return items(relay)[0]["warnings"]

    assert "page builder" in warnings_after("They sail at ten. Bring a coat.")[0]
    builder.unlink()
    assert warnings_after("They sail at 10 -- it's 2x faster :)") == []


@pytest.mark.quick
def test_a_retraction_and_its_end_leave_an_unpublished_post_so(relay, channel, wordpress):
    relay.configure_mirror(exclude_hashtags=["hide"])
    update = post(channel, "Ferries\nThey sail daily.")
    relay.submit(update)
    wordpress.update_post(wordpress.posts()[0].id, status="draft")
    relay.submit(channel.edit(update, "Ferries\nThey sail daily. #hide", queue=False))
    relay.submit(channel.edit(update, "Ferries\nThey sail daily.", queue=False))
    assert wordpress.posts()[0].status == "draft"


@pytest.mark.quick
def test_a_late_writes_tag_goes_and_the_editors_stays(relay, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    relay.configure_mirror(sync_tags_from_hashtags=True)
    update = post(channel, "Ferries\nThey sail.\n#one")
    relay.submit(update)
    picked = wordpress.create_tag("Picked")
    ours = wordpress.posts()[0]
    wordpress.update_post(ours.id, tags=[*ours.tag_ids, picked.id])
    late = proxy.on(*UPDATE).deliver_late()
    relay.submit(channel.edit(update, "Ferries\nThey sail.\n#two", queue=False), code=1)
    relay.submit(channel.edit(update, "Ferries\nThey sail.\n#three", queue=False))
    late.release()
    late.wait_done()
    recover_with_recheck_after(relay)
    assert sorted(wordpress.posts()[0].tags) == ["Picked", "three"]


def test_a_sites_filter_and_a_lost_reply_make_no_conflict(relay, channel, proxy, wordpress):
    wordpress.add_plugin(
        """add_filter('content_save_pre', fn ($c) => str_replace(' - ', ' — ', $c));"""
    )
    relay.configure(worker=PATIENT)
    update = post(channel, "Ferries\nThey sail - at nine.")
    relay.submit(update)
    proxy.on(*UPDATE).drop_reply()
    relay.submit(channel.edit(update, "Ferries\nThey sail - at ten.", queue=False), code=1)
    relay.command("retry", "p1")
    assert items(relay)[0]["warnings"] == []
    relay.submit(channel.edit(update, "Ferries\nThey sail - at six.", queue=False))
    assert "six" in wordpress.posts()[0].content


@pytest.mark.quick
def test_a_retraction_that_has_landed_explains_no_later_unpublishing(
    relay, channel, proxy, wordpress
):
    relay.configure(worker=PATIENT)
    relay.configure_mirror(exclude_hashtags=["hide"])
    update = post(channel, "Ferries\nThey sail.")
    relay.submit(update)
    proxy.on(*UPDATE).drop_reply()
    relay.submit(channel.edit(update, "Ferries\nThey sail. #hide", queue=False), code=1)
    relay.command("retry", "p1")
    relay.submit(channel.edit(update, "Ferries\nThey sail.", queue=False))
    assert wordpress.posts()[0].status == "publish"
    wordpress.update_post(wordpress.posts()[0].id, status="draft")
    recover_with_recheck_after(relay)
    assert wordpress.posts()[0].status == "draft"


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.quick
def test_an_edit_that_an_editor_reverted_unseen_is_not_repeated(
    relay, channel, proxy, wordpress, is_whole
):
    relay.configure(worker=PATIENT)
    update = post(channel, "Ferries\nThey sail at nine.")
    relay.submit(update)
    (ours,) = wordpress.posts()
    proxy.on(*UPDATE).drop_reply()
    relay.submit(channel.edit(update, "Boats\nThey sail at ten.", queue=False), code=1)
    assert "ten" in wordpress.posts()[0].content
    time.sleep(1.1)
    excerpt = {"excerpt": ours.excerpt} if is_whole else {}
    wordpress.update_post(ours.id, content=ours.content, title=ours.title, **excerpt)

    recover_with_recheck_after(relay)

    assert [(each.title, each.content) for each in wordpress.posts()] == [("Ferries", ours.content)]
    # With no trace of the edit left, it may as well have been lost on its way.
    assert len(items(relay)[0]["warnings"]) == is_whole


@pytest.mark.quick
def test_a_late_writes_cover_is_not_taken_for_an_editors(relay, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    update = channel.photo("Ferries\nOne", queue=False)
    relay.submit(update)
    late = proxy.on(*UPDATE).deliver_late()
    for words, code in (("Two", 1), ("Three", 0)):
        swap = channel.attachment("photo")
        relay.submit(channel.edit(update, f"Ferries\n{words}", queue=False, **swap), code=code)
    (newest,) = wordpress.posts()
    late.release()

    recover_with_recheck_after(relay, late)

    assert wordpress.posts()[0].featured_media == newest.featured_media

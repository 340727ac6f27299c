"""Cleanup and the recheck delete a fresh twin and an abandoned draft, and nothing else."""

import pytest

from tests.helpers.database import database_of
from tests.helpers.mirror import items
from tests.helpers.recovery import (
    CREATE,
    DELETE_MEDIA,
    DELETE_POST,
    LOOK_UP_MEDIA,
    UPDATE,
    land_twins,
    pictures,
    recover,
    recover_with_recheck_after,
    shown_images,
    start_submit,
    the_only_post,
)
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

NOW = ("--older-than", "0")
REFUSAL = {"code": "not_here", "message": "Not this post.", "data": {"status": 400}}


def strand_uploads(relay, channel, proxy, count):
    """An album whose files are uploaded, but whose publish is refused."""
    relay.configure(worker={"media_group_wait_seconds": 0})
    proxy.on(*UPDATE, times=ALWAYS).answer(429)
    relay.submit(channel.album("The harbour", items=count, queue=False), code=1)


def for_review(relay):
    return {item["attachment_id"] for item in items(relay, "review")}


@pytest.mark.quick
def test_age_limit_and_dry_run_bound_what_is_settled(relay, channel, proxy, wordpress):
    strand_uploads(relay, channel, proxy, 3)
    proxy.clear_log()

    assert "nothing to clean" in relay.command("cleanup").stdout
    assert relay.command("cleanup", *NOW, "--dry-run").stdout.count("left for review") == 3
    assert for_review(relay) == set()

    relay.command("cleanup", *NOW, "--limit", "2", "--lease", "20")
    assert (len(for_review(relay)), proxy.writes()) == (2, [])
    relay.configure(worker={"orphan_media_cleanup_after_seconds": 0})
    assert "left for review" in relay.command("flush", code=None).stdout.splitlines()[0]

    proxy.clear_rules()
    relay.command("flush")
    assert shown_images(wordpress, the_only_post(wordpress)) == [f.data for f in wordpress.media()]
    assert for_review(relay) == set()


@pytest.mark.quick
def test_cleanup_and_publishing_share_a_sites_requests(relay, channel, proxy):
    relay.configure(sites={"blog": {"max_requests": 1}}, worker={"retry_base_seconds": 100})
    strand_uploads(relay, channel, proxy, 2)
    held = proxy.on(*CREATE).hold()
    channel.post("Another")
    relay.start()
    held.wait_held()

    relay.command("cleanup", *NOW)

    assert (proxy.peak_concurrency, for_review(relay)) == (1, set())


@pytest.mark.quick
def test_a_dry_run_may_take_longer_than_a_lease(relay, channel, proxy):
    strand_uploads(relay, channel, proxy, 2)
    proxy.on(*LOOK_UP_MEDIA).delay(0.3)

    result = relay.command("cleanup", *NOW, "--dry-run", "--lease", "0.1")

    assert result.stdout.count("would be marked as left for review") == 2


@pytest.mark.slow
def test_a_twin_that_anything_uses_is_left_for_review(relay, channel, proxy, wordpress):
    relay.configure(sites={"blog": wordpress.settings("admin", url=proxy.url)})
    wordpress.add_plugin("""add_action('init', function () {
        register_post_type('recipe', ['public' => true, 'show_in_rest' => true,
            'supports' => ['title', 'editor', 'thumbnail']]);
        register_post_meta('post', 'hero', ['show_in_rest' => true, 'single' => true]);
        register_sidebar(['id' => 'side']);
    });""")
    # Ids that no other number on the site is taken for.
    wordpress.php('$wpdb->query("ALTER TABLE $wpdb->posts AUTO_INCREMENT = 700000");')
    post = wordpress.create_post

    def image(file):
        return f'<img src="{file.url}">'

    def as_admin(route, **fields):
        wordpress.rest("POST", f"/wp/v2/{route}", user="admin", **fields)

    uses = [
        lambda file: post(content=f'[gallery ids="1,{file.id}"]', status="draft"),
        lambda file: post(content=f'<!-- wp:gallery {{"ids":[{file.id}]}} /-->', type="page"),
        lambda file: post(content=image(file), type="wp_block"),
        lambda file: post(content=image(file), type="recipe"),
        lambda file: post(featured_media=file.id, type="recipe"),
        lambda file: post(meta={"hero": str(file.id)}),
        lambda file: as_admin(f"media/{file.id}", post=post().id),
        lambda file: as_admin("settings", site_logo=file.id),
        lambda file: as_admin("settings", site_icon=file.id),
        lambda file: as_admin("templates", slug="cover", content=image(file)),
        lambda file: as_admin(
            "widgets", id_base="block", sidebar="side", instance={"raw": {"content": image(file)}}
        ),
    ]
    _, (unused, *used) = land_twins(relay, channel, proxy, wordpress, len(uses) + 1)
    for use, file in zip(uses, used, strict=True):
        use(file)

    recover_with_recheck_after(relay)

    assert for_review(relay) == {file.id for file in used}
    assert [request.route for request in proxy.requests(*DELETE_MEDIA)] == [
        f"/wp/v2/media/{unused.id}"
    ]


@pytest.mark.parametrize("doubt", ["an Author cannot see all posts", "it has lain for a while"])
def test_a_twin_is_left_for_review_if_its_use_cannot_be_ruled_out(
    relay, channel, proxy, wordpress, doubt
):
    if "Author" in doubt:
        relay.configure(sites={"blog": wordpress.settings("author", url=proxy.url)})
    _, (twin,) = land_twins(relay, channel, proxy, wordpress)
    if "Author" not in doubt:
        with database_of(relay) as database, database.transaction() as session:
            session.connection().exec_driver_sql("UPDATE uploads SET created_at = created_at - 300")

    relay.command("cleanup", *NOW)

    assert (for_review(relay), len(wordpress.media())) == ({twin.id}, 2)


@pytest.mark.quick
def test_the_files_of_a_post_whose_reply_was_lost_are_in_use(relay, channel, proxy):
    proxy.on(*UPDATE).drop_reply()
    relay.submit(channel.photo("The harbour", queue=False), code=1)

    assert "in use" in relay.command("cleanup", *NOW).stdout


def test_a_refused_login_does_not_make_a_drafts_files_seem_absent(relay, channel, proxy):
    strand_uploads(relay, channel, proxy, 2)
    relay.configure(sites={"blog": {"application_password": "not the right one"}})

    assert "could not be checked" in relay.command("cleanup", *NOW, code=1).stderr


@pytest.mark.quick
def test_a_publication_under_a_live_lease_is_left_alone(relay, channel, proxy, wordpress):
    relay.configure(worker={"request_timeout_seconds": 60, "publication_lease_seconds": 10})
    publish = proxy.on(*UPDATE).hold()
    worker = start_submit(relay, channel.photo("The harbour", queue=False))
    publish.wait_held()

    assert "nothing to clean" in relay.command("cleanup", *NOW).stdout
    publish.release()

    assert worker.wait() == 0
    assert the_only_post(wordpress).featured_media == wordpress.media()[0].id


@pytest.mark.quick
def test_beat_deletes_an_abandoned_draft_unless_it_hides_a_file_or_was_changed(
    relay, channel, proxy, wordpress
):
    relay.configure_mirror(exclude_hashtags=["oops"])
    relay.configure(worker={"retry_base_seconds": 0.01})
    for route in ("/batch/v1", UPDATE[1]):
        proxy.on("POST", route, times=ALWAYS).answer(400, REFUSAL)
    filtered, *others = (
        write(title, queue=False, date=1_700_000_000)
        for write, title in [
            *((channel.post, title) for title in ("Filtered", "Failed", "Changed")),
            (channel.photo, "Photo"),
        ]
    )
    relay.submit([filtered, *others], code=1)
    relay.submit(channel.edit(filtered, "Filtered #oops", queue=False))
    drafts = {post.title: post.id for post in wordpress.posts("draft")}
    wordpress.update_post(drafts["Changed"], content="An editor's words")
    relay.configure(worker={"orphan_media_cleanup_after_seconds": 0.5})

    relay.start().wait_for_log("hides files")
    (file,) = wordpress.media()
    assert (for_review(relay), file.parent) == ({file.id}, drafts["Photo"])
    wordpress.delete_post(file.id)

    wait_until(lambda: sum(item["post_id"] is None for item in items(relay, "failed")) == 2)
    assert [post.title for post in wordpress.posts()] == ["Changed"]
    assert (len(items(relay, "skipped")), for_review(relay)) == (1, set())


@pytest.mark.quick
def test_a_draft_whose_delete_may_land_late_is_never_published(
    relay, channel, telegram, proxy, wordpress
):
    relay.configure_mirror(exclude_hashtags=["oops"])
    update = channel.post("The harbour", queue=False, date=1_700_000_000)
    proxy.on(*UPDATE).answer(429)
    relay.submit(update, code=1)
    relay.submit(channel.edit(update, "The harbour #oops", queue=False))
    late = proxy.on(*DELETE_POST).deliver_late()
    relay.command("cleanup", *NOW, code=1)

    edit = channel.edit(update, "The harbour", text=None, **channel.attachment("photo"))
    recover(relay)
    late.release()
    late.wait_done()

    assert shown_images(wordpress, the_only_post(wordpress)) == pictures(telegram, edit)

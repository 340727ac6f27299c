"""A site that has no room for a file, or none for one so big."""

from io import BytesIO

from PIL import Image

from tests.helpers.mirror import by_title, items, wait_for_problem
from tests.stand import media
from tests.stand.exports import History
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

UPLOAD = ("POST", "/wp/v2/media")


def refusal(code, message):
    return {"code": code, "message": message, "data": {"status": 400}}


def test_a_full_site_holds_up_only_posts_with_files_and_says_so(relay, channel, proxy, wordpress):
    relay.configure(worker={"retry_base_seconds": 0.02})
    over_quota = refusal("rest_upload_limited_space", "Not enough space to upload. 9 KB needed.")
    quota = proxy.on(*UPLOAD, times=ALWAYS).answer(400, over_quota)
    channel.photo("Waits", picture := media.image())
    relay.start()
    wait_for_problem(
        relay, "refuses pressrelay: WordPress answered 400 (rest_upload_limited_space)"
    )

    channel.post("Only words")
    wait_until(lambda: items(relay, "mapped"))
    assert "raise the site's quota" in relay.status()["problems"][0]
    assert relay.status()["problems"][0].startswith("Site blog refuses pressrelay:")

    disk = wordpress.add_plugin("""
        add_filter('upload_dir', fn ($folder) => ['path' => ABSPATH . 'index.php/x'] + $folder);
    """)
    quota.remove()
    wait_for_problem(
        relay, "refuses pressrelay: WordPress answered 500 (rest_upload_sideload_error)"
    )
    assert by_title(wordpress, status="publish").keys() == {"Only words"}
    disk.unlink()

    assert relay.settle()["problems"] == []
    [file] = wordpress.media()
    assert (by_title(wordpress)["Waits"].featured_media, file.data) == (file.id, picture)


def test_a_photo_over_the_limit_gets_the_largest_size_that_passes(
    relay, telegram, channel, proxy, wordpress
):
    wordpress.limit_body("1m")
    middle = media.image(320, 240)
    sizes = channel.attachment("photo", media.image(1280, 960), size=2 * 2**20)["photo"]
    for width, data in ((320, middle), (800, media.image(800, 600))):
        sizes.append(telegram.add_file(data, "photos", ".jpg") | {"width": width, "height": width})
    too_big = refusal("rest_upload_file_too_big", "This file is too big.")
    proxy.on(*UPLOAD, skip=1).answer(400, too_big)
    update = channel.post("Heavy", queue=False, photo=sizes)

    relay.submit(update)
    wordpress.limit_body("20m")
    relay.submit(channel.edit(update, "Edited", queue=False))

    [post], [file] = wordpress.posts("publish"), wordpress.media()
    assert (post.title, post.featured_media, file.data) == ("Edited", file.id, middle)
    assert [upload.status for upload in proxy.requests(*UPLOAD)] == [413, 400, 201]


def test_an_exports_photo_is_shrunk_until_it_passes(relay, channel, wordpress, tmp_path):
    wordpress.add_plugin("""add_filter('wp_handle_sideload_prefilter', fn ($file) =>
        getimagesize($file['tmp_name'])[0] > 1000 ? ['error' => 'Zu groß'] + $file : $file);""")
    history = History(channel.id)
    history.photo("Heavy", media.image(1600, 1200), width=1600, height=1200)

    relay.command("import", history.write(tmp_path / "export"))

    [post], [file] = wordpress.posts("publish"), wordpress.media()
    assert (post.featured_media, Image.open(BytesIO(file.data)).size) == (file.id, (800, 600))

import pytest

from tests.unit.mirror.posts import file, message, photo, post


def test_the_largest_size_is_wanted_and_described():
    sizes = [file("big", width=900, height=900), file("small", width=90, height=90)]
    (wanted,) = post(message(photo=sizes, caption="Gulls #sea")).article.files
    assert (wanted.key, wanted.name, wanted.alt_text) == ("big", "photo.jpg", "Gulls")


@pytest.mark.parametrize(
    ("cover", "featured", "blocks"),
    [("featured", 1, []), ("both", 1, ["image"]), ("body", 0, ["image"])],
)
def test_the_cover_setting_places_a_lone_photo(cover, featured, blocks):
    rendered = post(photo("a"), cover=cover)
    assert (rendered.page.featured_media, rendered.blocks) == (featured, blocks)


@pytest.mark.parametrize(
    ("field", "details", "block", "name"),
    [
        ("video", {"file_name": "Trip.MOV", "mime_type": "video/quicktime"}, "video", "Trip.mov"),
        ("video_note", {}, "video", "video.mp4"),
        ("animation", {"file_name": "cat.gif", "mime_type": "video/mp4"}, "video", "cat.mp4"),
        ("animation", {"mime_type": "image/gif"}, "image", "animation.gif"),
        ("audio", {"file_name": "a.opus", "mime_type": "audio/ogg"}, "audio", "a.ogg"),
        ("voice", {}, "audio", "voice.ogg"),
        ("document", {"file_name": "..\\../Отчёт.docx"}, "file", "Отчёт.docx"),
        ("document", {"mime_type": "application/pdf"}, "file", "document.pdf"),
        ("sticker", {}, "image", "sticker.webp"),
        ("sticker", {"is_video": True}, "video", "animation.webm"),
    ],
)
def test_each_file_gets_its_block_and_a_name_that_wordpress_takes(field, details, block, name):
    rendered = post(message(**{field: file("f", **details)}))
    assert rendered.blocks == [block]
    assert [wanted.name for wanted in rendered.article.files] == [name]


def test_a_files_title_is_text():
    rendered = post(message(document=file("d", file_name="<b>&.pdf")))
    assert rendered.article.files[0].title == "<b>&.pdf"
    assert rendered.texts("a")[0] == "<b>&.pdf"


def test_an_animation_loops_and_is_not_repeated_as_a_document():
    rendered = post(message(animation=file("a"), document=file("a")))
    assert rendered.blocks == ["video"]
    assert rendered.select("video[autoplay][loop][muted]")


def test_a_web_page_is_never_uploaded():
    rendered = post(message(document=file("d", file_name="page.HTML")))
    assert rendered.article.files == ()
    assert rendered.links == ["https://t.me/harbour/7"]


def test_an_album_is_one_gallery_in_order_wherever_the_caption_is():
    rendered = post(photo("a"), message(video=file("v")), photo("b", "Trip\nText"), photo("c"))
    assert rendered.blocks == ["gallery", "image", "image", "image", "video", "paragraph"]
    assert [src[-1] for src in rendered.values("img", "src")] == ["a", "b", "c"]
    assert (rendered.title, rendered.page.featured_media) == ("Trip", 1)


def test_every_caption_of_an_album_is_kept_and_describes_its_photo():
    rendered = post(photo("a", "Dawn"), photo("b", "Dusk"), photo("c"))
    assert (rendered.title, rendered.words) == ("Dawn", "Dusk")
    assert rendered.values("img", "alt") == ["Dawn", "Dusk", "Dawn"]


def test_a_file_sent_twice_is_wanted_once():
    assert len(post(photo("a"), photo("a")).article.files) == 1


def test_the_caption_may_stand_above_the_media():
    above = photo("a", "Title\nText", show_caption_above_media=True)
    assert post(above, cover="body").blocks == ["paragraph", "image"]


def test_a_missing_photo_links_to_its_message_and_the_next_is_the_cover():
    album = [photo(key, message_id=number) for number, key in enumerate("abc", 7)]
    rendered = post(*album, missing=["a"], post_urls={7: "https://site.test/self"})
    assert rendered.blocks == ["gallery", "image", "image", "group", "paragraph"]
    assert rendered.links[-1] == "https://t.me/harbour/7"
    assert rendered.page.featured_media == 2


def test_a_missing_video_is_a_card_with_its_thumbnail_and_length():
    video = message(video=file("v", duration=3725, thumbnail=file("t")))
    rendered = post(video, missing=["v"])
    assert rendered.values("a img", "src") == ["https://site.test/t"]
    assert rendered.links == ["https://t.me/harbour/7"] * 2
    assert "1:02:05" in rendered.words
    assert post(video, missing=["v", "t"]).blocks == ["group", "paragraph"]


def test_a_file_left_out_of_an_export_is_named():
    rendered = post(message(document={"file_name": "tides.pdf"}))
    (wanted,) = rendered.article.files
    assert wanted.key and not wanted.file_id and wanted.export_path is None
    assert (
        "tides.pdf"
        in post(message(document={"file_name": "tides.pdf"}), missing=[wanted.key]).words
    )


def test_a_live_photo_has_its_still_and_its_motion():
    live = message(live_photo=file("motion", photo=[file("still")]), photo=[file("still")])
    assert post(live, cover="both").blocks == ["image", "video"]


def test_paid_media_is_never_wanted():
    paid = {"star_count": 5, "paid_media": [{"type": "photo", "photo": [file("p")]}]}
    rendered = post(message(paid_media=paid, photo=[file("p")], caption="Teaser"))
    assert (rendered.title, rendered.article.files) == ("Teaser", ())
    assert rendered.links == ["https://t.me/harbour/7"]

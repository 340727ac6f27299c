import pytest

from tests.unit.mirror.posts import file, message, paragraph, photo, post, rich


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


def in_order(rendered):
    """Each file's key and each text, as the page has them."""
    nodes = rendered.select("img, video, figcaption, p")
    return [(node.attributes.get("src") or "")[-1:] or node.text() for node in nodes]


def test_each_caption_of_an_album_stands_beside_its_file():
    video = message(video=file("v"), caption="Noon")
    rendered = post(photo("a", "Dawn"), video, photo("b", "Dusk\n\nLate"), photo("c"), photo("d"))
    assert rendered.title == "Dawn"
    assert in_order(rendered) == ["a", "Dawn", "v", "Noon", "b", "Dusk", "Late", "c", "d"]
    assert rendered.texts("figcaption") == ["Dawn", "Noon"]
    assert rendered.values("img", "alt") == ["Dawn", "Dusk", "Dawn", "Dawn"]
    assert rendered.blocks.count("gallery") == 1


def test_captions_stay_beside_files_that_are_hidden_missing_or_below():
    hidden = photo("a", "Dawn", has_media_spoiler=True)
    rendered = post(hidden, photo("b", "Noon"), photo("c", "Dusk"), missing=["b"])
    assert in_order(rendered) == ["a", "Dawn", "Open in Telegram · Photo", "Noon", "c", "Dusk"]
    above = [photo(key, f"Day\n{key * 2}", show_caption_above_media=True) for key in "ab"]
    assert in_order(post(*above)) == ["aa", "a", "Daybb", "b"]


@pytest.mark.parametrize(
    ("cover", "keys", "featured", "shown"),
    [
        ("once", "a", 1, ""),
        ("once", "ab", 1, "b"),
        ("once", "abc", 1, "bc"),
        ("featured", "abc", 1, "abc"),
        ("body", "abc", 0, "abc"),
    ],
)
def test_the_cover_setting_places_an_albums_first_photo(cover, keys, featured, shown):
    rendered = post(*map(photo, keys), cover=cover)
    assert (rendered.page.featured_media, in_order(rendered)) == (featured, list(shown))


def test_a_cover_that_leaves_the_body_leaves_its_caption():
    rendered = post(photo("a", "Dawn\nAt five"), photo("b", "Dusk"), cover="once")
    assert in_order(rendered) == ["At five", "b", "Dusk"]
    rendered = post(photo("a", "Dawn"), photo("b", "Dusk"), cover="once")
    assert (rendered.title, in_order(rendered)) == ("Dawn", ["b", "Dusk"])


def test_a_placed_photo_is_shown_once_too():
    placed = {"type": "photo", "photo": [file("a")], "caption": {"text": "Gulls"}}
    text = [paragraph("Title"), paragraph("Text")]
    opening = post(rich(placed, *text), cover="once")
    assert (opening.page.featured_media, in_order(opening)) == (1, ["Gulls", "Text"])
    later = post(rich(*text, placed), cover="once")
    assert (later.page.featured_media, in_order(later)) == (0, ["Text", "a", "Gulls"])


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

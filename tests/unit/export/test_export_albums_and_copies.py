import pytest

from shared.settings.mirror import MirrorRoute
from shared.telegram.export.copies import keep_from_export, merge_exports, shown
from shared.telegram.export.files import files_in
from tests.stand import media
from tests.stand.exports import History
from tests.unit.export.exported import CHAT, read_groups, read_items
from worker.history.candidates import Candidate

PHOTO, VIDEO, DOCUMENT = History.photo, History.video, History.document


@pytest.mark.parametrize(
    ("messages", "sizes"),
    [
        ([(PHOTO, "A", {}), (VIDEO, "", {"after": 1}), (PHOTO, "", {})], [3]),
        ([(PHOTO, "", {}), (PHOTO, "A", {}), (PHOTO, "", {})], [3]),
        ([(PHOTO, "A", {}), (PHOTO, "", {}), (PHOTO, "B", {}), (PHOTO, "", {})], [2, 2]),
        ([(DOCUMENT, text, {}) for text in ("", "A", "", "", "B")], [2, 3]),
        ([(PHOTO, "", {})] * 12, [10, 2]),
        ([(PHOTO, "A", {}), (PHOTO, "", {"after": 2})], [1, 1]),
        ([(PHOTO, "A", {}), (PHOTO, "", {"id": 3})], [1, 1]),
        ([(PHOTO, "A", {}), (DOCUMENT, "", {})], [1, 1]),
        ([(PHOTO, "A", {}), (PHOTO, "", {"forwarded_from": "Another"})], [1, 1]),
        ([(VIDEO, "", {"media_type": "animation"})] * 2, [1, 1]),
        ([(History.post, "A", {}), (PHOTO, "", {})], [1, 1]),
    ],
)
def test_albums_are_inferred_cautiously(tmp_path, messages, sizes):
    history = History()
    for author, text, options in messages:
        author(history, text, **{"after": 0, **options})
    history.write(tmp_path)

    assert [len(group) for group in read_groups(tmp_path)] == sizes
    assert len(read_groups(tmp_path, albums=False)) == len(messages)


def payload(history, folder, **options):
    return read_items(history.write(folder, **options))[0].arrival.payload


def test_a_file_keeps_its_identity_in_every_export_until_it_is_replaced(tmp_path):
    history = History()
    message = history.photo("A")
    bare = payload(history, tmp_path / "bare", with_files=False, old=True)
    full = merge_exports(bare, payload(history, tmp_path / "full"))
    history.edit(message)
    reacted = merge_exports(full, payload(history, tmp_path / "reacted", with_files=False))
    history.edit(message, **history.photo_fields(media.image() + b"longer"))
    replaced = merge_exports(reacted, payload(history, tmp_path / "replaced"))

    keys = [copy["photo"][0]["file_unique_id"] for copy in (bare, full, reacted, replaced)]
    assert keys[0] == keys[1] == keys[2] != keys[3]
    assert reacted["photo"][0]["export_path"].startswith(f"{tmp_path}/full/")
    assert shown(bare) != shown(full) == shown(reacted)
    assert merge_exports(replaced, full) == replaced


def test_a_live_edit_keeps_the_exported_file_unless_it_is_another(tmp_path):
    history = History()
    history.video("A")
    stored = payload(history, tmp_path)
    same = {"file_id": "a", "file_unique_id": "b", "file_size": stored["video"]["file_size"]}
    other = same | {"file_size": 1}

    assert keep_from_export(stored, {"video": same}) == {"video": stored["video"]}
    assert keep_from_export(stored, {"video": other}) == {"video": other}


def test_photos_of_a_rich_message_that_look_alike_stay_apart_in_a_newer_export(tmp_path):
    history = History()
    photos = [
        {"type": "photo", **history.photo_fields(media.image() + end)} for end in (b"a", b"b")
    ]
    history.post("", rich_message={"blocks": photos})
    merged = merge_exports(payload(history, tmp_path / "old"), payload(history, tmp_path / "new"))

    assert len({file["file_unique_id"] for file in files_in(merged)}) == 2
    assert len({file["export_path"] for file in files_in(merged)}) == 2


def test_a_poll_or_a_link_button_makes_a_post_without_its_photo(tmp_path):
    history = History()
    history.photo(poll={"question": "Which?", "answers": [{"text": "This"}]})
    history.photo(inline_bot_buttons=[[{"type": "url", "text": "Go", "data": "https://a.test"}]])
    history.photo()
    route = MirrorRoute(chat=CHAT["id"], site="blog")
    items = read_items(history.write(tmp_path, with_files=False))

    assert [Candidate.of([item], route).makes_post for item in items] == [True, True, False]

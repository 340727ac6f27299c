import json
import os
import re
from zoneinfo import ZoneInfo

import pytest

from shared.core.errors import BadInputError, UsageError
from shared.telegram.export.files import Absence, locate
from shared.telegram.export.reader import MOST_MESSAGE_BYTES, open_export
from tests.stand.exports import CHAT_ID, START, History, piece, text_history, write_account
from tests.unit.export.exported import read_items


def test_a_whole_account_gives_each_chat_with_its_own_files(tmp_path):
    channel, friend = History(), History(5, "A friend", "personal_chat")
    channel.photo("Hello")
    friend.post("Hi")
    friend.post("Bye")
    write_account(tmp_path, friend, channel)

    chats = open_export(tmp_path).chats
    assert [(chat.name, chat.chat_id, chat.message_count) for chat in chats] == [
        ("A friend", None, 2),
        ("The Channel", CHAT_ID, 1),
    ]
    path = read_items(tmp_path)[-1].arrival.message.photo[0].export_path
    assert path.startswith(f"{tmp_path}/chats/chat_2/photos/")


def test_an_old_export_has_the_same_chat_and_with_its_zone_the_same_dates(tmp_path):
    history = History()
    history.post("Old", date=START, edited="1970-01-01T03:00:00")
    history.write(tmp_path, old=True)

    (chat,) = open_export(tmp_path).chats
    (item,) = read_items(tmp_path, zone=ZoneInfo("Europe/Moscow"))
    assert (chat.chat_id, chat.has_local_times) == (CHAT_ID, True)
    assert (item.arrival.message.date, item.arrival.message.edit_date) == (START, None)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), sort_keys=True),
        lambda text: re.sub(r'(": \d+)', r"\1.0", text),
    ],
    ids=["with a BOM and CRLF", "on one line, sorted and escaped", "with 1.0 for 1"],
)
def test_a_file_that_was_saved_again_reads_the_same(tmp_path, save):
    history = History()
    history.photo("Привет 👋")
    file = history.write(tmp_path) / "result.json"
    expected = [item.arrival for item in read_items(file)]
    file.write_bytes(save(file.read_text("utf-8")).encode())

    assert [item.arrival for item in read_items(file)] == expected
    assert open_export(file).chats[0].chat_id == CHAT_ID


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda before, after: before, "the file ends too early"),
        (lambda before, after: before + b'" "' + after, 'not valid JSON .*, near: .*" "'),
        (lambda before, after: before + "ёж".encode("cp1251") + after, "not UTF-8"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place_and_the_cause(tmp_path, damage, cause):
    file = text_history(300).write(tmp_path) / "result.json"
    before, _, after = file.read_bytes().partition(b"mark000250")
    file.write_bytes(damage(before, after))
    line = before.count(b"\n") + 1

    with pytest.raises(BadInputError, match=f", after message 249: .*{cause}") as refusal:
        open_export(tmp_path)
    first, last = re.search(r"lines (\d+) to (\d+)", str(refusal.value).replace(",", "")).groups()
    assert 1 < int(first) <= line <= int(last)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("messages.html", "<!DOCTYPE html>", "choose the format Machine-readable JSON"),
        ("result.json", "<!DOCTYPE html>\n<html>", "choose the format Machine-readable JSON"),
        ("result.json", '{"messages": [{"role": "user"}]}', "not a Telegram Desktop export"),
        ("result.json", "[" * 100_000, "not a Telegram Desktop export"),
        ("result.json", "", "ends too early"),
        ("result.json", '{"id": 1, "messages": []} {}', "line 1: this is not valid JSON"),
        ("result.json", '{"id": 1e' + "9" * 30 + "}", "line 1: a number is too large"),
        ("result.json", '{"id": ' + "9" * 5000 + "}", "line 1: a number is too large"),
    ],
    ids=["html", "renamed", "other messages", "an array", "empty", "two values", "1e99", "999"],
)
def test_a_foreign_file_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(BadInputError, match=cause):
        open_export(tmp_path)


def test_the_invalid_json_of_some_releases_of_telegram_desktop_is_read(tmp_path):
    history = History()
    history.post(["a\x0bb C:\\x01 ", piece("custom_emoji", "🔥", document_id="files/a (2).webm")])
    file = history.write(tmp_path) / "result.json"
    text = file.read_text("utf-8").replace(r"\u000b", r"\x0B")
    file.write_text(text.replace('"files/a (2).webm"', "files/a (2).webm"), "utf-8")

    assert read_items(file)[0].arrival.message.text == "a\x0bb C:\\x01 🔥"


@pytest.mark.parametrize("chunk_bytes", [*range(16, 32), 2**16])
def test_stray_bytes_after_a_line_separator_are_dropped_wherever_a_chunk_ends(
    tmp_path, monkeypatch, chunk_bytes
):
    monkeypatch.setattr("shared.telegram.export.reader._CHUNK_BYTES", chunk_bytes)
    text = "a\u2028\u2029я\\\u2028\\u2029\x0b\\\\x01—" * 40
    history = History(name="Two\u2029lines")
    history.post(text)
    file = history.write(tmp_path) / "result.json"
    data = file.read_bytes().replace(rb"\u000b", rb"\x0B")
    for separator in "\u2028\u2029":
        data = data.replace(separator.encode(), b"\\u%x" % ord(separator) + separator.encode()[1:])
    file.write_bytes(data)

    assert open_export(file).chats[0].name == history.name
    assert read_items(file)[0].arrival.message.text == text


def test_the_folder_above_an_export_points_to_it(tmp_path):
    History().write(tmp_path / "ChatExport_2026-01-01")
    with pytest.raises(UsageError, match=r"did you mean .*ChatExport_2026-01-01"):
        open_export(tmp_path)


def test_a_message_past_the_size_limit_refuses_the_file(tmp_path):
    history = History()
    history.post("Fine")
    history.post(reactions="x" * (MOST_MESSAGE_BYTES + 2**17))
    with pytest.raises(BadInputError, match=r"after message 1: .* over 8 MiB"):
        open_export(history.write(tmp_path))


def test_a_bad_message_is_named_and_the_rest_are_read(tmp_path):
    history = History()
    history.post("First")
    history.post(reactions="DEEP")
    history.post("x" * 70_000)
    history.post(rich_message={"blocks": [7]})
    history.photo(width="wide")
    history.post(date_unixtime="9" * 30)
    history.post("Last", date=START)
    history.messages.insert(6, "a string")
    file = history.write(tmp_path) / "result.json"
    file.write_text(file.read_text().replace('"DEEP"', "[" * 50_000 + "]" * 50_000))

    complaints = []
    items = read_items(tmp_path, complaints=complaints)

    assert [item.arrival.message.text for item in items] == ["First", "Last"]
    names = [complaint.partition(" is skipped")[0] for complaint in complaints]
    assert names == [*(f"message {number}" for number in range(2, 7)), "item 7 of the messages"]
    assert "nested over 128 levels" in complaints[0]


def test_only_real_files_inside_the_folder_are_found(tmp_path):
    folder = tmp_path / "export"
    (folder / "photos").mkdir(parents=True)
    (folder / "photos/a.jpg").write_bytes(b"photo")
    (folder / "empty.jpg").touch()
    os.mkfifo(folder / "pipe")
    (secret := tmp_path / "export-secret").write_bytes(b"secret")
    (folder / "link.jpg").symlink_to(secret)
    (folder / "up").symlink_to(tmp_path)
    (folder / "loop").symlink_to("loop")

    for given in ("photos/a.jpg", "photos\\a.jpg", "up/export/photos/a.jpg"):
        assert locate(folder, given) == (f"{folder}/photos/a.jpg", 5)
    for given in ("../export-secret", str(secret), "link.jpg", "up/export-secret"):
        assert locate(folder, given) is Absence.OUTSIDE
    for given in ("gone.jpg", "empty.jpg", "pipe", "photos", "loop", "a\0b", "x" * 5000):
        assert locate(folder, given) is Absence.NOT_ON_DISK
    assert locate(folder, "loop/../link.jpg") is Absence.NOT_ON_DISK

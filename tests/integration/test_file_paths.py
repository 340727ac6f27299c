"""Which of the paths that getFile may name are opened."""

import os

import pytest

from shared.core.errors import RemoteError
from shared.core.reasons import Fault
from shared.telegram.client import TelegramClient
from shared.telegram.settings import TelegramSettings

TOKEN = "123456:the-token-of-this-bot"
LOCAL = "http://127.0.0.1:1"


def read(path, api_url=LOCAL):
    client = TelegramClient(TelegramSettings(token=TOKEN, api_url=api_url), timeout=1)
    # No request is made: getFile's answer is given, and a download would fail the test.
    client.call = lambda *_: {"file_path": str(path)}
    client._http = None
    with client.open_file("any") as file:
        return file.read()


def written(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"data")
    return path


def refusal(path, **server):
    with pytest.raises(RemoteError) as caught:
        read(path, **server)
    assert caught.value.fault is Fault.FILE
    assert "the-token" not in str(caught.value)
    return str(caught.value)


def test_a_named_servers_files_are_read_under_each_name_of_the_bots_folder(tmp_path):
    (tmp_path / "mounted").symlink_to(tmp_path / "data")
    for folder in (TOKEN, f"{TOKEN}:T", TOKEN.replace(":", "~"), f"{TOKEN}:T".replace(":", "~")):
        path = written(tmp_path / "data" / folder / "photos/file_1.jpg")
        assert read(path) == read(tmp_path / "mounted" / folder / "photos/file_1.jpg") == b"data"

    for own in ("https://api.telegram.org", "https://API.telegram.org.:443/"):
        assert "only a local Bot API server" in refusal(path, api_url=own)


def test_no_other_path_is_opened(tmp_path):
    photos = written(tmp_path / TOKEN / "photos/file_1.jpg").parent
    outside = written(tmp_path / "private/notes.txt")
    (photos / "link").symlink_to(outside)
    (photos / "folder").symlink_to(outside.parent)
    (tmp_path / f"{TOKEN}:T").symlink_to(tmp_path)
    os.mkfifo(photos / "pipe")
    (photos / "empty").mkdir()

    for path in (
        outside,
        photos / "../../private/notes.txt",
        photos / "link",
        photos / "folder/notes.txt",
        tmp_path / f"{TOKEN}:T/private/notes.txt",
        written(tmp_path / TOKEN / "td.binlog"),
        written(tmp_path / "7~the-token-of-another/photos/file_1.jpg"),
    ):
        assert "not among this bot's files" in refusal(path)
    for name in ("pipe", "empty"):
        assert "not a regular file" in refusal(photos / name)
    assert "<token>/photos/gone: No such file" in refusal(photos / "gone")
    assert "no path" in refusal(photos / "\0")
    for path in ("../../bot1/getMe", "photos/../../x", "photos\\..\\..\\x"):
        assert "leads out" in refusal(path)

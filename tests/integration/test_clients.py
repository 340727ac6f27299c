"""The HTTP clients, when the machine around them is set up wrongly."""

import socket
import tempfile
import threading

import pytest

from shared.errors import Fault, RemoteError, UsageError
from shared.settings.sections import TelegramSettings
from shared.telegram.client import TelegramClient


def client_of(telegram, **settings):
    return TelegramClient(TelegramSettings(**telegram.settings(), **settings), timeout=30)


def test_a_proxy_that_speaks_no_socks_is_a_failed_connection(telegram):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer_in_http():
            with listener.accept()[0] as connection:
                connection.recv(100)
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=answer_in_http, daemon=True).start()
        client = client_of(telegram, proxy_url=f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(RemoteError, match="cannot connect to Telegram") as caught:
            client.call("getMe")
    assert not caught.value.maybe_done


def test_an_unusable_proxy_variable_is_named(telegram, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:1")
    with pytest.raises(UsageError, match="ALL_PROXY"):
        client_of(telegram)


def test_no_room_for_a_download_counts_against_that_file(telegram, monkeypatch, tmp_path):
    file_id = telegram.add_file(b"data")["file_id"]
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with (
        pytest.raises(RemoteError, match="temporary folder") as caught,
        client_of(telegram).open_file(file_id),
    ):
        pass
    assert caught.value.fault is Fault.ITEM

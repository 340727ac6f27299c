"""The HTTP clients, when the machine around them is set up wrongly."""

import socket
import tempfile
import threading

import pytest

from shared.core.errors import RemoteError, UsageError
from shared.core.reasons import Fault
from shared.telegram.client import TelegramClient
from shared.telegram.settings import TelegramSettings
from tests.stand.waiting import wait_until


def client_of(telegram, timeout=30, **settings):
    return TelegramClient(TelegramSettings(**telegram.settings(), **settings), timeout=timeout)


def test_a_socks_proxy_that_stays_silent_is_a_failed_connection(telegram):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = client_of(telegram, 1, proxy_url=f"socks5://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(RemoteError, match="cannot connect to Telegram: the proxy") as caught:
            client.call("getMe")
    assert not caught.value.maybe_done


def test_a_call_goes_through_a_socks_proxy(telegram):
    def serve(listener):
        with listener.accept()[0] as connection:
            for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                connection.recv(1000)
                connection.sendall(reply)
            connection.recv(1000)
            body = b'{"ok": true, "result": 7}'
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 25\r\n\r\n" + body)
            while connection.recv(1000):
                pass

    with socket.create_server(("127.0.0.1", 0)) as proxy:
        threading.Thread(target=serve, args=[proxy], daemon=True).start()
        client = client_of(telegram, proxy_url=f"socks5://127.0.0.1:{proxy.getsockname()[1]}")
        assert client.call("getMe") == 7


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


def test_a_service_that_rests_gives_its_socket_back(telegram, monkeypatch):
    monkeypatch.setattr("shared.core.http._KEPT_SECONDS", 0)
    resting, busy = client_of(telegram), client_of(telegram)
    resting.call("getMe")
    busy.call("getMe")

    wait_until(lambda: len(telegram._connections) <= 1)
    assert resting.call("getMe") == telegram.bot

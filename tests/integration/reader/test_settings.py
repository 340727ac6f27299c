import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from shared.core.errors import UsageError
from shared.settings.load import check_settings
from tests.helpers.reader import reader_of

READER = {"token": "654321:reader-token", "api_id": 1, "api_hash": "0123456789abcdef" * 2}


@pytest.mark.parametrize(
    ("telegram", "complaint"),
    [
        ({"reader": {"token": READER["token"]}}, "telegram.reader.api_id: is required"),
        ({"reader": READER | {"api_hash": "short"}}, "must be 32 hex digits"),
        ({"reader": READER | {"server": "localhost"}}, "must be an IPv4 address and a port"),
        ({"reader": READER | {"public_key_file": "none.pem"}}, "cannot read"),
        ({"reader": READER | {"public_key_file": __file__}}, "must hold an RSA public key"),
        ({"reader": READER, "token": "654321:other"}, "make a second bot"),
        ({"reader": READER, "accounts": {"a": {"token": "654321:other"}}}, "make a second bot"),
        ({"accounts": {"a": {"reader": READER}}}, "one reader serves all accounts"),
        ({"reader": READER, "proxy_url": "https://127.0.0.1:1"}, "http:// or socks5://"),
    ],
)
def test_wrong_settings_are_named(tmp_path, telegram, complaint):
    with pytest.raises(UsageError, match=complaint):
        check_settings({"telegram": telegram}, folder=tmp_path, source="the test")


def test_a_client_cannot_have_a_reader(tmp_path):
    files = {tmp_path / "acme.toml": {"telegram": {"reader": READER}}}
    with pytest.raises(UsageError, match=r"telegram\.reader: is for the whole relay"):
        check_settings({}, folder=tmp_path, source="the test", files=files)


def test_the_library_is_not_loaded_until_a_reader_is_used():
    script = """
import sys, worker.tasks, worker.cli.main, worker.cli.import_flows, worker.setup.doctor
sys.exit("telethon" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_reader_goes_through_the_proxy(make_relay, channel, mtproto):
    asked = []

    def pass_on(source, target):
        with suppress(OSError), source:
            while data := source.recv(65536):
                target.sendall(data)

    def tunnel():
        client, _ = listener.accept()
        asked.append(client.recv(4096).decode())
        server = socket.create_connection(("127.0.0.1", mtproto.centres[2].port))
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        threading.Thread(target=pass_on, args=[server, client], daemon=True).start()
        pass_on(client, server)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=tunnel, daemon=True).start()
        url = f"http://anna:pass%40word@127.0.0.1:{listener.getsockname()[1]}"
        relay = make_relay({"telegram": {"proxy_url": url, "reader": mtproto.settings()}})
        with reader_of(relay) as reader:
            assert reader.channel(channel.id).is_admin

    assert asked[0].startswith(f"CONNECT {mtproto.settings()['server']} ")
    assert "YW5uYTpwYXNzQHdvcmQ=" in asked[0]

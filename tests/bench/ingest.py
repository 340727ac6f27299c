"""Webhook acknowledgements a second."""

import asyncio
import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from tests.bench.common import compare, mirror, seconds, text_posts
from tests.stand.processes import Process, accepts_connections
from tests.stand.servers import Postgres, Redis

_UPDATES = 3000
# Telegram's default for max_connections.
_CONNECTIONS = 40


def acknowledgements(wordpress, rounds):
    def rate(new_database, *, bare):
        redis.wipe()
        with mirror(wordpress, broker_url=redis.url) as (relay, channel):
            url = new_database(relay)
            relay.configure(database_url=url)
            relay.use_webhook()
            port = urlsplit(relay.url).port
            secret = relay.settings["telegram"]["webhook_secret"]
            requests = [_request(update, secret) for update in text_posts(channel, _UPDATES)]
            if bare:
                command = [sys.executable, Path(__file__).with_name("bare_handler.py"), url, port]
                server = Process(command, relay.folder / "bare.log")
                server.wait_for(lambda: accepts_connections(port), "the bare handler")
            else:
                relay.command("migrate")
                server = relay.start("ingest")
            try:
                return _UPDATES / seconds(lambda: asyncio.run(_send_all(port, requests)))
            finally:
                server.kill()

    with Redis() as redis, Postgres(durable=True) as postgres:
        for name, new_database in {
            "SQLite": lambda relay: f"sqlite:///{relay.folder}/pressrelay.db",
            "PostgreSQL": lambda _: postgres.new_database(),
        }.items():
            compare(
                f"Webhook acknowledgements on {name}, over {_CONNECTIONS} connections",
                "a second",
                "0.5 or more",
                rounds,
                pressrelay=partial(rate, new_database, bare=False),
                bare=partial(rate, new_database, bare=True),
            )


def _request(update, secret):
    body = json.dumps(update)
    return (
        "POST /webhooks/telegram HTTP/1.1\r\nHost: relay\r\nContent-Type: application/json\r\n"
        f"X-Telegram-Bot-Api-Secret-Token: {secret}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


async def _send_all(port, requests):
    """Raw sockets, because an HTTP client would cost more than the servers under test."""
    remaining = iter(requests)

    async def send():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            for request in remaining:
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                assert head.startswith(b"HTTP/1.1 200"), head
                await reader.readuntil(b"}")

    await asyncio.gather(*(send() for _ in range(_CONNECTIONS)))

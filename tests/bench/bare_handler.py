"""The least that a webhook can do and still keep an update: commit one row, with no ORM."""

import asyncio
import sqlite3
import sys
import threading

import psycopg
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

url, port = sys.argv[1], int(sys.argv[2])

if url.startswith("sqlite"):
    database = sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;")
    database.execute("CREATE TABLE updates (id INTEGER PRIMARY KEY, body TEXT)")

    async def store(body):
        database.execute("INSERT INTO updates (body) VALUES (?)", [body])
else:
    with psycopg.connect(url) as first:
        first.execute("CREATE TABLE updates (id bigserial PRIMARY KEY, body text)")
    local = threading.local()

    def insert(body):
        if not hasattr(local, "database"):
            local.database = psycopg.connect(url, autocommit=True)
        local.database.execute("INSERT INTO updates (body) VALUES (%s)", [body])

    async def store(body):
        await asyncio.to_thread(insert, body)


async def webhook(request):
    await store((await request.body()).decode())
    return JSONResponse({"ok": True})


app = Starlette(routes=[Route("/webhooks/telegram", webhook, methods=["POST"])])
uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")

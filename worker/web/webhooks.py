"""The HTTP routes that need no login."""

import asyncio
import hmac
from collections.abc import Awaitable
from functools import cache, partial
from typing import Any, TypeVar

import structlog
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from shared.core.errors import BadInputError, DatabaseError
from shared.core.settings import account_table
from shared.store.health.probe import check_health
from shared.telegram.settings import SERVICE
from shared.telegram.updates import MOST_UPDATE_BYTES, parse_object
from worker.engine.relay import Relay
from worker.ingest.group_commit import GroupCommit

log = structlog.get_logger()

Result = TypeVar("Result")

_DATABASE_SECONDS = 10

_group_commit = cache(GroupCommit)


async def telegram_webhook(request: Request) -> Response:
    relay: Relay = request.app.state.relay
    account = request.path_params.get("account")
    # An unknown account is answered as a wrong secret is, so that no stranger learns the names.
    bot = relay.settings.accounts(SERVICE).get(account)
    had_routes = account in relay.settings.receiving_accounts
    secret = bot.webhook_secret if bot else None
    given = request.headers.get("x-telegram-bot-api-secret-token", "")
    if secret is None or not hmac.compare_digest(
        given.encode(), secret.get_secret_value().encode()
    ):
        setting = f"{account_table(SERVICE, account)}.webhook_secret"
        raise HTTPException(403, f"the secret token is wrong, or {setting} is not set")
    update = json_object(await read_body(request, MOST_UPDATE_BYTES))
    await using_database(_group_commit(relay, account).store(update))
    if had_routes and account not in relay.settings.receiving_accounts:
        # No route may have taken it, though the bot may only have got another name.
        raise HTTPException(503, "the account has just left the settings")
    return JSONResponse({"ok": True})


async def health(request: Request) -> Response:
    state = request.app.state
    # It writes, and needs no login, so requests that come together share one check.
    if not hasattr(state, "health") or state.health.done():
        check = partial(check_health, state.relay.database, state.relay.settings.worker)
        state.health = asyncio.create_task(asyncio.to_thread(check))
    await using_database(asyncio.shield(state.health))
    return JSONResponse({"ok": True})


async def read_body(request: Request, most_bytes: int) -> bytes:
    too_big = HTTPException(413, f"the body is over {most_bytes} bytes")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_big
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise too_big
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut off") from None
    return bytes(body)


def json_object(body: bytes) -> dict[str, Any]:
    try:
        return parse_object(body)
    except BadInputError as error:
        raise HTTPException(400, f"the body is {error}") from None


async def using_database(work: Awaitable[Result]) -> Result:
    """A database that is down or hangs becomes a 503, so senders try again."""
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            return await work
    except (DatabaseError, TimeoutError) as error:
        log.warning("database.unavailable", reason=str(error) or "it does not answer")
        raise HTTPException(503, "the database is not available") from None

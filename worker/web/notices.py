"""Takes the WordPress plugin's notices, which are signed as in Standard Webhooks."""

import asyncio
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress

from standardwebhooks import Webhook, WebhookVerificationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from shared.store.outbox.feeds import store_notice
from worker.engine.relay import Relay
from worker.engine.task_names import DISCOVER_TASK
from worker.web.webhooks import json_object, read_body, using_database

NOTICE_PATH = "/webhooks/wordpress/{site}"
_MOST_BYTES = 64 * 2**10


async def wordpress_webhook(request: Request) -> Response:
    relay: Relay = request.app.state.relay
    name = request.path_params["site"]
    site = relay.settings.sites.get(name)
    body = await read_body(request, _MOST_BYTES)
    secret = site.webhook_secret if site else None
    if secret is None or not _is_signed(request.headers, body, secret.get_secret_value()):
        raise HTTPException(
            403, "the signature is wrong or stale; check webhook_secret, and both machines' clocks"
        )
    post_id = json_object(body).get("post_id")
    if type(post_id) is not int or not 0 < post_id < 2**63:
        raise HTTPException(400, "post_id must be a post's number")
    if name in relay.settings.announce_by_site:
        await using_database(asyncio.to_thread(store_notice, relay.database, name, post_id))
        relay.enqueue(DISCOVER_TASK, name)
    return JSONResponse({"ok": True})


def _is_signed(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    for key in _keys(secret):
        with suppress(WebhookVerificationError):
            Webhook(key).verify(body, dict(headers), json_parse=False)
            return True
    return False


def _keys(secret: str) -> Iterator[bytes]:
    """The plugin signs with the secret's text. The standard's libraries decode it as Base64."""
    yield secret.encode()
    # The library's own decoding skips other signs, which could leave a key of a few bytes.
    encoded = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        if key := b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            yield key

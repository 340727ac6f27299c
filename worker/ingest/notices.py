"""Takes the WordPress plugin's notices, which are signed as in Standard Webhooks."""

import hmac
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from shared.errors import BadInputError
from shared.store.feeds import store_notice
from shared.telegram.updates import parse_object
from worker.ingest.webhooks import read_body, using_database
from worker.relay import DISCOVER_TASK, Relay

NOTICE_PATH = "/webhooks/wordpress/{site}"
_MOST_BYTES = 64 * 2**10
_TOLERANCE_SECONDS = 300


async def wordpress_webhook(request: Request) -> Response:
    relay: Relay = request.app.state.relay
    name = request.path_params["site"]
    site = relay.settings.sites.get(name)
    body = await read_body(request, _MOST_BYTES)
    secret = site.webhook_secret if site else None
    if secret is None or not _is_signed(request.headers, body, secret.get_secret_value()):
        raise HTTPException(403, "the signature is wrong, or this site has no webhook_secret")
    if abs(time.time() - int(request.headers["webhook-timestamp"])) > _TOLERANCE_SECONDS:
        raise HTTPException(403, "the notice is stale; check the clocks of both machines")
    try:
        post_id = parse_object(body).get("post_id")
    except BadInputError as error:
        raise HTTPException(400, f"the body is {error}") from None
    if type(post_id) is not int or not 0 < post_id < 2**63:
        raise HTTPException(400, "post_id must be a post's number")
    if any(route.site == name for route in relay.settings.announce):
        await using_database(lambda: store_notice(relay.database, name, post_id))
        relay.ring(DISCOVER_TASK, name)
    return JSONResponse({"ok": True})


def _is_signed(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    notice_id, timestamp = headers.get("webhook-id"), headers.get("webhook-timestamp", "")
    if not (notice_id and re.fullmatch("[0-9]{1,12}", timestamp)):
        return False
    signed = f"{notice_id}.{timestamp}.".encode() + body
    expected = [b"v1," + b64encode(hmac.digest(key, signed, "sha256")) for key in _keys(secret)]
    given = headers.get("webhook-signature", "").encode().split()
    return any(hmac.compare_digest(one, other) for one in given for other in expected)


def _keys(secret: str) -> Iterator[bytes]:
    """The plugin signs with the secret's text. The standard's libraries decode it as Base64."""
    yield secret.encode()
    encoded = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        if key := b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            yield key

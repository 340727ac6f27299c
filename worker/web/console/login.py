"""The login page, and signing out."""

import re
import time
from urllib.parse import quote

import structlog
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from shared.core.language import _
from worker.engine.relay import Relay
from worker.web.console import access
from worker.web.console.pages import PageRequest, address, plain_page, read_form, root_of
from worker.web.throttle import CHALLENGE

log = structlog.get_logger()

_MOST_FORM_BYTES = 2**14
_OWN_PAGE = re.compile(r"\./(clients/[\w%.~-]+/)?[a-z]*(\?[\w%&=+.~:@-]*)?", re.ASCII)


def ask_to_sign_in(request: Request) -> Response:
    """A browser is sent to the login page, and a script is asked for HTTP Basic."""
    path, query = quote(request.scope["path"]), request.url.query
    if "text/html" not in request.headers.get("accept", "") or path.endswith("/metrics"):
        return PlainTextResponse("Sign in with HTTP Basic.", 401, CHALLENGE)
    page = f".{path}?{query}" if query else f".{path}"
    back = page if request.method == "GET" and page != "./" else None
    return RedirectResponse(address(f"{root_of(request)}login", back=back), 303)


async def login_page(request: Request, relay: Relay) -> Response:
    """Before a session, the cookie serves only to sign this form."""
    fields = request.query_params
    if request.method == "POST":
        fields = await read_form(request, _MOST_FORM_BYTES)
    cookie = access.cookie_of(request) or access.new_cookie()
    back = back if _OWN_PAGE.fullmatch(back := fields.get("back", "")) else "./"
    refusal = None
    if request.method == "POST":
        try:
            return await _sign_in(request, relay, fields, cookie, back)
        except HTTPException as error:
            refusal = error
    token = access.form_token(cookie, time.time())
    message, status = (refusal.detail, refusal.status_code) if refusal else (None, 200)
    response = plain_page(request, "login.html", status, token=token, back=back, message=message)
    response.headers.update((refusal and refusal.headers) or {})
    access.set_cookie(request, relay.settings, response, cookie)
    return response


async def _sign_in(
    request: Request, relay: Relay, fields: QueryParams, cookie: str, back: str
) -> Response:
    if access.cookie_of(request) is None:
        raise HTTPException(403, _("Signing in needs a cookie. Allow it, and try again."))
    access.check_form(request, cookie, fields.get("token", ""), time.time())
    name, password = fields.get("name", "").strip(), fields.get("password", "")
    if not await access.is_password_right(request, relay.settings, name, password):
        raise HTTPException(403, _("The name or the password is wrong."))
    await run_in_threadpool(access.end_session, relay, cookie)
    cookie = await run_in_threadpool(access.begin_session, relay, name)
    log.info("login.accepted", user=name, address=access.address_of(request))
    response = RedirectResponse(back, 303)
    access.set_cookie(request, relay.settings, response, cookie)
    return response


def logout(request: PageRequest) -> Response:
    if cookie := access.cookie_of(request.http):
        access.end_session(request.http.app.state.relay, cookie)
    response = RedirectResponse("login", 303)
    access.set_cookie(request.http, request.relay.settings, response, "")
    return response

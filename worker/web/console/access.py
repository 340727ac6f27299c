"""Who a request is from, and which POSTs are really theirs."""

import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from shared.core.language import _
from shared.settings.root import Settings
from shared.store.logins import SESSION_SECONDS, add_login, end_login, read_login
from worker.engine.relay import Relay
from worker.web.console.passwords import PasswordCheck, stored_secret
from worker.web.throttle import basic_login

_FORM_SECONDS = 24 * 3600
_COOKIE = "pressrelay_session"


@dataclass(frozen=True)
class Visitor:
    name: str
    client: str | None
    """None for those who see everything."""
    may_act: bool
    has_session: bool
    form_key: str = field(repr=False)
    """The cookie, or with HTTP Basic the stored secret, so that every ingest knows it."""


async def identify(request: Request, relay: Relay) -> Visitor | None:
    settings = relay.settings
    if (cookie := cookie_of(request)) and (
        name := await run_in_threadpool(_session_user, relay, cookie)
    ):
        return _visitor(settings, name, cookie)
    login = basic_login(request.headers.get("authorization", ""))
    if login and await is_password_right(request, settings, *login):
        return _visitor(settings, login[0], None)
    return None


async def is_password_right(request: Request, settings: Settings, name: str, password: str) -> bool:
    state = request.app.state
    if not hasattr(state, "passwords"):
        state.passwords = PasswordCheck()
    check: PasswordCheck = state.passwords
    return await check.is_right(settings, name, password, address_of(request))


def address_of(request: Request) -> str:
    """uvicorn takes it from X-Forwarded-For, if the proxy is one that it trusts."""
    return request.client.host[:45] if request.client else ""


def cookie_of(request: Request) -> str | None:
    """The first, which has the longest path: another relay may be higher up on this host."""
    cookies = "; ".join(request.headers.getlist("cookie"))
    found = re.search(rf"(?:^|; *){_COOKIE}=([0-9a-f]{{64}})(?:;|$)", cookies)
    return found[1] if found else None


def new_cookie() -> str:
    return secrets.token_hex(32)


def set_cookie(request: Request, settings: Settings, response: Response, cookie: str) -> None:
    """An empty one is removed."""
    public = urlsplit(str(settings.http.public_url or ""))
    is_secure = (
        request.url.scheme == "https"
        or request.headers.get("x-forwarded-proto", "").startswith("https")
        or (public.scheme == "https" and public.netloc == request.headers.get("host"))
    )
    # With no path, a browser keeps it to the login page's folder, whatever a proxy calls that.
    seconds = SESSION_SECONDS if cookie else 0
    response.set_cookie(
        _COOKIE, cookie, seconds, path=None, secure=is_secure, httponly=True, samesite="lax"
    )


def begin_session(relay: Relay, name: str) -> str:
    cookie = new_cookie()
    add_login(relay.database, _digest(cookie), name, _seal(relay.settings, name, cookie))
    return cookie


def end_session(relay: Relay, cookie: str) -> None:
    end_login(relay.database, _digest(cookie))


def form_token(key: str, now: float) -> str:
    issued = f"{now:.3f}"
    return f"{issued}:{_signature(key, f'console form {issued}')}"


def check_form(request: Request, key: str, token: str, now: float) -> float:
    """When the form's page was made. Browsers add the login to other sites' POSTs too."""
    issued, _colon, signature = token.partition(":")
    is_foreign = request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    wanted = _signature(key, f"console form {issued}")
    is_signed = hmac.compare_digest(signature.encode(), wanted.encode())
    if is_foreign or not is_signed or now - float(issued) > _FORM_SECONDS:
        raise HTTPException(
            403, _("This form is too old, or is not the console's. Reload the page and try again.")
        )
    return float(issued)


def _session_user(relay: Relay, cookie: str) -> str | None:
    if (login := read_login(relay.database, _digest(cookie))) is None:
        return None
    if hmac.compare_digest(login.seal, _seal(relay.settings, login.user_name, cookie)):
        return login.user_name
    end_session(relay, cookie)
    return None


def _visitor(settings: Settings, name: str, cookie: str | None) -> Visitor:
    user, key = settings.users.get(name), cookie or stored_secret(settings, name)
    assert key
    may_act = user is None or user.role == "operator"
    return Visitor(name, user.client if user else None, may_act, bool(cookie), key)


def _seal(settings: Settings, name: str, cookie: str) -> str:
    """It changes with anything about the user, and that ends the session."""
    user = settings.users.get(name)
    facts = name, stored_secret(settings, name), user and (user.role, user.client)
    return _signature(cookie, f"session {facts!r}")


def _digest(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()


def _signature(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()

"""Who may see the console, and which POSTs are really theirs."""

import hmac
from base64 import b64decode

from starlette.exceptions import HTTPException
from starlette.requests import Request

_FORM_SECONDS = 24 * 3600
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="pressrelay", charset="UTF-8"'}


def require_login(request: Request) -> None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        given = b64decode(encoded) if scheme.lower() == "basic" else b""
    except ValueError:
        given = b""
    if not hmac.compare_digest(given, b"admin:" + _password(request)):
        raise HTTPException(401, "Sign in as admin, with http.console_password.", _CHALLENGE)


def form_token(request: Request, now: float) -> str:
    """Signed with the password, so that every ingest accepts it and none stores it."""
    issued = f"{now:.3f}"
    return f"{issued}:{_signature(request, issued)}"


def check_form(request: Request, token: str, now: float) -> float:
    """When the form's page was made. Browsers add the login to other sites' POSTs too."""
    issued, _, signature = token.partition(":")
    is_foreign = request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    is_signed = hmac.compare_digest(signature.encode(), _signature(request, issued).encode())
    if is_foreign or not is_signed or now - float(issued) > _FORM_SECONDS:
        raise HTTPException(
            403, "This form is too old, or is not the console's. Reload the page and try again."
        )
    return float(issued)


def _signature(request: Request, issued: str) -> str:
    return hmac.new(_password(request), f"console form {issued}".encode(), "sha256").hexdigest()


def _password(request: Request) -> bytes:
    password: str = request.app.state.relay.settings.http.console_password.get_secret_value()
    return password.encode()

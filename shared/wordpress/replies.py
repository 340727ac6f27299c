"""Reads WordPress's answers, and says whose fault a refusal is."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from shared.core.errors import RemoteError
from shared.core.http import Reply
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.core.redaction import redact

WORDPRESS = "WordPress"

_JSON_START = re.compile(r'\{\s*"|\[\s*\{\s*"|\[\]')
_MOST_JSON_STARTS = 200
_AFTERWORD = re.compile(r"<!--|<br|(?:PHP )?(?:Notice|Warning|Deprecated|Fatal error):")

_LOGIN_CODES = ("rest_not_logged_in", "incorrect_password", "invalid_username", "invalid_email")
_FILE_CODES = ("rest_upload_", "rest_invalid_image", "upload_error")
_NO_ROOM_CODES = (
    "rest_upload_limited_space",
    "rest_upload_user_quota_exceeded",
    "rest_upload_file_error",
)
# These share their code with a refused type. The folder's path and PHP's setting survive
# translation. A file that WordPress finds empty is one that it could not write down.
_NOT_SAVED = re.compile(
    r"uploads/|/uploads|/\d{4}/\d\d\b|post_max_size"
    r"|could not be moved|Unable to create directory|File is empty"
    # A host's or a plugin's quota has no code of its own.
    r"|(?i:quota|disk space|no space left|квот|мест[оа] на диске)"
)


def read_reply(reply: Reply) -> Any:
    """The JSON in a reply, or the `RemoteError` that it amounts to."""
    answer = _json_within(reply.text)
    if error := refusal_in(answer, reply.status, reply.retry_after):
        raise error
    if answer is None or reply.status >= 300:
        raise _foreign_reply(reply)
    return answer


def is_from_api(reply: Reply) -> bool:
    """Whether WordPress answered, if only to refuse, and not a web server or a firewall."""
    answer = _json_within(reply.text)
    return bool(refusal_in(answer, reply.status)) or (answer is not None and reply.status < 300)


def refusal_in(answer: Any, status: int, retry_after: float | None = None) -> RemoteError | None:
    """The error that a JSON answer reports, if it is one."""
    if not (isinstance(answer, dict) and "code" in answer and "message" in answer):
        return None
    code = str(answer["code"])
    data = answer["data"] if isinstance(answer.get("data"), dict) else {}
    # Once PHP has printed a notice, the HTTP status stays 200 whatever happens.
    if isinstance(data.get("status"), int):
        status = data["status"]
    message = str(answer["message"])
    # A plugin's message often ends with what to do.
    words = _plain(message, most=500)
    return RemoteError(
        _(
            "WordPress answered {status} ({code}): {words}",
            status=status,
            code=code,
            words=words + _particulars(data),
        ),
        _reason_code(code, status, data, message),
        service=WORDPRESS,
        maybe_done=status >= 500 and not code.startswith(_FILE_CODES),
        status=status,
        service_code=code,
        retry_after=retry_after,
        data=data,
    )


def unexpected_answer(what: str) -> RemoteError:
    return RemoteError(
        _("WordPress answered with something other than {what}", what=what),
        ReasonCode.NO_REST_API,
        service=WORDPRESS,
        maybe_done=True,
        status=200,
    )


def _particulars(data: dict[str, Any]) -> str:
    """The message only names a wrong parameter. What it should be is said here."""
    params = data.get("params")
    causes = params.values() if isinstance(params, dict) else ()
    return "".join(f". {_plain(str(cause)).removesuffix('.')}" for cause in islice(causes, 3))


def _reason_code(code: str, status: int, data: dict[str, Any], message: str) -> ReasonCode:
    if code in _NO_ROOM_CODES or (code.startswith(_FILE_CODES) and _NOT_SAVED.search(message)):
        return ReasonCode.NO_ROOM
    if code.startswith(_FILE_CODES):
        return ReasonCode.FILE_REFUSED
    if code.startswith("application_passwords_disabled"):
        return ReasonCode.PASSWORDS_OFF
    # To WordPress a bad login is a visitor, who may not ask for drafts: that is a 400.
    if status == 401 or code in _LOGIN_CODES or "rest_forbidden_status" in str(data):
        return ReasonCode.LOGIN_REFUSED
    # An account that may not upload gets a 400.
    if status == 403 or (status == 400 and code == "rest_cannot_create"):
        return ReasonCode.ROLE_TOO_LOW
    if code == "rest_invalid_author":
        return ReasonCode.UNKNOWN_AUTHOR
    if code == "rest_no_route":
        return ReasonCode.NO_REST_API
    return ReasonCode.REFUSED if status < 400 else ReasonCode.of_status(status)


def _foreign_reply(reply: Reply) -> RemoteError:
    """A page from the web server, a firewall or a crashed PHP."""
    status = reply.status
    message = _(
        "the site answered {status}: {words}",
        status=status,
        words=_plain(reply.text) or _("an empty page"),
    )
    if 300 <= status < 400:
        target = reply.headers.get("location", "").partition("?")[0].removesuffix("index.php")
        code, message = ReasonCode.REDIRECTED, _("the site redirects to {target}", target=target)
    elif status == 413:
        code = ReasonCode.FILE_REFUSED
        message = _("the site's web server refuses a request this big (413)")
    elif status >= 500 or status in (408, 429):
        code = ReasonCode.of_status(status)
    else:
        code = ReasonCode.NO_REST_API
    return RemoteError(
        message,
        code,
        service=WORDPRESS,
        maybe_done=not 400 <= status < 500,
        status=status,
        retry_after=reply.retry_after,
    )


def _json_within(text: str) -> Any:
    """Plugins print notices before the JSON and comments after it, and both may hold brackets."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    decoder = json.JSONDecoder()
    for start in islice(_JSON_START.finditer(text), _MOST_JSON_STARTS):
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(text, start.start())
            rest = text[end:].lstrip()
            # A piece of a cut-off reply, or of a page's script, must not pass for the answer.
            if not rest or (_AFTERWORD.match(rest) and "</html>" not in rest):
                return value
    return None


def _plain(html: str, most: int = 200) -> str:
    page = LexborHTMLParser(html[:20_000])
    page.strip_tags(["style", "script"])
    # Hidden before the cut, which could leave half of a secret that the page repeats.
    return redact(" ".join(page.text(separator=" ").split()))[:most]

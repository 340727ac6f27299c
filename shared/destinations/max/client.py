"""The MAX Bot API."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from shared.core.certificates import trusting
from shared.core.errors import RemoteError
from shared.core.http import HttpService, Reply
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.destinations.max.settings import MaxSettings
from shared.document.files import File

MAX = "MAX"
# MAX may answer with either name of a right.
_FORMER_RIGHTS = {
    "post_edit_delete_message": "write",
    "edit_message": "edit",
    "delete_message": "delete",
}


class MaxClient:
    def __init__(self, settings: MaxSettings, *, timeout: float) -> None:
        self._api_url, self.table = settings.api_url, settings.table
        self._token = settings.token.get_secret_value() if settings.token else ""
        self._http = HttpService(MAX, timeout=timeout, tls=trusting(settings.ca_file))

    def call(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, body: Any = None
    ) -> dict[str, Any]:
        """The answer. A refusal raises `RemoteError`, also one that comes with status 200."""
        headers = {"Authorization": self._token}
        return self._send(method, self._api_url + path, params=query, json=body, headers=headers)

    def upload_place(self, kind: str) -> dict[str, Any]:
        """Good for one file. That for a video or a sound comes with the file's token."""
        return self.call("POST", "/uploads", {"type": kind})

    def upload(self, place: Mapping[str, Any], file: File) -> str:
        """The file's token."""
        # Another host takes the file, so the bot's token does not go with it.
        url, files = str(place.get("url")), {"data": file.as_upload}
        answer = self._send("POST", url, files=files, may_be_xml="token" in place)
        photos = answer.get("photos")
        holders = (answer, *(photos.values() if isinstance(photos, dict) else ()), place)
        for holder in holders:
            if isinstance(holder, dict) and holder.get("token"):
                return str(holder["token"])
        raise RemoteError(
            _("MAX did not take the file"), ReasonCode.FILE_REFUSED, service=MAX, status=200
        )

    def _send(
        self, method: str, url: str, *, may_be_xml: bool = False, **request: Any
    ) -> dict[str, Any]:
        try:
            reply = self._http.send(method, url, **request)
            is_taken = may_be_xml and reply.status == 200 and b"<retval>1<" in reply.body
            return {} if is_taken else _result(reply, self.table)
        except RemoteError as error:
            if error.code is ReasonCode.BAD_CERTIFICATE:
                raise RemoteError(error.detail, ReasonCode.UNTRUSTED_ROOT, service=MAX) from None
            raise


def rights_of(member: Mapping[str, Any]) -> set[str]:
    """What a chat's member may do, by today's names."""
    return {_FORMER_RIGHTS.get(name, name) for name in member.get("permissions") or ()}


def _result(reply: Reply, table: str) -> dict[str, Any]:
    answer = None
    with suppress(ValueError):
        answer = json.loads(reply.body)
    if not isinstance(answer, dict):
        raise _refusal(reply, {}, table)
    if reply.status != 200 or answer.get("success") is False:
        raise _refusal(reply, answer, table)
    return answer


def _refusal(reply: Reply, answer: Mapping[str, Any], table: str) -> RemoteError:
    status, name = reply.status, str(answer.get("code", ""))
    refused = 400 <= status < 500 or (status == 200 and answer.get("success") is False)
    if status == 401:
        code = ReasonCode.TOKEN_REFUSED
    elif status == 403 or (refused and name == "chat.not.found"):
        code = ReasonCode.SHUT_OUT
    elif name == "attachment.not.ready":
        code = ReasonCode.RATE_LIMITED
    else:
        code = ReasonCode.REFUSED if refused and status == 200 else ReasonCode.of_status(status)
    named = f"{status} ({name})" if name else status
    words = answer.get("message") or (_("no reason") if answer else _("not a Bot API reply"))
    detail = _("MAX answered {answer}: {words}", answer=named, words=words)
    return RemoteError(
        _("{reason}; check {table}.token", reason=detail, table=table) if status == 401 else detail,
        code,
        service=MAX,
        maybe_done=not refused,
        status=status,
        service_code=name,
        retry_after=reply.retry_after,
    )

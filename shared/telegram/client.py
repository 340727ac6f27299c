"""The Telegram Bot API."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import quote, urlsplit

from shared.core.errors import RemoteError
from shared.core.http import HttpService, Reply
from shared.core.language import _
from shared.core.reasons import ReasonCode
from shared.telegram.local_files import open_bot_file, without_tokens
from shared.telegram.settings import TelegramSettings

TELEGRAM = "Telegram"
_TELEGRAMS_OWN_HOST = "api.telegram.org"
_MOST_FILE_BYTES = 4000 * 2**20
TOO_BIG = "file is too big"
"""The `service_code` of a file that no bot may download."""
_FINAL_FILE_ERRORS = (TOO_BIG, "invalid file_id", "file_id not specified")
# These come with status 400. A group that forbids only photos still takes the text.
_SHUT_OUT = re.compile(
    "need administrator rights|have no (rights to send|write access)"
    "|not enough rights to send text|chat was upgraded|member list is inaccessible"
    "|CHAT_(WRITE_FORBIDDEN|ADMIN_REQUIRED|RESTRICTED)|CHANNEL_PRIVATE"
)
# The Bot API server repeats a request after an internal error, which can follow a send that
# worked. After pauses of 1, 2 and 4 seconds it gives up, and makes up a "retry after 8".
_OWN_RETRIES_SECONDS = 7
_MADE_UP_RETRY_AFTER = 8


class TelegramClient:
    def __init__(self, settings: TelegramSettings, *, timeout: float) -> None:
        self._api_url, self.table = settings.api_url, settings.table
        self._token = settings.token.get_secret_value() if settings.token else None
        proxy = settings.proxy_url.get_secret_value() if settings.proxy_url else None
        self._http = HttpService(TELEGRAM, timeout=timeout, proxy=proxy)

    @property
    def is_cloud(self) -> bool:
        """Otherwise it may be a local Bot API server, which has higher limits."""
        return (urlsplit(self._api_url).hostname or "").rstrip(".") == _TELEGRAMS_OWN_HOST

    def call(
        self,
        method: str,
        params: Mapping[str, Any] | None = None,
        *,
        files: Mapping[str, tuple[str, bytes | IO[bytes], str]] | None = None,
        timeout: float | None = None,
    ) -> Any:
        """The method's result. A refusal raises `RemoteError`."""
        given = {name: value for name, value in (params or {}).items() if value is not None}
        request: dict[str, Any] = {"json": given}
        if files:
            fields = {k: v if isinstance(v, str) else json.dumps(v) for k, v in given.items()}
            request = {"data": fields, "files": files}
        url = f"{self._api_url}/bot{self._token}/{method}"
        began = time.monotonic()
        reply = self._http.send("POST", url, timeout=timeout, **request)
        try:
            return _result(reply, self.table)
        except RemoteError as error:
            is_slow = time.monotonic() - began >= _OWN_RETRIES_SECONDS
            if error.status == 429 and is_slow and (error.retry_after or 0) <= _MADE_UP_RETRY_AFTER:
                error.maybe_done = True
            raise

    @contextmanager
    def open_file(self, file_id: str) -> Iterator[IO[bytes]]:
        """A message's file, on disk. `Fault.FILE` means that it can never be had."""
        path = self._file_path(file_id)
        if path.startswith("/"):
            with self._open_local(path) as local:
                yield local
            return
        if ".." in path.replace("\\", "/").split("/"):
            raise unobtainable(_("Telegram gave a path that leads out of this bot's files"))
        url = f"{self._api_url}/file/bot{self._token}/{quote(path)}"
        try:
            with TemporaryFile() as copy:
                reply = self._http.download(url, copy, most_bytes=_MOST_FILE_BYTES)
                if reply.status != 200:
                    raise _refusal(reply, {}, self.table)
                copy.seek(0)
                yield copy
        except OSError as error:
            raise no_room_for_file(error) from None

    def _file_path(self, file_id: str) -> str:
        if self._token is None:
            raise unobtainable(_("{table}.token is not set", table=self.table))
        try:
            path = self.call("getFile", {"file_id": file_id}).get("file_path")
        except RemoteError as error:
            if error.service_code in _FINAL_FILE_ERRORS:
                raise unobtainable(
                    _("Telegram says: {service_code}", service_code=error.service_code),
                    error.service_code,
                ) from None
            raise
        if not path:
            raise unobtainable(_("Telegram gave no path for it"))
        return str(path)

    def _open_local(self, path: str) -> IO[bytes]:
        if self.is_cloud:
            raise unobtainable(_("only a local Bot API server may name a file on this disk"))
        try:
            return open_bot_file(path, str(self._token))
        except OSError as error:
            raise unobtainable(
                _(
                    "cannot read the local Bot API server's file {without_tokens}: {cause}",
                    without_tokens=without_tokens(path),
                    cause=error.strerror or error,
                )
            ) from None


def unobtainable(reason: str, words: str = "") -> RemoteError:
    return RemoteError(reason, ReasonCode.FILE_UNAVAILABLE, service=TELEGRAM, service_code=words)


def no_room_for_file(error: OSError) -> RemoteError:
    """A full disk counts against this file, so that it cannot cost the post."""
    message = _("cannot keep it in the temporary folder: {cause}", cause=error.strerror)
    return RemoteError(message, ReasonCode.REFUSED, service=TELEGRAM)


def _result(reply: Reply, table: str) -> Any:
    answer = None
    with suppress(ValueError):
        answer = json.loads(reply.body)
    if not isinstance(answer, dict):
        answer = {}
    if not answer.get("ok") or "result" not in answer:
        raise _refusal(reply, answer, table)
    return answer["result"]


def _code_of(status: int, description: str) -> ReasonCode:
    if status == 400 and "chat not found" in description:
        return ReasonCode.NO_SUCH_CHAT
    if status == 403 or (status == 400 and _SHUT_OUT.search(description)):
        return ReasonCode.SHUT_OUT
    if status == 409:
        return ReasonCode.WEBHOOK_IS_SET if "webhook" in description.lower() else ReasonCode.RIVAL
    return ReasonCode.TOKEN_REFUSED if status == 401 else ReasonCode.of_status(status)


def _refusal(reply: Reply, answer: Mapping[str, Any], table: str) -> RemoteError:
    description = str(answer.get("description", "not a Bot API reply"))
    parameters = answer.get("parameters") or {}
    code = _code_of(reply.status, description)
    detail = _("Telegram answered {status}: {words}", status=reply.status, words=description)
    if moved := parameters.get("migrate_to_chat_id"):
        detail = _(
            "{reason}; its id is now {moved}, so put that in the settings",
            reason=detail,
            moved=moved,
        )
    elif code is ReasonCode.TOKEN_REFUSED:
        detail = _("{reason}; check {table}.token", reason=detail, table=table)
    return RemoteError(
        detail,
        code,
        service=TELEGRAM,
        maybe_done=not 400 <= reply.status < 500,
        status=reply.status,
        service_code=description.removeprefix("Bad Request: "),
        retry_after=parameters.get("retry_after", reply.retry_after),
        data=parameters,
    )

"""Sends, edits, deletes and finds a message in MAX."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import quote

from shared.core.checks import CheckResult, FoundChat
from shared.core.errors import RemoteError
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.core.settings import parse_chat
from shared.destinations.interface import Deletable, Destination, Editable, Findable
from shared.destinations.markup import COMMON_TAGS
from shared.destinations.max import checks
from shared.destinations.max.client import MAX, MaxClient, rights_of
from shared.destinations.max.settings import MaxSettings
from shared.destinations.messages import FoundMessage, Limits, Outgoing, Prepared, Receipt
from shared.document.files import File

_PAGE_SIZE = 100


class MaxDestination(Destination[MaxClient], Editable, Deletable, Findable):
    title = MAX
    account_type = MaxSettings
    limits = Limits(
        text_length=4000,
        caption_length=4000,
        counts_markup=True,
        tags=(*COMMON_TAGS, "mark", "h1", "h2", "h3", "h4", "h5", "h6"),
        interval_seconds=0.5,
    )
    default_button = "Читать на сайте"

    @staticmethod
    def connect(account: MaxSettings, timeout: float) -> MaxClient:
        return MaxClient(account, timeout=timeout)

    @staticmethod
    def parse_chat(value: object) -> int:
        if not isinstance(chat := parse_chat(value), int):
            raise ValueError(_("a MAX chat must be given by its id, such as -70001234567890"))
        return chat

    @staticmethod
    def look_up(client: MaxClient, chat: int | str) -> FoundChat:
        info = client.call("GET", f"/chats/{chat}")
        # A private channel's link lets anyone in.
        link = info.get("link") if info.get("is_public") else None
        return FoundChat(int(chat), info.get("title") or "", link)

    @staticmethod
    def check_account(client: MaxClient) -> CheckResult:
        return checks.identify_bot(client).check_result

    def check(self) -> CheckResult:
        bot, channel = checks.identify_bot(self.client), self.channel
        rights = {"edits": channel.sync_edits, "deletes": channel.retract}
        return checks.chat_result(checks.check_chat(bot, int(channel.chat), **rights))

    def prepare(self, message: Outgoing, cover: File | None, saved: Any) -> Prepared:
        uploaded = None
        attachments = []
        if cover:
            uploaded = None if cover.public_url else saved or self._upload(cover)
            attachments.append({"type": "image", "payload": uploaded or {"url": cover.public_url}})
        button = {"type": "link", "text": self.button, "url": message.link}
        attachments.append({"type": "inline_keyboard", "payload": {"buttons": [[button]]}})
        body = {"text": message.html, "format": "html", "attachments": attachments}
        return Prepared(body, saved=uploaded)

    def send(self, message: Prepared, *, key: str) -> Sequence[Receipt]:
        with _blaming_image(message):
            answer = self.client.call(
                "POST", "/messages", {"chat_id": self.channel.chat}, message.body
            )
        try:
            return [self._receipt(answer["message"])]
        except (KeyError, TypeError):
            raise self._unreadable() from None

    def edit(
        self, sent: Sequence[Receipt], message: Prepared, *, keeps_cover: bool, keeps_link: bool
    ) -> None:
        message_id = sent[0].message_id

        def put() -> None:
            # `attachments` replaces both the cover and the button. Without it, both stay.
            body = dict(message.body)
            if keeps_cover and keeps_link:
                del body["attachments"]
            elif keeps_cover:
                body["attachments"] = [*self._images_of(message_id), *body["attachments"]]
            self.client.call("PUT", "/messages", {"message_id": message_id}, body)

        with _blaming_image(message):
            is_there = self._change(put, "edit", message_id)
        if not is_there:
            reason = _("the message is no longer in the channel")
            raise RemoteError(reason, ReasonCode.REFUSED, service=MAX, status=404)

    def delete(self, sent: Receipt) -> None:
        query = {"message_id": sent.message_id}
        request = partial(self.client.call, "DELETE", "/messages", query)
        self._change(request, "delete", sent.message_id)

    def history(self, *, since: float) -> Iterator[FoundMessage]:
        query, seen = {"chat_id": self.channel.chat, "count": _PAGE_SIZE}, set[Receipt]()
        while True:
            try:
                page = self.client.call("GET", "/messages", query)["messages"]
                recent = [message for message in page if message["timestamp"] >= since * 1000]
                # A bare forward has no body.
                found = [self._found(message) for message in recent if message.get("body")]
            except (KeyError, TypeError, AttributeError):
                raise self._unreadable() from None
            yield from (message for message in found if message.receipt not in seen)
            if len(recent) < _PAGE_SIZE:
                return
            # Other messages may share the last one's millisecond.
            before = recent[-1]["timestamp"] + 1
            if before == query.get("before"):
                raise self._unreadable()
            query["before"], seen = before, {message.receipt for message in found}

    def _found(self, message: dict[str, Any]) -> FoundMessage:
        """People cannot attach buttons, so one who shares the same link is not taken for us."""
        attachments = message["body"].get("attachments") or ()
        keyboards = (a["payload"] for a in attachments if a.get("type") == "inline_keyboard")
        buttons = [
            button for keyboard in keyboards for row in keyboard["buttons"] for button in row
        ]
        only = buttons[0] if len(buttons) == 1 else {}
        return FoundMessage(
            receipt=self._receipt(message),
            sent_at=message["timestamp"] / 1000,
            text=message["body"].get("text") or "",
            link=only.get("url"),
            button=only.get("text"),
            has_cover=any(a.get("type") == "image" for a in attachments),
        )

    def _upload(self, cover: File) -> dict[str, Any]:
        address = None
        try:
            address = self.client.upload_address()
            return self.client.upload_image(address, cover.as_upload)
        except RemoteError as error:
            # Before there is an address a failure is MAX's as a whole; then it may be the image's.
            if error.code is ReasonCode.RATE_LIMITED or not (address or _may_blame_image(error)):
                raise
            may_pass = error.fault is Fault.PASSING
            code = ReasonCode.UPLOAD_FAILED if may_pass else ReasonCode.FILE_REFUSED
            raise error.meaning(code) from None

    def _images_of(self, message_id: str) -> list[dict[str, Any]]:
        """As attachments that keep them."""
        try:
            attachments = self._read(message_id)["body"].get("attachments") or ()
            tokens = [a["payload"]["token"] for a in attachments if a.get("type") == "image"]
        except (KeyError, TypeError, AttributeError):
            raise self._unreadable() from None
        return [{"type": "image", "payload": {"token": token}} for token in tokens]

    def _read(self, message_id: str) -> dict[str, Any]:
        return self.client.call("GET", f"/messages/{quote(message_id, safe='')}")

    def _change(self, request: Callable[[], object], right: str, message_id: str) -> bool:
        """False if the message is surely gone. MAX's refusals name no cause, so it is sought."""
        try:
            request()
        except RemoteError as error:
            if error.fault is Fault.PASSING or error.status in (None, 401):
                raise
            lacking = self._lacking_rights()
            if "write" in lacking:
                raise self._may_not("post", ReasonCode.SHUT_OUT) from None
            if self._is_gone(message_id):
                return False
            if right in lacking or error.status == 403:
                # New messages can still go out, so this one waits alone.
                raise self._may_not(right, ReasonCode.LACKS_RIGHT) from None
            # `success: false` does not say whether it will pass.
            raise error.meaning(ReasonCode.PUT_OFF if error.status == 200 else error.code) from None
        return True

    def _lacking_rights(self) -> set[str]:
        """Only a channel has these rights."""
        chat = f"/chats/{self.channel.chat}"
        if self.client.call("GET", chat).get("type") != "channel":
            return set()
        member = self.client.call("GET", f"{chat}/members/me")
        return {"write", "edit", "delete"} - rights_of(member)

    def _is_gone(self, message_id: str) -> bool:
        try:
            self._read(message_id)
        except RemoteError as error:
            if error.status != 404:
                raise
        else:
            return False
        # A 404 also means "no access".
        try:
            self.client.call("GET", "/messages", {"chat_id": self.channel.chat, "count": 1})
        except RemoteError as error:
            if error.status == 403:
                raise self._may_not(_("read messages"), ReasonCode.LACKS_RIGHT) from None
            raise
        return True

    def _receipt(self, message: dict[str, Any]) -> Receipt:
        return Receipt(str(self.channel.chat), str(message["body"]["mid"]), message.get("url"))


@contextmanager
def _blaming_image(message: Prepared) -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        if message.body["attachments"][0]["type"] != "image" or not _may_blame_image(error):
            raise
        code = ReasonCode.FILE_REFUSED if message.saved else ReasonCode.ADDRESS_REFUSED
        raise error.meaning(code) from None


def _may_blame_image(error: RemoteError) -> bool:
    """MAX does not document how it refuses an image."""
    is_about_message = error.fault not in (Fault.PASSING, Fault.SETUP)
    return is_about_message and error.status in (400, 413, 415, 422)

"""Sends, edits and deletes a message in Telegram."""

import re
from collections.abc import Sequence
from typing import Any

from shared.core.checks import CheckResult
from shared.core.errors import RemoteError
from shared.core.language import _
from shared.core.reasons import Fault, ReasonCode
from shared.core.settings import parse_chat
from shared.destinations.interface import Deletable, Destination, Editable
from shared.destinations.markup import COMMON_TAGS
from shared.destinations.messages import Limits, Outgoing, Prepared, Receipt
from shared.document.files import File
from shared.telegram import checks
from shared.telegram.client import TELEGRAM, TelegramClient
from shared.telegram.links import message_url
from shared.telegram.settings import TelegramSettings

_GROUP_INTERVAL_SECONDS = 3
_ABOUT_THE_PHOTO = re.compile("photo|image|file|media|caption", re.IGNORECASE)
_TOO_OLD = _("Telegram lets a bot delete a message for 48 hours only")


class TelegramDestination(Destination[TelegramClient], Editable, Deletable):
    title = TELEGRAM
    account_type = TelegramSettings
    limits = Limits(
        text_length=4096,
        caption_length=1024,
        tags=(*COMMON_TAGS, "strike", "tg-emoji", "tg-spoiler"),
        interval_seconds=1,
    )
    special_keys = ("topic_id", "silent")
    # A button hides a channel's comments, so there is one only on request.
    default_button = None
    removes_cover = False
    parse_chat = staticmethod(parse_chat)
    look_up = staticmethod(checks.look_up)

    @staticmethod
    def connect(account: TelegramSettings, timeout: float) -> TelegramClient:
        return TelegramClient(account, timeout=timeout)

    @staticmethod
    def check_account(client: TelegramClient) -> CheckResult:
        return checks.identify_bot(client).check_result

    def check(self) -> CheckResult:
        return checks.identify_bot(self.client).check(checks.Purpose.ANNOUNCE, self.channel.chat)

    def prepare(self, message: Outgoing, cover: File | None, saved: Any) -> Prepared:
        button = {"text": self.button, "url": message.link}
        body = {
            "chat_id": self.channel.chat,
            "caption" if message.cover else "text": message.html,
            "parse_mode": "HTML",
            "reply_markup": {"inline_keyboard": [[button]]} if self.button else None,
            "message_thread_id": self.channel.topic_id,
            "disable_notification": self.channel.silent or None,
        }
        return Prepared(body, {"photo": cover} if cover else {})

    def send(self, message: Prepared, *, key: str) -> Sequence[Receipt]:
        files = {name: file.as_upload for name, file in message.files.items()}
        method = "sendPhoto" if files else "sendMessage"
        try:
            sent = self.client.call(method, message.body, files=files or None)
        except RemoteError as error:
            if files and _blames_photo(error):
                raise error.meaning(ReasonCode.FILE_REFUSED) from None
            raise
        try:
            chat, message_id = sent["chat"], int(sent["message_id"])
            if chat.get("type") in ("group", "supergroup"):
                self.interval_seconds = _GROUP_INTERVAL_SECONDS
            url = message_url(chat["id"], chat.get("username"), message_id)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise self._unreadable() from None
        return [Receipt(str(self.channel.chat), str(message_id), url)]

    def edit(
        self, sent: Sequence[Receipt], message: Prepared, *, keeps_cover: bool, keeps_link: bool
    ) -> None:
        chat_id = int(sent[0].chat_id)
        try:
            self._edit({"chat_id": chat_id, "message_id": int(sent[0].message_id)}, message)
        except RemoteError as error:
            if error.service_code.startswith("message is not modified"):
                return
            self._require_access(chat_id, error)
            if message.files and _blames_photo(error):
                raise error.meaning(ReasonCode.FILE_REFUSED) from None
            raise

    def delete(self, sent: Receipt) -> None:
        chat_id, message_id = int(sent.chat_id), int(sent.message_id)
        try:
            self.client.call("deleteMessage", {"chat_id": chat_id, "message_id": message_id})
        except RemoteError as error:
            self._require_access(chat_id, error)
            if error.service_code.startswith("message can't be deleted"):
                raise error.meaning(ReasonCode.REFUSED, _TOO_OLD) from None
            if error.service_code != "message to delete not found":
                raise

    def _require_access(self, chat_id: int, refusal: RemoteError) -> None:
        """Telegram has the same words for a lost right as for a message that is old or gone."""
        if refusal.fault is not Fault.ITEM:
            return
        call, chat = self.client.call, {"chat_id": chat_id}
        member = call("getChatMember", chat | {"user_id": call("getMe")["id"]})
        if member["status"] in ("left", "kicked") or (
            not member.get("can_post_messages") and call("getChat", chat)["type"] == "channel"
        ):
            raise self._may_not("post", ReasonCode.SHUT_OUT)

    def _edit(self, which: dict[str, int], message: Prepared) -> None:
        call, body = self.client.call, message.body
        target = {**which, "reply_markup": body["reply_markup"]}
        words = body.get("text", body.get("caption"))
        caption = {"caption": words, "parse_mode": "HTML"}
        if photo := message.files.get("photo"):
            media = {"type": "photo", "media": "attach://photo", **caption}
            call("editMessageMedia", target | {"media": media}, files={"photo": photo.as_upload})
            return
        try:
            if "caption" in body:
                call("editMessageCaption", target | caption)
                return
        except RemoteError as error:
            # The answer to an edit that would have added its cover may have been lost.
            if not error.service_code.startswith("there is no caption"):
                raise
        call("editMessageText", target | {"text": words, "parse_mode": "HTML"})


def _blames_photo(error: RemoteError) -> bool:
    if error.fault in (Fault.PASSING, Fault.SETUP):
        return False
    is_named = error.status == 400 and _ABOUT_THE_PHOTO.search(error.service_code)
    return error.status == 413 or bool(is_named)

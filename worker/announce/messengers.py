"""One chat in Telegram or MAX, behind the same few operations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from shared.errors import Fault, RemoteError
from shared.max.client import MAX
from shared.settings.announce import AnnounceRoute
from shared.telegram.client import TELEGRAM
from shared.telegram.messages import message_url
from worker.announce.composing import Draft
from worker.announce.covers import Cover
from worker.chat_names import chat_id_of
from worker.relay import Relay

_GROUP_INTERVAL_SECONDS = 3
_MAX_PAGE_SIZE = 100
_MOST_MAX_PAGES = 50
_ABOUT_THE_PHOTO = re.compile("photo|image|file|media|caption", re.IGNORECASE)
_TOO_OLD = (
    "Telegram lets a bot delete a message for 48 hours only, and only while it may post there"
)


@dataclass(frozen=True)
class Receipt:
    message_id: str
    url: str | None


class TelegramChat:
    def __init__(self, relay: Relay, route: AnnounceRoute) -> None:
        self._relay, self._client, self._route = relay, relay.telegram, route
        self._id: int | None = None
        self.interval: float = 1
        """The seconds that the messenger wants between two messages."""

    def id(self) -> int:
        if self._id is None:
            self._id = chat_id_of(self._relay, self._route.chat)
        return self._id

    def send(self, draft: Draft, photo: Cover | None) -> Receipt:
        params = {
            **self._common(self.id(), draft, is_caption=photo is not None),
            "message_thread_id": self._route.topic_id,
            "disable_notification": self._route.silent or None,
        }
        if photo:
            message = self._client.call("sendPhoto", params, files={"photo": photo.file})
        else:
            message = self._client.call("sendMessage", params)
        try:
            chat, message_id = message["chat"], int(message["message_id"])
            if chat.get("type") in ("group", "supergroup"):
                self.interval = _GROUP_INTERVAL_SECONDS
            url = message_url(chat["id"], chat.get("username"), message_id)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise _no_message(TELEGRAM) from None
        return Receipt(str(message_id), url)

    def edit(self, chat_id: int, message_id: str, draft: Draft, *, has_cover: bool) -> None:
        params = self._common(chat_id, draft, is_caption=has_cover)
        method = "editMessageCaption" if has_cover else "editMessageText"
        try:
            self._client.call(method, params | {"message_id": int(message_id)})
        except RemoteError as error:
            if not error.code.startswith("message is not modified"):
                raise

    def delete(self, chat_id: int, message_id: str) -> None:
        try:
            self._client.call("deleteMessage", {"chat_id": chat_id, "message_id": int(message_id)})
        except RemoteError as error:
            if error.code.startswith("message can't be deleted"):
                raise RemoteError(
                    _TOO_OLD, service=TELEGRAM, fault=Fault.ITEM, status=400
                ) from None
            if error.code != "message to delete not found":
                raise

    @staticmethod
    def blames_image(error: RemoteError) -> bool:
        return error.status == 413 or (
            error.status == 400 and bool(_ABOUT_THE_PHOTO.search(error.code))
        )

    def _common(self, chat_id: int, draft: Draft, *, is_caption: bool) -> dict[str, Any]:
        button = {"text": self._route.button, "url": draft.link}
        return {
            "chat_id": chat_id,
            "caption" if is_caption else "text": draft.text.html,
            "parse_mode": "HTML",
            "reply_markup": {"inline_keyboard": [[button]]} if self._route.button else None,
        }


class MaxChat:
    def __init__(self, relay: Relay, route: AnnounceRoute) -> None:
        self._client, self._route = relay.max, route
        self.interval: float = 0.5

    def id(self) -> int:
        return int(self._route.chat)

    def send(self, draft: Draft, image: dict[str, Any] | None) -> Receipt:
        button = {"type": "link", "text": self._route.button, "url": draft.link}
        attachments = [{"type": "image", "payload": image}] if image else []
        attachments.append({"type": "inline_keyboard", "payload": {"buttons": [[button]]}})
        body = {"text": draft.text.html, "format": "html", "attachments": attachments}
        answer = self._client.call("POST", "/messages", {"chat_id": self.id()}, body)
        try:
            return _max_receipt(answer["message"])
        except (KeyError, TypeError):
            raise _no_message(MAX) from None

    def edit(self, chat_id: int, message_id: str, draft: Draft, *, has_cover: bool) -> None:
        # Without `attachments`, the cover and the button stay.
        body = {"text": draft.text.html, "format": "html"}
        self._client.call("PUT", "/messages", {"message_id": message_id}, body)

    def delete(self, chat_id: int, message_id: str) -> None:
        try:
            self._client.call("DELETE", "/messages", {"message_id": message_id})
        except RemoteError as error:
            if error.fault is Fault.PASSING or self._exists(message_id):
                raise

    def messages_with_button(self, link: str, *, since: float) -> Iterator[Receipt]:
        """People cannot attach buttons, so one who shares the same link is not taken for us."""
        query = {"chat_id": self.id(), "count": _MAX_PAGE_SIZE}
        for _ in range(_MOST_MAX_PAGES):
            try:
                page = self._client.call("GET", "/messages", query)["messages"]
                recent = [message for message in page if message["timestamp"] >= since * 1000]
                yield from (_max_receipt(m) for m in recent if unquote(link) in _button_links(m))
            except (KeyError, TypeError, AttributeError):
                raise _no_message(MAX) from None
            if len(recent) < _MAX_PAGE_SIZE:
                return
            query["from"] = recent[-1]["timestamp"]

    @staticmethod
    def blames_image(error: RemoteError) -> bool:
        """MAX does not document how it refuses an image."""
        return error.status in (400, 413, 415, 422)

    def _exists(self, message_id: str) -> bool:
        try:
            self._client.call("GET", f"/messages/{quote(message_id, safe='')}")
        except RemoteError as error:
            if error.fault is Fault.PASSING:
                raise
            return error.status != 404
        return True


def chat_of(relay: Relay, route: AnnounceRoute) -> TelegramChat | MaxChat:
    return MaxChat(relay, route) if route.messenger == "max" else TelegramChat(relay, route)


def asks_to_wait(error: RemoteError) -> bool:
    return error.status == 429 or error.code == "attachment.not.ready"


def _max_receipt(message: dict[str, Any]) -> Receipt:
    return Receipt(str(message["body"]["mid"]), message.get("url"))


def _button_links(message: dict[str, Any]) -> Iterator[str]:
    for attachment in (message.get("body") or {}).get("attachments") or ():
        if attachment.get("type") == "inline_keyboard":
            for row in attachment["payload"]["buttons"]:
                yield from (unquote(button.get("url", "")) for button in row)


def _no_message(service: str) -> RemoteError:
    return RemoteError(
        f"{service} answered with something other than a message",
        service=service,
        fault=Fault.PASSING,
        maybe_done=True,
        status=200,
    )

"""One chat in Telegram or MAX, behind the same few operations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from shared.core.errors import RemoteError
from shared.core.reasons import Fault, ReasonCode
from shared.destinations.max.client import MAX, rights_of
from shared.settings.announce import AnnounceRoute
from shared.telegram.client import TELEGRAM
from shared.telegram.links import message_url
from worker.announce.covers import Cover
from worker.engine.chat_names import chat_id_of
from worker.engine.relay import Relay
from worker.outbox.compose import Outgoing

_GROUP_INTERVAL_SECONDS = 3
_MAX_PAGE_SIZE = 100
_MOST_MAX_PAGES = 50
_ABOUT_THE_PHOTO = re.compile("photo|image|file|media|caption", re.IGNORECASE)
_TOO_OLD = "Telegram lets a bot delete a message for 48 hours only"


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

    def send(self, draft: Outgoing, photo: Cover | None) -> Receipt:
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

    def edit(self, chat_id: int, message_id: str, draft: Outgoing, *, has_cover: bool) -> None:
        params = self._common(chat_id, draft, is_caption=has_cover)
        method = "editMessageCaption" if has_cover else "editMessageText"
        try:
            self._client.call(method, params | {"message_id": int(message_id)})
        except RemoteError as error:
            if not error.service_code.startswith("message is not modified"):
                self._require_access(chat_id, error)
                raise

    def delete(self, chat_id: int, message_id: str) -> None:
        try:
            self._client.call("deleteMessage", {"chat_id": chat_id, "message_id": int(message_id)})
        except RemoteError as error:
            self._require_access(chat_id, error)
            if error.service_code.startswith("message can't be deleted"):
                raise RemoteError(
                    _TOO_OLD, ReasonCode.REFUSED, service=TELEGRAM, status=400
                ) from None
            if error.service_code != "message to delete not found":
                raise

    @staticmethod
    def blames_image(error: RemoteError) -> bool:
        return error.status == 413 or (
            error.status == 400 and bool(_ABOUT_THE_PHOTO.search(error.service_code))
        )

    def _require_access(self, chat_id: int, refusal: RemoteError) -> None:
        """Telegram has the same words for a lost right as for a message that is old or gone."""
        if refusal.fault is not Fault.ITEM:
            return
        call, chat = self._client.call, {"chat_id": chat_id}
        member = call("getChatMember", chat | {"user_id": call("getMe")["id"]})
        if member["status"] in ("left", "kicked") or (
            not member.get("can_post_messages") and call("getChat", chat)["type"] == "channel"
        ):
            raise _may_not(TELEGRAM, "post", ReasonCode.SHUT_OUT)

    def _common(self, chat_id: int, draft: Outgoing, *, is_caption: bool) -> dict[str, Any]:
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

    def send(self, draft: Outgoing, image: dict[str, Any] | None) -> Receipt:
        button = {"type": "link", "text": self._route.button, "url": draft.link}
        attachments = [{"type": "image", "payload": image}] if image else []
        attachments.append({"type": "inline_keyboard", "payload": {"buttons": [[button]]}})
        body = {"text": draft.text.html, "format": "html", "attachments": attachments}
        answer = self._client.call("POST", "/messages", {"chat_id": self.id()}, body)
        try:
            return _max_receipt(answer["message"])
        except (KeyError, TypeError):
            raise _no_message(MAX) from None

    def edit(self, chat_id: int, message_id: str, draft: Outgoing, *, has_cover: bool) -> None:
        # Without `attachments`, the cover and the button stay.
        body = {"text": draft.text.html, "format": "html"}
        if not self._change("PUT", "edit", message_id, body):
            reason = "the message is no longer in the channel"
            raise RemoteError(reason, ReasonCode.REFUSED, service=MAX, status=404)

    def delete(self, chat_id: int, message_id: str) -> None:
        self._change("DELETE", "delete", message_id)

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
            # Other messages may share the last one's millisecond.
            query["before"] = recent[-1]["timestamp"] + 1

    @staticmethod
    def blames_image(error: RemoteError) -> bool:
        """MAX does not document how it refuses an image."""
        return error.status in (400, 413, 415, 422)

    def _change(self, method: str, right: str, message_id: str, body: Any = None) -> bool:
        """False if the message is surely gone. MAX's refusals name no cause, so it is sought."""
        try:
            self._client.call(method, "/messages", {"message_id": message_id}, body)
        except RemoteError as error:
            if error.fault is Fault.PASSING or error.status in (None, 401):
                raise
            lacking = self._lacking_rights()
            if "write" in lacking:
                raise _may_not(MAX, "post", ReasonCode.SHUT_OUT) from None
            if self._is_gone(message_id):
                return False
            if right in lacking or error.status == 403:
                # New messages can still go out, so this one waits alone.
                raise _may_not(MAX, right, ReasonCode.LACKS_RIGHT) from None
            raise
        return True

    def _lacking_rights(self) -> set[str]:
        """Only a channel has these rights."""
        if self._client.call("GET", f"/chats/{self.id()}").get("type") != "channel":
            return set()
        member = self._client.call("GET", f"/chats/{self.id()}/members/me")
        return {"write", "edit", "delete"} - rights_of(member)

    def _is_gone(self, message_id: str) -> bool:
        try:
            self._client.call("GET", f"/messages/{quote(message_id, safe='')}")
        except RemoteError as error:
            if error.status != 404:
                raise
        else:
            return False
        # A 404 also means "no access".
        try:
            self._client.call("GET", "/messages", {"chat_id": self.id(), "count": 1})
        except RemoteError as error:
            if error.status == 403:
                raise _may_not(MAX, "read messages", ReasonCode.LACKS_RIGHT) from None
            raise
        return True


def chat_of(relay: Relay, route: AnnounceRoute) -> TelegramChat | MaxChat:
    return MaxChat(relay, route) if route.messenger == "max" else TelegramChat(relay, route)


def asks_to_wait(error: RemoteError) -> bool:
    return error.code is ReasonCode.RATE_LIMITED


def _may_not(service: str, deed: str, code: ReasonCode) -> RemoteError:
    reason = f"the bot may not {deed} in this {service} chat"
    return RemoteError(reason, code, service=service)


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
        ReasonCode.SERVER_ERROR,
        service=service,
        maybe_done=True,
        status=200,
    )

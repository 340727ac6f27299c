"""Finds the message in an update, and orders the versions of a message."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from shared.core.errors import BadInputError
from shared.core.language import _
from shared.telegram.messages import Message, parse_message

MESSAGE_KINDS = ("channel_post", "edited_channel_post", "message", "edited_message")
MOST_UPDATE_BYTES = 2 * 2**20
_WHOLE_NUMBER: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(gt=-(2**63), lt=2**63)])


@dataclass(frozen=True)
class Arrival:
    """One version of a message."""

    message: Message
    payload: dict[str, Any]
    is_edit: bool = False
    update_id: int = 0
    is_live: bool = True
    """False for a message of an export, which has lost its nesting."""
    bot_id: int | None = None
    """Of the bot that received it, where that is known."""
    is_new_post: bool = False
    """It came as one, though it may have been edited before Telegram told of it."""

    @property
    def version(self) -> list[int]:
        """Of two versions of a message, the greater is the newer."""
        changed_at = self.message.edit_date or self.message.date
        return [int(self.is_live), changed_at, int(self.is_edit), self.update_id]

    def is_newer_than(self, version: list[int], bot_id: int | None) -> bool:
        """Each bot numbers its updates by itself, so between two the first to tell wins a tie."""
        is_other_bot = len({self.bot_id, bot_id} - {None}) > 1
        return self.version[:-1] > version[:-1] if is_other_bot else self.version > version


def parse_object(text: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise BadInputError("not a JSON object")
    return value


def message_in(update: Mapping[str, Any]) -> Any:
    """What an update gives as its message, the update itself if it is one, or None."""
    for kind in MESSAGE_KINDS:
        if kind in update:
            return update[kind] or {}
    return None if "update_id" in update else update


def chat_of(payload: Any) -> tuple[int | None, str | None]:
    """A message's chat id and username, as far as they can be told from any JSON."""
    chat = payload.get("chat") if isinstance(payload, dict) else None
    if not isinstance(chat, dict):
        return None, None
    username = chat.get("username")
    return _whole_number(chat.get("id")), username if isinstance(username, str) else None


def is_ephemeral(payload: Any) -> bool:
    """Only its sender and one receiver see it. Id 0 is also that of a message not yet sent."""
    if not isinstance(payload, dict):
        return False
    has_receiver = any(payload.get(key) for key in ("ephemeral_message_id", "receiver_user"))
    return has_receiver or _whole_number(payload.get("message_id")) == 0


def read_arrival(update: Mapping[str, Any], bot_id: int | None = None) -> Arrival:
    """The message of an update that has one. Raises `BadInputError`."""
    payload = message_in(update)
    if isinstance(payload, dict) and is_ephemeral(payload.get("reply_to_message")):
        payload = {k: v for k, v in payload.items() if k not in ("reply_to_message", "quote")}
    message = parse_message(payload)
    # Only an import may name a file on our disk.
    if "export_path" in (text := json.dumps(payload)):
        payload = json.loads(text, object_hook=_without_export_path)
        message = parse_message(payload)
    update_id = _whole_number(update.get("update_id") or 0)
    if update_id is None:
        raise BadInputError(_("update_id must be a whole number"))
    edited = "edited_channel_post" in update or "edited_message" in update
    is_edit = edited or message.edit_date is not None
    is_new_post = not is_edit or "channel_post" in update or "message" in update
    return Arrival(message, payload, is_edit, update_id, bot_id=bot_id, is_new_post=is_new_post)


def _whole_number(value: object) -> int | None:
    """As a message's own numbers are read: other tools write 7 as 7.0 or "7"."""
    try:
        return _WHOLE_NUMBER.validate_python(value)
    except ValidationError:
        return None


def _without_export_path(fields: dict[str, Any]) -> dict[str, Any]:
    fields.pop("export_path", None)
    return fields

"""A Telegram message, as the Bot API gives it."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError, model_validator

from shared.core.errors import BadInputError
from shared.core.language import _
from shared.telegram.objects import (
    Amount,
    Attached,
    Button,
    Chat,
    Entity,
    File,
    Id,
    Peer,
    TelegramObject,
    UnixTime,
)
from shared.telegram.rich import RichMessage, holds_files

# Telegram nests rich blocks 16 deep, and a level of a list takes four levels of JSON.
MAX_NESTING = 128
# Both are far above what Telegram allows, and bound the work that one message can cause.
MAX_TEXT_LENGTH = 65_536
MAX_ENTITIES = 10_000
# The same for any field, such as a rich message. Each value and each line adds 10 characters.
MAX_FIELD_SIZE = 1_000_000

_SERVICE_PREFIXES = (
    *("pinned_message", "new_chat_", "left_chat_", "delete_chat_", "migrate_", "video_chat_"),
    *("channel_chat_created", "group_chat_created", "supergroup_chat_created", "chat_owner_"),
    *("forum_topic_", "general_forum_topic_", "giveaway_created", "giveaway_completed"),
    *("gift", "unique_gift", "boost_added", "chat_background_set", "checklist_tasks_"),
    *("message_auto_delete_timer_changed", "direct_message_price_changed", "poll_option_"),
    *("paid_message_price_changed", "suggested_post_app", "suggested_post_declined"),
    *("suggested_post_paid", "suggested_post_refunded"),
)


class Origin(TelegramObject):
    """Where a forwarded or quoted message comes from. It may be a name alone."""

    chat: Peer | None = None
    sender_chat: Peer | None = None
    sender_user: Peer | None = None
    sender_user_name: str | None = None
    message_id: Id | None = None
    date: UnixTime | None = None


class RepliedMessage(TelegramObject):
    message_id: Id
    forum_topic_created: object = None


class ExternalReply(TelegramObject):
    origin: Origin = Origin()


class Words(TelegramObject):
    text: str = Field("", max_length=MAX_TEXT_LENGTH)
    entities: tuple[Entity, ...] = Field((), max_length=MAX_ENTITIES)


class PollOption(TelegramObject):
    text: str = ""
    text_entities: tuple[Entity, ...] = ()
    voter_count: Amount = 0
    media: Attached | None = None


class Poll(TelegramObject):
    question: str = ""
    question_entities: tuple[Entity, ...] = ()
    description: str = ""
    description_entities: tuple[Entity, ...] = ()
    explanation: str = ""
    explanation_entities: tuple[Entity, ...] = ()
    options: tuple[PollOption, ...] = ()
    total_voter_count: Amount = 0
    is_closed: bool = False
    correct_option_id: Amount | None = None
    correct_option_ids: tuple[Amount, ...] = ()
    media: Attached | None = None


class Task(TelegramObject):
    text: str = ""
    text_entities: tuple[Entity, ...] = ()
    completed_by_user: Peer | None = None
    completed_by_chat: Peer | None = None
    completion_date: UnixTime | None = None

    @property
    def is_done(self) -> bool:
        return bool(self.completed_by_user or self.completed_by_chat or self.completion_date)


class Checklist(TelegramObject):
    title: str = ""
    title_entities: tuple[Entity, ...] = ()
    tasks: tuple[Task, ...] = ()


class Contact(Peer):
    phone_number: str = ""


class Dice(TelegramObject):
    emoji: str = "🎲"
    value: Amount = 0


class Offer(TelegramObject):
    """A game or an invoice: both work only inside Telegram."""

    title: str = ""
    description: str = ""


class Keyboard(TelegramObject):
    inline_keyboard: tuple[tuple[Button, ...], ...] = ()


class LinkPreview(TelegramObject):
    is_disabled: bool = False
    url: str | None = None
    show_above_text: bool = False


class Message(Attached):
    message_id: Id
    date: UnixTime
    chat: Chat
    sender: Peer | None = Field(None, alias="from")
    sender_chat: Peer | None = None
    edit_date: UnixTime | None = None
    media_group_id: str | None = Field(None, max_length=64)

    text: str | None = Field(None, max_length=MAX_TEXT_LENGTH)
    entities: tuple[Entity, ...] = Field((), max_length=MAX_ENTITIES)
    caption: str | None = Field(None, max_length=MAX_TEXT_LENGTH)
    caption_entities: tuple[Entity, ...] = Field((), max_length=MAX_ENTITIES)
    rich_message: RichMessage | None = None
    show_caption_above_media: bool = False
    has_media_spoiler: bool = False

    forward_origin: Origin | None = None
    reply_to_message: RepliedMessage | None = None
    external_reply: ExternalReply | None = None
    quote: Words | None = None
    reply_markup: Keyboard | None = None
    link_preview_options: LinkPreview | None = None

    poll: Poll | None = None
    checklist: Checklist | None = None
    contact: Contact | None = None
    dice: Dice | None = None
    game: Offer | None = None
    invoice: Offer | None = None
    paid_media: TelegramObject | None = None
    """Read as empty on purpose: files that readers pay for must never reach the site."""

    service: str | None = None
    """The event, if this is a service message: its Bot API field, or an export's action."""
    new_chat_title: str | None = None
    new_chat_photo: tuple[File, ...] = ()
    pinned_message: RepliedMessage | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_the_service(cls, fields: dict[str, Any]) -> dict[str, Any]:
        given = (key for key, value in fields.items() if value is not None)
        event = next((key for key in given if key.startswith(_SERVICE_PREFIXES)), None)
        return {**fields, "service": event} if event else fields

    @property
    def has_words(self) -> bool:
        return bool(self.text or self.caption or self.rich_message)

    @property
    def has_files(self) -> bool:
        rich = self.rich_message
        return super().has_files or (rich is not None and holds_files(rich.blocks))


def parse_message(payload: Mapping[str, Any]) -> Message:
    """Read a message, or raise `BadInputError` with the field and the cause."""
    if not isinstance(payload, Mapping):
        raise BadInputError(_("the message must be a JSON object"))
    for key, value in payload.items():
        _check_size(key, value)
    try:
        return Message.model_validate(dict(payload))
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(map(str, first["loc"]))
        detail = (
            _("the message's {field} is missing", field=field)
            if first["type"] == "missing"
            else _("the message's {field} is wrong: {cause}", field=field, cause=first["msg"])
        )
        raise BadInputError(detail) from None


def _check_size(key: str, value: object) -> None:
    level = [value]
    size = 0
    for _depth in range(MAX_NESTING + 1):
        size += sum(map(_weight, level))
        if size > MAX_FIELD_SIZE:
            raise BadInputError(
                _(
                    "the message's {field} is over {count} characters long",
                    field=key,
                    count=MAX_FIELD_SIZE,
                )
            )
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise BadInputError(
        _("the message's {field} is nested over {count} levels deep", field=key, count=MAX_NESTING)
    )


def _weight(value: object) -> int:
    return 10 + (len(value) + 10 * value.count("\n") if isinstance(value, str) else 0)

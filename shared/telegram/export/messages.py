"""Converts one exported message into the Bot API's shape."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field, ValidationError

from shared.core.errors import BadInputError
from shared.telegram.export.copies import DATE_IS_ASSUMED, OPENS_TOPIC
from shared.telegram.export.files import Json, MessageFiles
from shared.telegram.export.reader import TooDeep
from shared.telegram.export.rich import RichTranslator
from shared.telegram.export.text import Pieces, words
from shared.telegram.links import bot_api_id
from shared.telegram.messages import MAX_NESTING, parse_message
from shared.telegram.objects import Id, Location, TelegramObject
from shared.telegram.updates import Arrival


class _Answer(TelegramObject):
    text: Pieces = ()
    voters: int = 0


class _Poll(TelegramObject):
    """A poll or a checklist."""

    question: Pieces = Field((), validation_alias=AliasChoices("question", "title"))
    answers: tuple[_Answer, ...] = ()
    closed: bool = False
    total_voters: int = 0


class _Button(TelegramObject):
    type: str = ""
    text: str = ""
    data: str = ""


class _Exported(TelegramObject):
    id: Id
    type: str = "message"
    date: datetime | None = None
    date_unixtime: int | None = None
    edited: datetime | None = None
    edited_unixtime: int | None = None
    text: Pieces = Field((), validation_alias=AliasChoices("text", "text_entities"))
    rich_message: Json | None = None
    media_spoiler: bool = False
    forwarded_from: str | None = None
    forwarded_from_id: str = ""
    reply_to_message_id: Id | None = None
    reply_to_peer_id: str | None = None
    inline_bot_buttons: tuple[tuple[_Button, ...], ...] = ()
    poll: _Poll | None = None
    todo_list: _Poll | None = None
    location_information: Location | None = None
    action: str = "service"


@dataclass(frozen=True)
class Converted:
    arrival: Arrival
    files: MessageFiles
    sender: tuple[object, ...]
    """Who sent it, and from where: the same for all items of an album."""

    @property
    def id(self) -> int:
        return self.arrival.message.message_id


@dataclass(frozen=True)
class Converter:
    folder: Path
    chat: Json
    """As the Bot API gives it."""
    zone: tzinfo
    """Of the dates that name none."""
    topic_ids: set[int] = field(default_factory=set)
    """The messages so far that opened a forum's topic."""

    def convert(self, given: Any) -> Converted:
        """Raises `BadInputError`."""
        if isinstance(given, TooDeep):
            raise BadInputError(f"it is nested over {MAX_NESTING} levels deep")
        if not isinstance(given, dict):
            raise BadInputError("it is not a JSON object")
        # A forward from an account that is gone has a null for its name.
        given = ({"forwarded_from": ""} if "forwarded_from" in given else {}) | _plain(given)
        try:
            exported = _Exported.model_validate(given)
            if exported.id == 0:
                raise BadInputError("its id is 0, so it is a private, ephemeral message")
            files = MessageFiles(self.folder, f"{self.chat['id']}/{exported.id}")
            payload = self._payload(exported, given, files)
        except ValidationError as error:
            first = error.errors(include_url=False, include_input=False)[0]
            cause = "is missing" if first["type"] == "missing" else f"is wrong: {first['msg']}"
            raise BadInputError(f"its {'.'.join(map(str, first['loc']))} {cause}") from None
        except (TypeError, AttributeError, LookupError, ValueError, OverflowError):
            what = "rich_message" if given.get("rich_message") else "date or file"
            raise BadInputError(f"its {what} is not as Telegram Desktop writes it") from None
        sender = tuple(given.get(name) for name in ("from_id", "author", "forwarded_from"))
        return Converted(Arrival(parse_message(payload), payload, is_live=False), files, sender)

    def _payload(self, exported: _Exported, given: Json, files: MessageFiles) -> Json:
        payload = {"message_id": exported.id, "chat": self.chat, **self._dates(exported)}
        if exported.type == "service":
            if exported.action == "topic_created":
                self.topic_ids.add(exported.id)
            return payload | _service(exported, given, files)
        attached: Json = {}
        if "photo" in given:
            attached["photo"] = files.photo(given)
        elif "file" in given:
            attached.update([files.document(given)])
        elif "paid_stars_amount" in given:
            attached["paid_media"] = {}
        names = ("caption", "caption_entities") if attached else ("text", "entities")
        payload |= attached | words(exported.text, *names)
        if exported.rich_message:
            payload["rich_message"] = RichTranslator(files).message(exported.rich_message)
        if exported.media_spoiler:
            payload["has_media_spoiler"] = True
        return payload | _cards(exported, given) | _context(exported, given, self.topic_ids)

    def _dates(self, exported: _Exported) -> Json:
        date = self._seconds(exported.date_unixtime, exported.date)
        if date is None:
            raise BadInputError("its date is missing")
        dates: Json = {"date": date}
        # Old exports date the edit of an unedited message in 1970.
        if (edited := self._seconds(exported.edited_unixtime, exported.edited) or 0) >= date:
            dates["edit_date"] = edited
        if exported.date_unixtime is None:
            dates[DATE_IS_ASSUMED] = True
        return dates

    def _seconds(self, exact: int | None, local: datetime | None) -> int | None:
        if exact is not None or local is None:
            return exact
        return int(local.replace(tzinfo=local.tzinfo or self.zone).timestamp())


def _plain(value: Any) -> Any:
    """Without nulls, and without the parser's decimals, which JSON cannot be written from."""
    if isinstance(value, dict):
        return {key: _plain(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_plain(child) for child in value]
    if isinstance(value, Decimal):
        return int(number) if (number := float(value)).is_integer() else number
    return value


def _service(exported: _Exported, given: Json, files: MessageFiles) -> Json:
    fields: Json = {"service": exported.action}
    if exported.action == "edit_group_title":
        fields["new_chat_title"] = given.get("title")
    elif exported.action == "edit_group_photo":
        fields["new_chat_photo"] = files.photo(given)
    elif exported.action == "pin_message" and "message_id" in given:
        fields["pinned_message"] = {"message_id": given["message_id"]}
    return fields


def _cards(exported: _Exported, given: Json) -> Json:
    cards: Json = {}
    if poll := exported.poll:
        cards["poll"] = words(poll.question, "question", "question_entities") | {
            "options": [
                words(answer.text, "text", "text_entities") | {"voter_count": answer.voters}
                for answer in poll.answers
            ],
            "total_voter_count": poll.total_voters,
            "is_closed": poll.closed,
        }
    if todo := exported.todo_list:
        tasks = [words(task.text, "text", "text_entities") for task in todo.answers]
        cards["checklist"] = words(todo.question, "title", "title_entities") | {"tasks": tasks}
    if location := exported.location_information:
        cards["location"] = location.model_dump()
    if "place_name" in given or "address" in given:
        cards["venue"] = {"title": given.get("place_name", ""), "address": given.get("address", "")}
    if "game_title" in given:
        about = given.get("game_description", "")
        cards["game"] = {"title": given["game_title"], "description": about}
    for theirs, ours in (("contact_information", "contact"), ("invoice_information", "invoice")):
        if theirs in given:
            cards[ours] = given[theirs]
    return cards


def _context(exported: _Exported, given: Json, topic_ids: set[int]) -> Json:
    context: Json = {}
    if "forwarded_from" in given:
        # An export gives neither the source's public name nor the message's id there.
        context["forward_origin"] = {"sender_user_name": exported.forwarded_from}
        if channel_id := _channel_id(exported.forwarded_from_id):
            context["forward_origin"]["sender_chat"] = {"id": channel_id}
    if (replied := exported.reply_to_message_id) and exported.reply_to_peer_id:
        context["external_reply"] = {"origin": _origin(exported.reply_to_peer_id, replied)}
    elif replied:
        opening: Json = {OPENS_TOPIC: {}} if replied in topic_ids else {}
        context["reply_to_message"] = {"message_id": replied} | opening
    links = [
        {"text": button.text, "url": button.data}
        for row in exported.inline_bot_buttons
        for button in row
        if button.type == "url"
    ]
    if links:
        context["reply_markup"] = {"inline_keyboard": [links]}
    return context


def _origin(peer: str, message_id: int) -> Json:
    channel_id = _channel_id(peer)
    return {"chat": {"id": channel_id}, "message_id": message_id} if channel_id else {}


def _channel_id(peer: str) -> int | None:
    bare = peer.removeprefix("channel")
    return bot_api_id(int(bare)) if bare.isdecimal() else None

"""Reads an export's messages into the groups that could each become a post."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shared.core.errors import BadInputError
from shared.settings.mirror import MirrorRoute
from shared.settings.tables import IncomingRoute
from shared.telegram.export.albums import continues_album
from shared.telegram.export.messages import Converted, Converter
from shared.telegram.export.reader import TooDeep
from shared.telegram.messages import Message
from shared.telegram.to_document.filters import Verbatim
from worker.mirror.filters import Routing, route_post


@dataclass(frozen=True)
class Candidate:
    """One message or an album, as one route sees it."""

    items: Sequence[Converted]
    routing: Routing
    may_be_only_links: bool = False
    """As a live crosspost may, whose files cannot be had."""

    @classmethod
    def of(cls, items: Sequence[Converted], route: IncomingRoute) -> "Candidate":
        messages = [item.arrival.message for item in items]
        if isinstance(route, MirrorRoute):
            return cls(items, route_post(messages, route))
        routing = Routing(Verbatim(messages, route).reason_to_skip(), "publish", (), ())
        return cls(items, routing, may_be_only_links=True)

    @property
    def messages(self) -> list[Message]:
        return [item.arrival.message for item in self.items]

    @property
    def is_empty(self) -> bool:
        """Its post would be nothing but links to files in Telegram."""
        return all(
            item.files.absences and not (item.files.sizes or _says_something(item.arrival.message))
            for item in self.items
        )

    @property
    def makes_post(self) -> bool:
        return not (self.routing.skip_reason or (self.is_empty and not self.may_be_only_links))


@dataclass(frozen=True)
class Reader:
    converter: Converter
    is_announcement: Callable[[Message], bool]
    infer_albums: bool
    skip: Callable[[str], None]
    """Told the reason for each message that is passed over."""
    complain: Callable[[str], None]

    def groups(self, exported: Iterable[Any]) -> Iterator[list[Converted]]:
        group: list[Converted] = []
        for item in self._converted(exported):
            if group and not (self.infer_albums and continues_album(group, item)):
                yield group
                group = []
            group.append(item)
        if group:
            yield group

    def _converted(self, exported: Iterable[Any]) -> Iterator[Converted]:
        for position, given in enumerate(exported, 1):
            if isinstance(given, dict) and given.get("type") == "unsupported":
                self.skip("Telegram Desktop could not export it (unsupported).")
                continue
            try:
                item = self.converter.convert(given)
            except BadInputError as error:
                self.complain(f"{_name(given, position)} is skipped: {error}")
                self.skip("It could not be read.")
                continue
            if self.is_announcement(item.arrival.message):
                self.skip("It is an announcement that pressrelay sent.")
            else:
                yield item


def _says_something(message: Message) -> bool:
    return bool(message.has_words or message.poll or message.checklist or message.reply_markup)


def _name(given: Any, position: int) -> str:
    given_id = given.get("id") if isinstance(given, dict) else None
    if isinstance(given, TooDeep):
        given_id = given.message_id
    if isinstance(given_id, int | str):
        return f"message {str(given_id)[:20]}"
    return f"item {position} of the messages"

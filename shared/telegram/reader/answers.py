"""What the reader gives to the rest of the product."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

MOST_IDS = 200
"""In one request."""

Payload = dict[str, Any]
"""A message, in the Bot API's shape."""


class Unread(StrEnum):
    EMPTY = "empty"
    """Deleted, not yet posted, or out of reach. Telegram does not say which."""
    UNDECODABLE = "undecodable"
    """It is there, but what it holds is unknown."""


Answer = Payload | Unread


@dataclass(frozen=True)
class ChannelState:
    chat: Payload
    """As a message names it."""
    is_admin: bool
    """A public channel can be read by a bot that is not even a member."""
    auto_delete_seconds: int | None
    last_id_bound: int
    """The count of the channel's events, which no message's id should exceed."""


class ChatReader(Protocol):
    def channel(self, chat_id: int) -> ChannelState: ...

    def messages(self, chat_id: int, ids: Iterable[int]) -> dict[int, Answer]: ...


@dataclass(frozen=True)
class RemoteFile:
    """Where a file can be fetched, for a while."""

    unique_id: str
    size: int
    data_centre: int
    location: Any

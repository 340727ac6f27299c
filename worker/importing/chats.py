"""Matches the chats of an export to the routes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shared.errors import RemoteError, UsageError
from shared.settings.mirror import MirrorRoute
from shared.store.imports import known_usernames
from shared.telegram.client import TelegramClient
from shared.telegram.export.reading import Export, ExportedChat
from worker.relay import Relay

_ASK_SECONDS = 10
_MOST_LISTED = 50


@dataclass(frozen=True)
class RoutedChat:
    exported: ExportedChat
    id: int
    username: str | None
    routes: tuple[MirrorRoute, ...]

    @property
    def in_bot_api(self) -> dict[str, Any]:
        kind = self.exported.type.rpartition("_")[2]
        named = {"username": self.username} if self.username else {}
        return {"id": self.id, "type": kind, "title": self.exported.name, **named}


def routed_chats(relay: Relay, export: Export, warn: Callable[[str], None]) -> list[RoutedChat]:
    """Raises `UsageError`, with the lines to add, if no chat has a route."""
    names = _Names(relay)
    for name in dict.fromkeys(route.chat for route in relay.settings.mirror):
        if isinstance(name, str) and not names.learn(name):
            warn(
                f"Cannot tell which chat {name} is ({names.problem}); a route by id needs no help."
            )
    chats = []
    for chat in export.chats:
        if (chat_id := chat.chat_id) is None:
            continue
        by_id = relay.settings.mirror_routes(chat_id, None)
        if by_id and chat.type.startswith("public") and not names.learn(chat_id):
            warn(
                f"Cannot learn the public name of {chat.name} ({names.problem}), so links to "
                "Telegram will open for its members only. Importing again corrects them."
            )
        username = names.by_id.get(chat_id)
        if routes := relay.settings.mirror_routes(chat_id, username):
            chats.append(RoutedChat(chat, chat_id, username, tuple(routes.values())))
    if not chats:
        raise UsageError(_advice(export, next(iter(relay.settings.sites), "blog")))
    return chats


class _Names:
    """An export names no chat's @name. Telegram knows them, and so may our earlier posts."""

    def __init__(self, relay: Relay) -> None:
        self.by_id = known_usernames(relay.database)
        self.problem = "telegram.token is not set"
        settings = relay.settings.telegram
        self._telegram = TelegramClient(settings, timeout=_ASK_SECONDS) if settings.token else None

    def learn(self, chat: int | str) -> bool:
        """Whether both the id and the name of this chat are known now."""
        try:
            found = self._telegram.call("getChat", {"chat_id": chat}) if self._telegram else None
        except RemoteError as error:
            found, self.problem = None, str(error)
            if error.status is None:
                self._telegram = None
        if found:
            # A chat may have several names, and only the route's own will find the route.
            name = chat[1:] if isinstance(chat, str) else found.get("username")
            if name and name.lower() != self.by_id.get(found["id"], "").lower():
                self.by_id[found["id"]] = name
            return True
        return any(chat in (known, f"@{name.lower()}") for known, name in self.by_id.items())


def _advice(export: Export, site: str) -> str:
    usable = [chat for chat in export.chats if chat.chat_id is not None]
    if not usable:
        kinds = ", ".join(sorted({chat.type or "no type" for chat in export.chats}))
        return (
            f"the export holds no channel or supergroup with an id (it holds: {kinds}). "
            "Other chats number their messages anew for each member, so they cannot be imported"
        )
    lines = ["no chat of the export has a route. Add the ones to import to the settings:"]
    usable.sort(key=lambda chat: -chat.message_count)
    for chat in usable[:_MOST_LISTED]:
        about = f"{' '.join(chat.name.split())}: {chat.type}, {chat.message_count:,} messages"
        lines += ["", f"# {about}", "[[mirror]]", f"chat = {chat.chat_id}", f'site = "{site}"']
    if len(usable) > _MOST_LISTED:
        lines += ["", f"# and {len(usable) - _MOST_LISTED:,} smaller chats"]
    return "\n".join(lines)

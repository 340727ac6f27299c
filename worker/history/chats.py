"""Matches the chats of an export to the routes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shared.core.errors import RemoteError, UsageError
from shared.core.reasons import ReasonCode
from shared.settings.crosspost import CrosspostRoute
from shared.settings.tables import IncomingRoute
from shared.store.inbox.chat_names import accept_routed, note_owner, read_owners, routes_of
from shared.store.mirror.imports import known_usernames
from shared.telegram.client import TelegramClient
from shared.telegram.export.reader import Export, ExportedChat
from shared.telegram.settings import SERVICE
from worker.engine.relay import Relay

ONLY_CROSSPOSTS = "there are only [[crosspost]] routes for it; add --crosspost to send it by them"
_ASK_SECONDS = 10
_MOST_LISTED = 50


@dataclass(frozen=True)
class RoutedChat:
    exported: ExportedChat
    id: int
    username: str | None
    routes: tuple[IncomingRoute, ...]

    @property
    def in_bot_api(self) -> dict[str, Any]:
        kind = self.exported.type.rpartition("_")[2]
        named = {"username": self.username} if self.username else {}
        return {"id": self.id, "type": kind, "title": self.exported.name, **named}


def routed_chats(
    relay: Relay,
    export: Export,
    warn: Callable[[str], None],
    crossposts: Sequence[CrosspostRoute] = (),
) -> list[RoutedChat]:
    """By these routes, or else the mirror's. Raises `UsageError` if no chat has one."""
    settings, names = relay.settings, _Names(relay)
    accept_routed(relay.database, settings)
    for name in settings.incoming_names:
        if not names.learn_owner(name):
            warn(
                f"Cannot tell which chat {name} is ({names.problem}); a route by id needs no help."
            )
    chats, has_other_routes = [], False
    chosen = {route.key for route in crossposts or settings.mirror}
    for chat in export.chats:
        if (chat_id := chat.chat_id) is None:
            continue
        every = routes_of(settings, names.owners, chat_id, None)
        routes = [route for route in every if route.key in chosen]
        has_other_routes |= bool(every)
        for name in names.taken_by(chat_id) if not routes else ():
            warn(
                f"{chat.name} ({chat_id}) is left out: it has the name {name} now, "
                f"but that first belonged to chat {names.owners[name]}."
            )
        by_name = {route.from_chat for route in routes if isinstance(route.from_chat, str)}
        if by_name:
            username = names.still_used(chat_id, by_name)
        else:
            if (
                routes
                and chat.type.startswith("public")
                and not names.learn_name(chat_id, routes[0])
            ):
                warn(
                    f"Cannot learn the public name of {chat.name} ({names.problem}), so links to "
                    "Telegram will open for its members only. Importing again corrects them."
                )
            username = names.by_id.get(chat_id)
        if routes:
            chats.append(RoutedChat(chat, chat_id, username, tuple(routes)))
    if not chats and has_other_routes and not crossposts:
        raise UsageError(ONLY_CROSSPOSTS)
    if not chats:
        site = None if crossposts else next(iter(settings.sites), "blog")
        raise UsageError(_advice(export, site))
    return chats


class _Names:
    """An export names no chat's @name. Telegram knows them, and so may our earlier posts."""

    def __init__(self, relay: Relay) -> None:
        self._database = relay.database
        self.owners = read_owners(relay.database)
        self.by_id = known_usernames(relay.database)
        self.problem = ""
        self._holders: dict[int | str, int | None] = {}
        """Who has a name today, where Telegram has said so. None is nobody."""
        self._settings = relay.settings
        self._unreachable: dict[str | None, str] = {}
        """Why, by account. They are not asked again."""

    def learn_owner(self, name: str) -> bool:
        """Whether the chat that first had this name is known now."""
        found = self._ask(name, next(r for r in self._settings.incoming if r.from_chat == name))
        seen = [found["id"]] if found else [i for i in self.by_id if self._is_named(i, name)]
        if name not in self.owners and len(seen) == 1:
            with self._database.transaction() as session:
                self.owners[name] = note_owner(session, name, seen[0])
        return name in self.owners

    def learn_name(self, chat_id: int, route: IncomingRoute) -> bool:
        found = self._ask(chat_id, route)
        if found and (name := found.get("username")) and not self._is_named(chat_id, f"@{name}"):
            self.by_id[chat_id] = name
        return bool(found) or chat_id in self.by_id

    def taken_by(self, chat_id: int) -> list[str]:
        return [name for name in self.owners if self._holders.get(name) == chat_id]

    def still_used(self, chat_id: int, names: set[str]) -> str | None:
        """A stored post finds its route by this name, so it is the route's own or none."""
        name = min(names)
        if len(names) > 1 or self._holders.get(name, chat_id) != chat_id:
            return None
        return self.by_id[chat_id] if self._is_named(chat_id, name) else name.removeprefix("@")

    def _is_named(self, chat_id: int, name: str) -> bool:
        return f"@{self.by_id.get(chat_id, '')}".lower() == name.lower()

    def _ask(self, chat: int | str, route: IncomingRoute) -> Any:
        bot = self._settings.accounts(SERVICE)[route.from_account]
        if not bot.token or route.from_account in self._unreachable:
            self.problem = self._unreachable.get(
                route.from_account, f"{bot.table}.token is not set"
            )
            return None
        try:
            found = TelegramClient(bot, timeout=_ASK_SECONDS).call("getChat", {"chat_id": chat})
        except RemoteError as error:
            found, self.problem = None, str(error)
            if error.status is None:
                self._unreachable[route.from_account] = self.problem
            elif error.code is ReasonCode.NO_SUCH_CHAT:
                self._holders[chat] = None
        if found:
            self._holders[chat] = found["id"]
        return found


def _advice(export: Export, site: str | None) -> str:
    """With no site, it is about crossposts."""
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
        lines += ["", f"# {about}"]
        if site:
            lines += ["[[mirror]]", f"chat = {chat.chat_id}", f'site = "{site}"']
        else:
            lines += ["[[crosspost]]", f"from_chat = {chat.chat_id}", "# and messenger, and chat"]
    if len(usable) > _MOST_LISTED:
        lines += ["", f"# and {len(usable) - _MOST_LISTED:,} smaller chats"]
    return "\n".join(lines)

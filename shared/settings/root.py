"""The whole of the settings, and the rules that span their sections."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from shared.core.language import _
from shared.core.settings import (
    beside_settings,
    is_chat_name,
    service_url,
)
from shared.destinations.messages import Limits
from shared.destinations.registry import DESTINATIONS
from shared.settings.agreement import disagreements
from shared.settings.announce import AnnounceRoute
from shared.settings.crosspost import CrosspostRoute
from shared.settings.mirror import MirrorRoute
from shared.settings.outgoing import OutgoingRoute
from shared.settings.sections import HttpSettings, WatchSettings, WorkerSettings
from shared.settings.tables import AlertChat, Client, IncomingRoute, Tables
from shared.telegram.settings import SERVICE
from shared.wordpress.homes import address_key

_SQLITE = "sqlite:///"

DatabaseUrl = Annotated[
    SecretStr, service_url("sqlite", "postgresql", "postgres", "postgresql+psycopg")
]
BrokerUrl = Annotated[SecretStr, service_url("redis", "rediss")]


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Patterns = Annotated[
    tuple[Annotated[str, Field(pattern=r"^[^\x00]+$")], ...], BeforeValidator(_as_list)
]


Route = TypeVar("Route")


def grouped(routes: Iterable[Route], key: Callable[[Route], Any]) -> dict[Any, list[Route]]:
    groups: dict[Any, list[Route]] = {}
    for route in routes:
        groups.setdefault(key(route), []).append(route)
    return groups


class Settings(Tables):
    """The main file's settings, with each client's tables and routes after its own."""

    include: Patterns = ()
    database_url: DatabaseUrl = Field(SecretStr(f"{_SQLITE}pressrelay.db"), validate_default=True)
    broker_url: BrokerUrl | None = None
    log_format: Literal["text", "json"] = "text"
    http: HttpSettings = HttpSettings()
    watch: WatchSettings = WatchSettings()
    worker: WorkerSettings = WorkerSettings()
    _clients: Mapping[str, Client] = {}
    _path: Path | None = None

    @field_validator("database_url")
    @classmethod
    def _sqlite_beside_settings(cls, value: SecretStr, info: ValidationInfo) -> SecretStr:
        url = value.get_secret_value()
        if not url.startswith("sqlite"):
            return value
        file = url.removeprefix(_SQLITE)
        if file in (url, "", ":memory:"):
            raise ValueError(_('must name a file, such as "{sqlite}pressrelay.db"', sqlite=_SQLITE))
        return SecretStr(f"{_SQLITE}{beside_settings(Path(file), info)}")

    @model_validator(mode="after")
    def _sections_agree(self, info: ValidationInfo) -> Self:
        self._clients = (info.context or {}).get("clients", {})
        for route in self.outgoing:
            account = self.accounts(route.messenger).get(route.account)
            if account and not route.destination.has_chats:
                # In place, since a client's own list has the same route.
                vars(route)["chat"] = route.destination.own_chat(account)
        if problems := list(disagreements(self)):
            raise ValueError("\n".join(problems))
        return self

    @property
    def path(self) -> Path | None:
        """The main file, unless the environment alone gave the settings."""
        return self._path

    @property
    def clients(self) -> Mapping[str, Client]:
        """By name."""
        return self._clients

    @property
    def has_console(self) -> bool:
        return bool(self.http.console_password or self.users)

    @cached_property
    def _owners(self) -> dict[tuple[str, str | None], str]:
        clients = self.clients.values()
        owners: dict[tuple[str, str | None], str] = {
            (place[0], name): client.name for client in clients for place, name, _ in client.named()
        }
        return owners | {("crosspost", r.key): c.name for c in clients for r in c.crosspost}

    def account_of(self, route: OutgoingRoute) -> Any:
        return self.accounts(route.messenger)[route.account]

    def limits_of(self, route: OutgoingRoute) -> Limits:
        return route.destination.limits_for(self.account_of(route))

    def can_read(self, key: str) -> bool:
        """Whether the relay can look in that route's channel."""
        route, has_reader = self.outgoing_routes.get(key), self.telegram.reader is not None
        if route is None:
            return False
        return route.destination.is_readable(self.account_of(route), has_reader=has_reader)

    def settles_by_itself(self, key: str) -> bool:
        """On that route a lost answer may need no person."""
        route = self.outgoing_routes.get(key)
        return bool(route and self.limits_of(route).dedupe_seconds) or self.can_read(key)

    def client_of_site(self, name: str) -> str | None:
        return self._owners.get(("sites", name))

    def client_of_route(self, key: str) -> str | None:
        """A route with a site is in that site's file, even when it has left the settings."""
        kind, _colon, ends = key.partition(":")
        if kind == "crosspost":
            return self._owners.get((kind, key))
        return self.client_of_site(ends.partition(":")[0])

    def client_of_account(self, service: str, name: str | None) -> str | None:
        return self._owners.get((service, name))

    @cached_property
    def _accounts(self) -> dict[str, dict[str | None, Any]]:
        return {}

    def accounts(self, service: str) -> Mapping[str | None, Any]:
        """By name. The default account has none."""
        if service not in self._accounts:
            table: Any = getattr(self, service) or DESTINATIONS[service].account_type()
            self._accounts[service] = {None: table, **table.accounts}
        return self._accounts[service]

    @cached_property
    def receiving_accounts(self) -> dict[str | None, list[IncomingRoute]]:
        """The Telegram accounts that receive, each with its routes."""
        return grouped(self.incoming, attrgetter("from_account"))

    @cached_property
    def _accounts_by_route(self) -> dict[str, str | None]:
        return {route.key: route.from_account for route in self.incoming}

    def receives_for(self, account: str | None, route_key: str) -> bool:
        """What a route that has left the settings leaves behind is any account's."""
        return self._accounts_by_route.get(route_key, account) == account

    def receivers_of(self, route_keys: Iterable[str]) -> Collection[str | None]:
        """The accounts that `receives_for` any of these."""
        known, keys = self._accounts_by_route, set(route_keys)
        return {known[key] for key in keys} if keys <= known.keys() else self.receiving_accounts

    def account_of_bot(self, bot_id: int | None, route: IncomingRoute) -> str | None:
        """The Telegram account that can use this bot's file ids, or failing that the route's."""
        if bot_id is None:
            return None if self.telegram.token else route.from_account
        bots = self.accounts(SERVICE)
        names = (name for name in chain([route.from_account], bots) if bots[name].bot_id == bot_id)
        return next(names, route.from_account)

    @cached_property
    def _mirrors_by_chat(self) -> dict[int | str, dict[str, MirrorRoute]]:
        routes: dict[int | str, dict[str, MirrorRoute]] = {}
        for route in self.mirror:
            routes.setdefault(route.chat, {})[route.site] = route
        return routes

    @cached_property
    def _crossposts_by_chat(self) -> dict[int | str, list[CrosspostRoute]]:
        return grouped(self.crosspost, attrgetter("from_chat"))

    @cached_property
    def outgoing_routes(self) -> dict[str, OutgoingRoute]:
        """By key."""
        return {route.key: route for route in self.outgoing}

    @cached_property
    def announce_routes(self) -> dict[str, AnnounceRoute]:
        """By key."""
        return {route.key: route for route in self.announce}

    @cached_property
    def mirror_by_site(self) -> dict[str, list[MirrorRoute]]:
        return grouped(self.mirror, attrgetter("site"))

    @cached_property
    def announce_by_site(self) -> dict[str, list[AnnounceRoute]]:
        return grouped(self.announce, attrgetter("site"))

    @cached_property
    def sites_by_address(self) -> dict[str, list[str]]:
        """Their names, by `address_key`."""
        return grouped(self.sites, lambda name: address_key(self.sites[name].url))

    @cached_property
    def plugin_sites(self) -> frozenset[str]:
        """Those that have a route, and a secret to share with the plugin."""
        routed = self.mirror_by_site.keys() | self.announce_by_site.keys()
        return frozenset(name for name in routed if self.sites[name].webhook_secret)

    @cached_property
    def outgoing_by_channel(self) -> dict[str, list[OutgoingRoute]]:
        return grouped(self.outgoing, attrgetter("channel"))

    @cached_property
    def following_deletions(self) -> dict[int | str, list[IncomingRoute]]:
        """By chat."""
        return grouped((r for r in self.incoming if r.follow_deletions), attrgetter("from_chat"))

    @cached_property
    def incoming_by_client(self) -> dict[str | None, list[IncomingRoute]]:
        """The main file's have no client."""
        return grouped(self.incoming, lambda route: self.client_of_route(route.key))

    @cached_property
    def incoming_names(self) -> set[str]:
        return {route.from_chat for route in self.incoming if isinstance(route.from_chat, str)}

    @cached_property
    def alert_chats(self) -> dict[str | None, AlertChat]:
        """By client. The operator's, which hears everything, has none."""
        main = self.telegram.alert_chat
        chats: dict[str | None, AlertChat] = {} if main is None else {None: AlertChat(None, main)}
        return chats | {c.name: chat for c in self.clients.values() for chat in c.alert_chats}

    @cached_property
    def chat_names(self) -> dict[str, tuple[str, str | None]]:
        """Each name in a route or as `alert_chat`, with a service and account to ask about it."""
        users: dict[object, tuple[str, str | None]]
        users = {route.from_chat: (SERVICE, route.from_account) for route in self.incoming}
        users |= {chat: (SERVICE, account) for account, chat in self.alert_chats.values()}
        users |= {route.chat: (route.messenger, route.account) for route in self.outgoing}
        return {chat: user for chat, user in users.items() if is_chat_name(chat)}

    def mirror_routes(self, chat_id: int | None, username: str | None) -> dict[str, MirrorRoute]:
        """A chat's routes by site. Where a site has two, the one that gives the id wins.

        It takes the name on trust, so an arriving message needs `chat_names.routes_of`.
        """
        by_name = self._mirrors_by_chat.get(f"@{username.lower()}", {}) if username else {}
        by_id = self._mirrors_by_chat.get(chat_id, {}) if chat_id is not None else {}
        return by_name | by_id

    def incoming_routes(
        self, chat_id: int | None, username: str | None
    ) -> dict[str, IncomingRoute]:
        """The same, and its crossposts by channel."""
        routes: dict[str, IncomingRoute] = {**self.mirror_routes(chat_id, username)}
        for chat in (f"@{username or ''}".lower(), chat_id or ""):
            routes |= {route.channel: route for route in self._crossposts_by_chat.get(chat, ())}
        return routes

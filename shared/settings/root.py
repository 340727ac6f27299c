"""The whole of the settings, and the rules that span their sections."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    Field,
    SecretStr,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)

from shared.core.settings import (
    Name,
    Section,
    account_table,
    beside_settings,
    is_chat_name,
    service_url,
)
from shared.destinations.registry import DESTINATIONS
from shared.settings.announce import AnnounceRoute
from shared.settings.mirror import MirrorRoute
from shared.settings.sections import HttpSettings, WatchSettings, WorkerSettings
from shared.telegram.settings import SERVICE, TelegramSettings
from shared.wordpress.settings import SiteSettings

ALERTS_MIRRORED = "another bot mirrors that chat, and would publish the alerts on its site"
_SQLITE = "sqlite:///"

DatabaseUrl = Annotated[
    SecretStr, service_url("sqlite", "postgresql", "postgres", "postgresql+psycopg")
]
BrokerUrl = Annotated[SecretStr, service_url("redis", "rediss")]

if TYPE_CHECKING:
    _Services = Section
else:
    _tables = {name: kind.account_type for name, kind in DESTINATIONS.items()}
    _fields = {name: (table, table()) for name, table in _tables.items()}
    _Services = create_model("Services", __base__=Section, **_fields)


class Settings(_Services):
    """Each destination has a table here too, under its name."""

    database_url: DatabaseUrl = Field(SecretStr(f"{_SQLITE}pressrelay.db"), validate_default=True)
    broker_url: BrokerUrl | None = None
    log_format: Literal["text", "json"] = "text"
    http: HttpSettings = HttpSettings()
    telegram: TelegramSettings = TelegramSettings()
    sites: dict[Name, SiteSettings] = {}
    mirror: tuple[MirrorRoute, ...] = ()
    announce: tuple[AnnounceRoute, ...] = ()
    watch: WatchSettings = WatchSettings()
    worker: WorkerSettings = WorkerSettings()

    @field_validator("database_url")
    @classmethod
    def _sqlite_beside_settings(cls, value: SecretStr, info: ValidationInfo) -> SecretStr:
        url = value.get_secret_value()
        if not url.startswith("sqlite"):
            return value
        file = url.removeprefix(_SQLITE)
        if file in (url, "", ":memory:"):
            raise ValueError(f'must name a file, such as "{_SQLITE}pressrelay.db"')
        return SecretStr(f"{_SQLITE}{beside_settings(Path(file), info)}")

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if problems := [*self._route_problems(), *self._account_problems()]:
            raise ValueError("\n".join(problems))
        return self

    def _route_problems(self) -> Iterator[str]:
        tables: dict[str, Sequence[MirrorRoute | AnnounceRoute]] = {
            "mirror": self.mirror,
            "announce": self.announce,
        }
        for table, routes in tables.items():
            uses = Counter(route.key for route in routes)
            for number, route in enumerate(routes):
                where = f"{table}[{number}]"
                if route.site not in self.sites:
                    nearest = get_close_matches(route.site, self.sites, n=1, cutoff=0)
                    hint = f"; the nearest is {nearest[0]}" if nearest else ""
                    yield f"{where}.site: there is no [sites.{route.site}]{hint}"
                elif table == "mirror" and self.sites[route.site].username is None:
                    yield f"sites.{route.site}: mirroring needs username and application_password"
                if uses.pop(route.key, 0) > 1:
                    yield f"{where}: this chat and site are joined by more than one route"

    def _account_problems(self) -> Iterator[str]:
        if self.telegram.alert_chat is not None and not self.telegram.token:
            yield "telegram.token: is required to write to alert_chat"
        if any(route.account and route.chat == self.telegram.alert_chat for route in self.mirror):
            yield f"telegram.alert_chat: {ALERTS_MIRRORED}"
        tables_by_bot: dict[int, str] = {}
        for name in self.mirror_accounts:
            table, bot = account_table(SERVICE, name), self.accounts(SERVICE).get(name)
            if bot is None:
                yield f"a route has account = {name!r}, but there is no [{table}]"
            elif not (bot.token or bot.webhook_secret):
                yield f"{table}.token: is required to mirror a chat"
            elif bot.token and (first := tables_by_bot.setdefault(bot.bot_id, table)) != table:
                yield f"{table}.token: is the bot of [{first}], and only one can get its updates"
        for service, name in dict.fromkeys((r.messenger, r.account) for r in self.announce):
            table, account = account_table(service, name), self.accounts(service).get(name)
            if account is None:
                yield f"a route has account = {name!r}, but there is no [{table}]"
            elif not account.is_set:
                yield f"{table}.{account.credential}: is required to announce there"

    def accounts(self, service: str) -> dict[str | None, Any]:
        """By name. The default account has none."""
        default = getattr(self, service)
        return {None: default, **default.accounts}

    @cached_property
    def mirror_accounts(self) -> dict[str | None, list[MirrorRoute]]:
        """The Telegram accounts that receive, each with its routes."""
        routes: dict[str | None, list[MirrorRoute]] = {}
        for route in self.mirror:
            routes.setdefault(route.account, []).append(route)
        return routes

    @cached_property
    def _accounts_by_route(self) -> dict[str, str | None]:
        return {route.key: route.account for route in self.mirror}

    def receives_for(self, account: str | None, route_key: str) -> bool:
        """What a route that has left the settings leaves behind is any account's."""
        return self._accounts_by_route.get(route_key, account) == account

    def account_of_bot(self, bot_id: int | None, route: MirrorRoute) -> str | None:
        """The Telegram account that can use this bot's file ids, or failing that the route's."""
        if bot_id is None:
            return None if self.telegram.token else route.account
        bots = self.accounts(SERVICE)
        names = (name for name in (route.account, *bots) if bots[name].bot_id == bot_id)
        return next(names, route.account)

    @cached_property
    def _mirrors_by_chat(self) -> dict[int | str, dict[str, MirrorRoute]]:
        routes: dict[int | str, dict[str, MirrorRoute]] = {}
        for route in self.mirror:
            routes.setdefault(route.chat, {})[route.site] = route
        return routes

    @cached_property
    def announce_routes(self) -> dict[str, AnnounceRoute]:
        """By key."""
        return {route.key: route for route in self.announce}

    @cached_property
    def mirrored_names(self) -> list[str]:
        return [chat for chat in self._mirrors_by_chat if isinstance(chat, str)]

    @cached_property
    def chat_names(self) -> dict[str, tuple[str, str | None]]:
        """Each @name in a route or as `alert_chat`, with a service and account to ask about it."""
        users: dict[object, tuple[str, str | None]]
        users = {route.chat: (SERVICE, route.account) for route in self.mirror}
        users[self.telegram.alert_chat] = SERVICE, None
        users |= {route.chat: (route.messenger, route.account) for route in self.announce}
        return {chat: user for chat, user in users.items() if is_chat_name(chat)}

    def names_of_site(self, site: str) -> list[str]:
        """One site may stand in the settings twice, say with a login and without."""
        return [name for name, other in self.sites.items() if other.url == self.sites[site].url]

    def mirror_routes(self, chat_id: int | None, username: str | None) -> dict[str, MirrorRoute]:
        """A chat's routes by site. Where a site has two, the one that gives the id wins.

        It takes the name on trust, so an arriving message needs `chat_names.routes_of`.
        """
        by_name = self._mirrors_by_chat.get(f"@{username.lower()}", {}) if username else {}
        by_id = self._mirrors_by_chat.get(chat_id, {}) if chat_id is not None else {}
        return by_name | by_id

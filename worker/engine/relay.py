"""What every flow works with: the settings, the database, the clients and the task queue."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from copy import copy
from typing import Any

from shared.core.errors import RemoteError
from shared.destinations.interface import Destination
from shared.settings.outgoing import OutgoingRoute
from shared.settings.root import Settings
from shared.store.clock_steps import SteadyDatabase
from shared.telegram.client import TelegramClient
from shared.telegram.settings import SERVICE
from shared.wordpress.articles import SiteReader
from shared.wordpress.client import WordPressClient
from worker.engine.connections import Connections
from worker.engine.lanes import Lanes
from worker.engine.reader import Reader
from worker.engine.waitlist import Waitlist


def _no_task_queue(task: str, *arguments: str | int) -> None:
    """One-shot commands do their own work, and need no broker."""


class Relay:
    """One per process; safe to share between threads."""

    def __init__(self, settings: Settings, *, dry_run: bool = False) -> None:
        self.settings = settings
        self.database = SteadyDatabase(settings, dry_run=dry_run)
        self.enqueue: Callable[..., None] = _no_task_queue
        """`enqueue(task, *arguments)` asks a worker to look. It never waits and never fails."""
        self.user: str | None = None
        """In whose name it acts: a user of the console, or None for the command line."""
        self.chat_ids: dict[str, int] = {}
        """The Telegram chat behind each @name, which never changes."""
        self.followed_routes: set[str] = set()
        """The mirror routes that have the history of their chats' earlier spellings."""
        self.other_homes: set[tuple[str, str]] = set()
        """A site's home, and another place that its links lead to though it has not moved."""
        self.greeted: set[str] = set()
        """The sites whose plugin this process has asked for."""
        self.lanes = Lanes(settings.worker.concurrency)
        self.waitlist = Waitlist(self.database)
        self.passed_over: set[str] = set()
        """The sites whose last claim here left an older live post for newer ones."""
        self.started_at = time.time()
        self.ticked_at: dict[str, float] = {}
        """When each of beat's tasks, or another periodic check, last began here."""
        self.timers: dict[tuple[str, str], float] = {}
        """When a timer will next enqueue each task, by its name and argument."""
        self._connections = Connections(settings, self.database)
        self._newest = [self._connections]
        """Shared with the snapshots."""
        self._whole_database = self.database
        """A view has a narrower one."""
        self._readers: dict[object, Reader | None] = {}
        """By the settings that each was made from."""

    def wake(self, task: str, keys: Iterable[str], *, first: bool = False) -> None:
        """Enqueue the task for each site or channel, as this process has room."""
        self.waitlist.add(self.enqueue, task, keys, first=first)

    def wake_all(self, task: str, keys: Collection[str]) -> None:
        """For a sweep. What else waits here has been done by other workers meanwhile."""
        self.waitlist.keep_only(task, keys)
        self.wake(task, keys)

    def use(self, settings: Settings) -> None:
        """Replace the settings. A snapshot keeps those that it was taken with."""
        keys = {route.key for route in settings.mirror}
        # A route that has left may be another's earlier spelling.
        has_left = any(route.key not in keys for route in self.settings.mirror)
        # In one step, so that no snapshot gets a mixture.
        vars(self).update(
            settings=settings,
            followed_routes=set() if has_left else self.followed_routes,
            _connections=self._connections.successor(settings),
        )
        self._newest[0] = self._connections

    @property
    def is_outdated(self) -> bool:
        """It is a snapshot from before a reload."""
        return self._connections is not self._newest[0]

    def snapshot(self) -> "Relay":
        """For one task: the same relay, whose settings and clients no reload changes."""
        return copy(self)

    def client(self, service: str, account: str | None = None) -> Any:
        """An account's client, of its destination's own type."""
        return self._connections.account(service, account)

    @property
    def telegram(self) -> TelegramClient:
        """The default account's."""
        client: TelegramClient = self.client(SERVICE)
        return client

    @property
    def reader(self) -> Reader | None:
        """The second bot, which reads channels, if one is set."""
        bot = self.settings.telegram
        if (key := (bot.reader, bot.proxy_url, self.settings.worker)) not in self._readers:
            self._readers.setdefault(key, Reader.of(self.settings, self._whole_database))
        return self._readers[key]

    def wordpress(self, site: str) -> WordPressClient:
        return self._connections.wordpress(site)

    def destination(self, route: OutgoingRoute) -> Destination[Any]:
        client = self.client(route.messenger, route.account)
        return route.destination(client, route, self.settings.account_of(route), self.reader)

    def can_read(self, route: OutgoingRoute) -> bool:
        """As the settings say, unless the service tells that the account may not."""
        is_readable = self.settings.can_read(route.key)
        with suppress(RemoteError):
            return is_readable and self.destination(route).learn_limits().reads
        return is_readable

    def site_reader(self, site: str) -> SiteReader:
        return self._connections.reader(site)

    @contextmanager
    def rehearsing(self, dry_run: bool) -> Iterator["Relay"]:
        """This relay, or for a dry run one whose transactions are all rolled back."""
        if not dry_run:
            yield self
            return
        rehearsal = Relay(self.settings, dry_run=True)
        with closing(rehearsal.database):
            yield rehearsal

"""What every flow works with: the settings, the database, the clients and the task queue."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from shared.destinations.interface import Destination
from shared.destinations.registry import DESTINATIONS
from shared.settings.announce import AnnounceRoute
from shared.settings.root import Settings
from shared.store.clock_steps import SteadyDatabase
from shared.telegram.client import TelegramClient
from shared.telegram.settings import SERVICE
from shared.wordpress.articles import SiteReader
from shared.wordpress.client import WordPressClient
from worker.engine.lanes import Lanes


def _no_task_queue(task: str, *arguments: str | int) -> None:
    """One-shot commands do their own work, and need no broker."""


class Relay:
    """One per process; safe to share between threads."""

    def __init__(self, settings: Settings, *, dry_run: bool = False) -> None:
        self.settings = settings
        self.database = SteadyDatabase(settings, dry_run=dry_run)
        self.enqueue: Callable[..., None] = _no_task_queue
        """`enqueue(task, *arguments)` asks a worker to look. It never waits and never fails."""
        self.chat_ids: dict[str, int] = {}
        """The Telegram chat behind each @name, which never changes."""
        self.lanes = Lanes(settings.worker.concurrency)
        self.ticked_at: dict[str, float] = {}
        """When each of beat's tasks last began here."""
        self.timers: dict[tuple[str, str], float] = {}
        """When a timer will next enqueue each task, by its name and argument."""
        self._clients: dict[tuple[str, str | None], Any] = {}
        self._readers: dict[str, SiteReader] = {}
        self._sites: dict[str, WordPressClient] = {}

    def client(self, service: str, account: str | None = None) -> Any:
        """An account's client, of its destination's own type."""
        if (service, account) not in self._clients:
            timeout = self.settings.worker.request_timeout_seconds
            table = self.settings.accounts(service)[account]
            self._clients[service, account] = DESTINATIONS[service].connect(table, timeout)
        return self._clients[service, account]

    @property
    def telegram(self) -> TelegramClient:
        """The default account's."""
        client: TelegramClient = self.client(SERVICE)
        return client

    def wordpress(self, site: str) -> WordPressClient:
        if site not in self._sites:
            timeout = self.settings.worker.request_timeout_seconds
            self._sites[site] = WordPressClient(self.settings.sites[site], timeout=timeout)
        return self._sites[site]

    def destination(self, route: AnnounceRoute) -> Destination[Any]:
        return route.destination(self.client(route.messenger, route.account), route)

    def site_reader(self, site: str) -> SiteReader:
        if site not in self._readers:
            timeout = self.settings.worker.request_timeout_seconds
            self._readers[site] = SiteReader(self.settings.sites[site], timeout)
        return self._readers[site]

    @contextmanager
    def rehearsing(self, dry_run: bool) -> Iterator["Relay"]:
        """This relay, or for a dry run one whose transactions are all rolled back."""
        if not dry_run:
            yield self
            return
        rehearsal = Relay(self.settings, dry_run=True)
        with closing(rehearsal.database):
            yield rehearsal

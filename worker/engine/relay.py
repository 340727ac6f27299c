"""What every flow works with: the settings, the database, the clients and the task queue."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from shared.destinations.max.client import MaxClient
from shared.settings.root import Settings
from shared.store.clock_steps import SteadyDatabase
from shared.telegram.client import TelegramClient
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
        self._sites: dict[str, WordPressClient] = {}

    @cached_property
    def telegram(self) -> TelegramClient:
        timeout = self.settings.worker.request_timeout_seconds
        return TelegramClient(self.settings.telegram, timeout=timeout)

    @cached_property
    def max(self) -> MaxClient:
        return MaxClient(self.settings.max, timeout=self.settings.worker.request_timeout_seconds)

    def wordpress(self, site: str) -> WordPressClient:
        if site not in self._sites:
            timeout = self.settings.worker.request_timeout_seconds
            self._sites[site] = WordPressClient(self.settings.sites[site], timeout=timeout)
        return self._sites[site]

    @contextmanager
    def rehearsing(self, dry_run: bool) -> Iterator["Relay"]:
        """This relay, or for a dry run one whose transactions are all rolled back."""
        if not dry_run:
            yield self
            return
        rehearsal = Relay(self.settings, dry_run=True)
        with closing(rehearsal.database):
            yield rehearsal

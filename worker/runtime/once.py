"""`run --once`, for cron: the flows of a running relay, until nothing is due.

It takes the same leases as a worker, so runs may overlap, and a long one holds up no later one.
"""

import signal
import threading
import time
from collections.abc import Callable
from functools import partial

import structlog

from shared.core.errors import PressrelayError, UsageError
from shared.store.outbox.claims import channels_with_work
from shared.store.outbox.feeds import make_polls_due
from shared.store.schema import require_current
from shared.telegram.settings import SERVICE
from worker.actions.outbox import outbox_of
from worker.announce import discovery
from worker.announce.polling import poll_sites
from worker.engine.relay import Relay
from worker.engine.respelling import follow_crossposts
from worker.engine.task_names import (
    CHECK_SITES_TASK,
    DELIVER_TASK,
    DISCOVER_TASK,
    EXCHANGE_TASK,
    FETCH_MISSED_TASK,
    LEARN_TITLES_TASK,
    PUBLISH_TASK,
)
from worker.health.cron import note_run
from worker.health.monitor import check_sites, run_monitor
from worker.health.titles import learn_titles
from worker.history.missed import fetch_missed
from worker.ingest.deletions import check_deletions
from worker.ingest.poller import Poller
from worker.mirror import dispatch as mirror
from worker.mirror.cleanup import clean_up_and_log
from worker.mirror.site_identity import follow_settings
from worker.outbox import dispatch as outbox
from worker.plugin.exchange import exchange, exchange_with_sites

log = structlog.get_logger()

_PATIENCE_SECONDS = 30
"""What falls due later than this is left to the next run."""
_SWEEP_SECONDS = 0.5
_LOOK_SECONDS = 0.05


def run_once(relay: Relay) -> bool:
    """False if the run broke off somewhere. An item that waits for its retry is no failure."""
    _require_polling(relay)
    require_current(relay.database)
    follow_settings(relay)
    follow_crossposts(relay, may_ask=True)
    note_run(relay.database)
    run = _Run(relay)
    previous = {n: signal.signal(n, lambda *_: run.stop()) for n in (signal.SIGTERM, signal.SIGINT)}
    try:
        run.do_all()
    finally:
        run.stop()
        run.wait()
        for number, handler in previous.items():
            signal.signal(number, handler)
    return not run.has_failed


def _require_polling(relay: Relay) -> None:
    for account in relay.settings.receiving_accounts:
        if (bot := relay.settings.accounts(SERVICE)[account]).webhook_secret:
            raise UsageError(
                f"`run --once` serves no webhook: remove {bot.table}.webhook_secret, and it polls"
            )


class _Run:
    """Stands in for the broker and beat. The lanes bound its threads, as they do a worker's."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._stopped = threading.Event()
        self._running: set[object] = set()
        self.has_failed = False
        self._flows: dict[str, Callable[..., None]] = {
            PUBLISH_TASK: partial(mirror.publish_next, relay),
            DISCOVER_TASK: partial(discovery.discover, relay),
            DELIVER_TASK: outbox_of(relay).deliver_next,
            EXCHANGE_TASK: partial(exchange, relay),
            CHECK_SITES_TASK: partial(check_sites, relay),
            LEARN_TITLES_TASK: partial(learn_titles, relay),
            FETCH_MISSED_TASK: partial(fetch_missed, relay),
        }
        relay.enqueue = lambda task, *keys: self._start(partial(self._flows[task], *keys))

    def do_all(self) -> None:
        relay = self._relay
        for account in relay.settings.receiving_accounts:
            bot = relay.settings.accounts(SERVICE)[account]
            self._start(Poller(relay, account, bot, self._stopped).fetch)
        self._start(with_plugins := partial(exchange_with_sites, relay, with_all=True))
        relay.enqueue(CHECK_SITES_TASK)
        self._start(partial(check_deletions, relay))
        self._sweep_until_idle(partial(mirror.sweep, relay))
        if relay.settings.announce:
            # After the mirror, so that its posts are announced in the same run.
            make_polls_due(relay.database)
            self._start(partial(poll_sites, relay, _PATIENCE_SECONDS))
        if relay.settings.outgoing:
            self._sweep_until_idle(partial(outbox.sweep, relay), self._has_announcements_within)
        self.wait()
        for flow in (clean_up_and_log, run_monitor):
            self._start(partial(flow, relay))
        self._start(with_plugins)
        self.wait()

    def stop(self) -> None:
        """What is under way finishes."""
        self._stopped.set()

    def wait(self) -> None:
        while self._is_busy() or (self._awaits_timer() and not self._stopped.is_set()):
            time.sleep(_LOOK_SECONDS)

    def _sweep_until_idle(
        self, sweep: Callable[[], None], has_work_within: Callable[[float], bool] = lambda _: False
    ) -> None:
        """Work that is under way at the end goes on, since each task enqueues its next."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            was_busy = self._is_busy()
            sweep()
            is_idle = not (was_busy or self._is_busy() or has_work_within(left))
            if is_idle or self._stopped.wait(_SWEEP_SECONDS):
                return

    def _is_busy(self) -> bool:
        has_waiting = self._relay.waitlist.is_waiting and not self._stopped.is_set()
        return has_waiting or bool(self._running)

    def _has_announcements_within(self, seconds: float) -> bool:
        return bool(channels_with_work(self._relay.database, self._relay.settings, seconds))

    def _awaits_timer(self) -> bool:
        """As between two messages to one channel. A timer may fire a little late."""
        return max([0, *self._relay.timers.values()]) + _SWEEP_SECONDS > time.monotonic()

    def _start(self, flow: Callable[[], None]) -> None:
        if not self._stopped.is_set():
            self._running.add(token := object())
            threading.Thread(target=self._work, args=[flow, token], daemon=True).start()

    def _work(self, flow: Callable[[], None], token: object) -> None:
        try:
            with self._relay.database.keeping_time():
                flow()
        except PressrelayError as error:
            self.has_failed = True
            log.warning("task.interrupted", reason=str(error))
        except Exception:  # The other flows go on.
            self.has_failed = True
            log.exception("unexpected error")
        finally:
            self._running.discard(token)

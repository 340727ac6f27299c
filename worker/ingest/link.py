"""Keeps a receiver for each account that a mirror route uses, so that none holds up another.

It follows `relay.settings`: a receiver starts, stops or is replaced when its account changes.
"""

import threading
import time
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import structlog

from shared.core.errors import PressrelayError
from shared.core.retry import rest_seconds
from shared.settings.root import Settings
from shared.store.inbox.album_waits import waiting_albums
from shared.telegram.settings import SERVICE
from worker.engine.chat_names import learn_names
from worker.engine.relay import Relay
from worker.engine.rounds import Round
from worker.ingest.catch_up import catch_up_of, hold_staged_albums
from worker.ingest.poller import Poller
from worker.ingest.webhook_receiver import WebhookReceiver

log = structlog.get_logger()

_TICK_SECONDS = 0.5


class _Polling(NamedTuple):
    stopped: threading.Event
    thread: threading.Thread


class TelegramLink:
    def __init__(self, relay: Relay, stopped: threading.Event) -> None:
        self._relay, self._stopped = relay, stopped
        self._settings: Settings | None = None
        self._setups: dict[str | None, object] = {}
        self._webhooks: dict[str | None, WebhookReceiver] = {}
        self._pollers: dict[str | None, _Polling] = {}

    def prepare(self) -> None:
        """Call this before the process's own workers start."""
        if self._relay.settings.incoming:
            hold_staged_albums(self._relay)

    def run(self) -> None:
        pause = 0.0
        while not self._stopped.wait(pause):
            pause = _TICK_SECONDS
            try:
                if (settings := self._relay.settings) is not self._settings:
                    self._follow(settings)
                if self._webhooks and not self._give_turns(settings):
                    pause = 0
            except Exception:  # Nothing may end the only way that updates come in.
                log.exception("unexpected error")
        for polling in self._pollers.values():
            polling.stopped.set()
        for account in list(self._setups):
            self._stop(account)
        for polling in self._pollers.values():
            polling.thread.join()

    def _follow(self, settings: Settings) -> None:
        setups = {account: _setup(settings, account) for account in settings.receiving_accounts}
        for account in [name for name, old in self._setups.items() if setups.get(name) != old]:
            self._stop(account)
        for account in setups:
            if account not in self._setups:
                self._start(settings, account)
                self._setups[account] = setups[account]
        self._settings = settings
        _in_background(lambda: self._learn_other_names(settings), "chat-names")

    def _start(self, settings: Settings, account: str | None) -> None:
        relay, bot = self._relay, settings.accounts(SERVICE)[account]
        catch_up_of(relay, account).start()
        if bot.webhook_secret:
            self._webhooks[account] = WebhookReceiver(relay, account, bot)
            return
        stopped, earlier = threading.Event(), self._pollers.get(account)
        poller = Poller(relay, account, bot, stopped)

        def poll() -> None:
            # Else it would find the lease taken, and stand by.
            if earlier:
                earlier.thread.join()
            poller.run()

        self._pollers[account] = _Polling(stopped, _in_background(poll, "receiver"))

    def _stop(self, account: str | None) -> None:
        del self._setups[account]
        if self._webhooks.pop(account, None):
            catch_up_of(self._relay, account).stop()
        else:
            self._pollers[account].stopped.set()

    def _give_turns(self, settings: Settings) -> bool:
        """One query serves all the webhooks. False if some turns are left for want of time."""
        try:
            routes = {album.route for album in waiting_albums(self._relay.database)}
        except PressrelayError:
            # Telegram is being refused meanwhile.
            for account in self._webhooks:
                catch_up_of(self._relay, account).is_behind = True
            return True
        turns, now = Round(self._relay, "webhook", _TICK_SECONDS), time.monotonic()
        with_albums = [a for a in settings.receivers_of(routes) if a in self._webhooks]
        # An album does not wait for a thousand registrations.
        wanted = dict.fromkeys(with_albums, True)
        wanted |= {account: False for account in self._webhooks if account not in wanted}
        return turns.start_all(
            {
                account: self._webhooks[account].take_turn
                for account, has_albums in wanted.items()
                if self._webhooks[account].wants_turn(now, has_albums=has_albums)
                and not turns.is_busy(account)
            }
        )

    def _learn_other_names(self, settings: Settings) -> None:
        """Those of announcements and alerts. Each receiver learns its own."""
        names = sorted(settings.chat_names.keys() - settings.incoming_names)
        base = min(1, settings.worker.retry_base_seconds)
        for failures in count(1):
            if self._settings is not settings or learn_names(self._relay, names):
                return
            if self._stopped.wait(rest_seconds(failures, base)):
                return


def _setup(settings: Settings, account: str | None) -> object:
    """All that its receiver must be replaced for."""
    bot = settings.accounts(SERVICE)[account]
    webhook = bot.webhook_secret and (bot.webhook_secret, settings.http.public_url)
    return bot.token, bot.api_url, bot.proxy_url, webhook, settings.worker.request_timeout_seconds


def _in_background(work: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread

"""Runs a receiver for each account that a mirror route uses, so that none holds up another."""

import threading
from itertools import count

from shared.core.retry import rest_seconds
from worker.engine.chat_names import learn_names
from worker.engine.relay import Relay
from worker.ingest.catch_up import catch_up_of
from worker.ingest.poller import Receiver


class TelegramLink:
    def __init__(self, relay: Relay, stopped: threading.Event) -> None:
        self._relay, self._stopped = relay, stopped

    def prepare(self) -> None:
        """Call this before the process's own workers start."""
        for account in self._relay.settings.mirror_accounts:
            catch_up_of(self._relay, account).start()

    def run(self) -> None:
        threads = []
        for account in self._relay.settings.mirror_accounts:
            receiver = Receiver(self._relay, account, self._stopped)
            threads.append(threading.Thread(target=receiver.run, name="receiver", daemon=True))
            threads[-1].start()
        self._learn_other_names()
        for thread in threads:
            thread.join()

    def _learn_other_names(self) -> None:
        """Those of announcements and alerts. Each receiver learns its own."""
        settings = self._relay.settings
        names = settings.chat_names.keys() - settings.mirrored_names
        base = min(1, settings.worker.retry_base_seconds)
        for failures in count(1):
            if learn_names(self._relay, names) or self._stopped.wait(rest_seconds(failures, base)):
                return

"""Publishes an import's first posts while the rest are still being stored."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from shared.store.mirror.backlog import Backlog
from worker.engine.relay import Relay
from worker.engine.runner import Claim, Claimed, Later, run_here
from worker.mirror.dispatch import claim_site

_POLL_SECONDS = 0.25


class HeadStart:
    """It never passes the message that was last stored.

    Later ones may be due already, with a text or a status that this run will change.
    """

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._stored: dict[str, Backlog] = {}
        self._is_over = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        self._run: Future[None] | None = None

    def go_up_to(self, site: str, chat_id: int, message_id: int) -> None:
        self._stored[site] = Backlog(sites=[site], chat_ids=[chat_id], last_message_id=message_id)
        if self._run is None:
            self._run = self._thread.submit(self._publish)
        elif self._run.done():
            self._run.result()

    def end(self) -> None:
        """It claims nothing more."""
        self._is_over.set()

    def close(self) -> None:
        """Waits for the attempts that are under way."""
        self.end()
        with self._thread:
            if self._run:
                self._run.result()

    def _publish(self) -> None:
        def claims() -> list[Claim[object]]:
            return [partial(self._claim, site) for site in list(self._stored)]

        def is_over(_waited: float) -> bool:
            return self._is_over.is_set()

        run_here(self._relay, claims, is_settled=is_over, poll_seconds=_POLL_SECONDS)

    def _claim(self, site: str) -> Claimed[object] | Later | None:
        return None if self._is_over.is_set() else claim_site(self._relay, site, self._stored[site])

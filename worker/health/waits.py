"""What an item waits for, when the cause is not its own."""

from functools import cached_property

from shared.core.language import _
from shared.store.health.lists import Item
from shared.store.health.snapshot import take_snapshot
from worker.engine.relay import Relay
from worker.health.diagnosis import diagnose
from worker.health.problem import Level, Problem


class Waits:
    """It makes one diagnosis, and only if it is asked about an item that waits."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    def obstacle(self, row: Item) -> Problem | None:
        if row.due_at is None or row.state in ("failed", "uncertain", "sending"):
            return None
        return self._obstacles.get(row.route) or self._obstacles.get(None)

    @cached_property
    def _obstacles(self) -> dict[str | None, Problem]:
        """By route, and under None for all."""
        snapshot = take_snapshot(self._relay.database)
        found: dict[str | None, Problem] = {
            key: Problem(Level.INFO, _("Its route is paused"))
            for key in snapshot.routes
            if snapshot.are_paused(key)
        }
        for problem in diagnose(self._relay.settings, snapshot):
            for key in [None] if problem.stops_all else problem.holds_up:
                found.setdefault(key, problem)
        return found

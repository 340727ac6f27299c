"""Beat's scheduler. It keeps no file, never waits for the broker, and ignores the time of day."""

import time
from functools import cached_property

from celery.beat import Scheduler

from worker.engine.relay import Relay
from worker.runtime.celery_app import beat_schedule
from worker.runtime.process import current_relay


class Ticks:
    """It asks for the schedule each time, since a reload may change that."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._ticked_at: dict[str, float] = {}

    def enqueue_due(self) -> float:
        """Returns the seconds until the next."""
        now, pauses = time.monotonic(), []
        for task, entry in beat_schedule(self._relay.settings).items():
            period = float(entry["schedule"])
            if self._ticked_at.setdefault(task, now) + period <= now:
                self._ticked_at[task] = now
                self._relay.enqueue(task, kwargs={"tick_seconds": period})
            pauses.append(self._ticked_at[task] + period - now)
        return min(pauses)


class MonotonicScheduler(Scheduler):  # type: ignore[misc]
    """Celery's own stalls if the clock is set back, and logs tracebacks while Redis is down."""

    @cached_property
    def _ticks(self) -> Ticks:
        return Ticks(current_relay(self.app))

    def tick(self) -> float:
        return min(self._ticks.enqueue_due(), float(self.max_interval))

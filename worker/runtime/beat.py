"""Beat's scheduler. It keeps no file, never waits for the broker, and ignores the time of day."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from celery.beat import Scheduler

from worker.runtime.process import current_relay


class Ticks:
    def __init__(self, schedule: Mapping[str, Any], enqueue: Callable[..., None]) -> None:
        self._periods = {entry["task"]: float(entry["schedule"]) for entry in schedule.values()}
        self._due = {task: time.monotonic() + period for task, period in self._periods.items()}
        self._enqueue = enqueue

    def enqueue_due(self) -> float:
        """Returns the seconds until the next."""
        now = time.monotonic()
        for task, period in self._periods.items():
            if self._due[task] <= now:
                self._due[task] = now + period
                self._enqueue(task, kwargs={"tick_seconds": period})
        return min(self._due.values()) - now


class MonotonicScheduler(Scheduler):  # type: ignore[misc]
    """Celery's own stalls if the clock is set back, and logs tracebacks while Redis is down."""

    @cached_property
    def _ticks(self) -> Ticks:
        return Ticks(self.app.conf.beat_schedule, current_relay(self.app).enqueue)

    def tick(self) -> float:
        return min(self._ticks.enqueue_due(), float(self.max_interval))

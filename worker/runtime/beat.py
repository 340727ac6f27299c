"""Beat's scheduler. It keeps no file, and never waits for the broker."""

from typing import Any

from celery.beat import ScheduleEntry, Scheduler

from worker.runtime.process import current_relay


class RingingScheduler(Scheduler):  # type: ignore[misc]
    """Celery's own would log several tracebacks for every tick while Redis is down."""

    producer = None

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        ring = current_relay(self.app).ring
        ring(entry.task, *entry.args, kwargs=entry.kwargs, **entry.options)

"""Shows how a long job is getting on: as a bar on a terminal, and else as occasional lines."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from worker.cli.common import complain
from worker.engine.relay import Relay
from worker.mirror.backlog import Work, run_backlog

_SECONDS_BETWEEN_LINES = 15


class Bar:
    def __init__(self, progress: Progress, label: str, total: int | None) -> None:
        self._progress = progress
        self._id = progress.add_task(label, total=total)
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def advance(self, steps: int = 1) -> None:
        self._progress.advance(self._id, steps)
        self._write_line()

    def set(self, done: int) -> None:
        self._progress.update(self._id, completed=done)
        self._write_line()

    def _write_line(self) -> None:
        if not self._progress.disable or time.monotonic() < self._next_line:
            return
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
        task = self._progress.tasks[0]
        whole = f" of {task.total:,.0f}" if task.total else ""
        seconds = task.time_remaining
        left = f", about {timedelta(seconds=round(seconds))} left" if seconds else ""
        complain(f"{task.description}: {task.completed:,.0f}{whole}{left}")


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Bar]:
    console = Console(stderr=True)
    left = (TimeRemainingColumn(), TextColumn("left")) if total else ()
    with Progress(
        *(TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), *left),
        console=console,
        disable=not console.is_terminal,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=120,
    ) as progress:
        yield Bar(progress, label, total)


def publish_with_progress(relay: Relay, work: Work, label: str) -> None:
    total = len(work.ids)
    if not total:
        return
    waited_for: set[str] = set()

    def on_progress(left: int, problems: Mapping[str, str]) -> None:
        bar.set(max(0, total - left))
        for site in problems.keys() - waited_for:
            complain(f"Waiting for site {site}; Ctrl-C stops safely. The cause: {problems[site]}")
        for site in waited_for - problems.keys():
            complain(f"Site {site} answers again.")
        waited_for.clear()
        waited_for.update(problems)

    with progress_bar(label, total) as bar:
        run_backlog(relay, work, on_progress)

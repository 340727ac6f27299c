"""Runs a command's work for several channels at once."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

Result = TypeVar("Result")


def abreast(
    jobs: Sequence[Callable[[Event], Iterable[Result]]], threads: int
) -> Generator[Result, None, None]:
    """Each job's results as they come. Closing this sets their event, and lets sends finish."""
    results: SimpleQueue[Result | None] = SimpleQueue()
    stop = Event()

    def run(job: Callable[[Event], Iterable[Result]]) -> None:
        try:
            for result in job(stop):
                results.put(result)
        finally:
            results.put(None)

    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(run, job) for job in jobs]
            for _ in futures:
                while (result := results.get()) is not None:
                    yield result
            for future in futures:
                future.result()
        finally:
            stop.set()

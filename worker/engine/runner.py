"""Runs the work that an engine claims: in a worker's task, or in a command's own process.

The engines decide what comes next, through their claims. This decides when, and on which thread.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Generic, TypeAlias, TypeVar

from shared.store.database import in_the_crowd
from worker.engine.relay import Relay

Result = TypeVar("Result")

POLL_SECONDS = 0.1
"""How often a command asks about an item that another worker has."""
_CLAIM_AGAIN_SECONDS = 1
_LANE_FULL_SECONDS = 0.25
_SAME_TIMER_SECONDS = 0.025

_timers_lock = threading.Lock()


@dataclass(frozen=True)
class Claimed(Generic[Result]):
    run: Callable[[], Result]
    room_for_more: bool = False
    """Another thread could claim beside this one."""


@dataclass(frozen=True)
class Later:
    seconds: float


Claim: TypeAlias = Callable[[], Claimed[Result] | Later | None]
"""Takes the next work of one site or channel. None if there is nothing to wait for."""


def run_next(
    relay: Relay,
    task: str,
    key: str,
    claim: Claim[Result],
    *,
    has_work: Callable[[], bool] = lambda: True,
    shared_lane: Hashable = None,
) -> None:
    """A worker's `task(key)`: do one claim's work, then queue again behind the other tasks."""
    if not relay.waitlist.admits():
        relay.wake(task, [key], first=True)
        return
    # A shared lane that hangs must leave shared threads for the other lanes.
    most = max(1, (relay.settings.worker.concurrency - 1) // 2) if shared_lane else None
    lane = relay.lanes.thread_for(shared_lane or (task, key), most=most)
    with lane as granted, in_the_crowd():
        found = claim() if granted else None
        if isinstance(found, Claimed):
            if found.room_for_more:
                relay.wake(task, [key])
            found.run()
    if isinstance(found, Claimed) and has_work():
        relay.wake(task, [key])
    elif isinstance(found, Later) and found.seconds <= 2 * relay.settings.worker.sweep_seconds:
        _enqueue_later(relay, task, key, found.seconds)
    elif shared_lane and not granted:
        # The lane's threads may all be on other keys, and then none of them queues this one.
        _enqueue_later(relay, task, key, _LANE_FULL_SECONDS)


def _enqueue_later(relay: Relay, task: str, key: str, seconds: float) -> None:
    """A timer in this process. If it is lost with the process, the next sweep enqueues it."""
    now = time.monotonic()
    with _timers_lock:
        if now < relay.timers.get((task, key), 0) <= now + seconds + _SAME_TIMER_SECONDS:
            return
        relay.timers[task, key] = now + seconds
    timer = threading.Timer(seconds, relay.enqueue, [task, key])
    timer.daemon = True
    timer.start()


def run_here(
    relay: Relay,
    find_claims: Callable[[], Iterable[Claim[Result]]],
    on_result: Callable[[Result], None] = lambda result: None,
    *,
    is_settled: Callable[[float], bool] = lambda waited: True,
    poll_seconds: float = POLL_SECONDS,
    on_stop: Callable[[], None] = lambda: None,
) -> None:
    """A command's work, beside any workers, until nothing can be claimed and all `is_settled`.

    That is given the seconds since the work first ran out. Ctrl-C calls `on_stop`, and lets the
    attempts that are under way finish.
    """
    threads = relay.settings.worker.concurrency
    running: set[Future[Result]] = set()
    ran_out_at = None
    with ThreadPoolExecutor(threads) as pool:
        try:
            while True:
                if not running:
                    claims = deque(find_claims())
                for claimed in islice(_round_robin(claims), threads - len(running)):
                    running.add(pool.submit(claimed.run))
                if running:
                    # Also wakes by itself: another process may have given up its share of a site.
                    done, running = wait(running, _CLAIM_AGAIN_SECONDS, FIRST_COMPLETED)
                    for future in done:
                        on_result(future.result())
                    continue
                ran_out_at = ran_out_at or time.monotonic()
                if is_settled(time.monotonic() - ran_out_at):
                    return
                time.sleep(poll_seconds)
        finally:
            on_stop()


def _round_robin(claims: deque[Claim[Result]]) -> Iterator[Claimed[Result]]:
    """All that can be claimed now."""
    exhausted: set[Claim[Result]] = set()
    while len(exhausted) < len(claims):
        claims.rotate()
        if (claim := claims[0]) in exhausted:
            continue
        found = claim()
        if not (isinstance(found, Claimed) and found.room_for_more):
            exhausted.add(claim)
        if isinstance(found, Claimed):
            yield found


def run_in_order(
    relay: Relay,
    sequences: Iterable[Callable[[threading.Event], Iterator[Result]]],
    on_result: Callable[[Result], None],
) -> None:
    """Several sequences side by side, each an item at a time. Ctrl-C sets their event."""
    stop = threading.Event()
    idle = deque(start(stop) for start in sequences)
    errors: list[Exception] = []

    def advance(sequence: Iterator[Result]) -> tuple[Iterator[Result], Result | None]:
        try:
            return sequence, next(sequence, None)
        except Exception as error:  # The other sequences finish first.
            errors.append(error)
            return sequence, None

    def claim() -> Claimed[tuple[Iterator[Result], Result | None]] | None:
        return Claimed(partial(advance, idle.popleft()), room_for_more=True) if idle else None

    def on_step(step: tuple[Iterator[Result], Result | None]) -> None:
        sequence, result = step
        if result is not None:
            on_result(result)
            idle.append(sequence)

    run_here(relay, lambda: [claim], on_step, on_stop=stop.set)
    if errors:
        raise errors[0]


def run_when_free(claim: Claim[Result], stop: threading.Event, deadline: float) -> Result | None:
    """One claim's work on this thread, unless it would have to wait past the monotonic deadline."""
    while isinstance(found := claim(), Later):
        if time.monotonic() + found.seconds > deadline or stop.wait(found.seconds):
            return None
    return found.run() if found else None

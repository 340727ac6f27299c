"""A worker that has more to do than it can, on many sites at once."""

import time
from types import SimpleNamespace

from shared.core.http import wait_listener
from tests.memory.threads import Thread
from worker.engine import pace
from worker.engine.runner import wake


def run_jobs(clock, count, work):
    """Gives the most that were under way at once."""
    gate, running, peaks = pace.Pace(most_computing=3), set(), []

    def run(job):
        with gate.running(job):
            running.add(job)
            peaks.append(len(running))
            work(job)
            running.remove(job)

    for job in range(count):
        gate.admit(job)
        Thread(target=run, args=[job]).start()
    assert clock.wait(lambda: len(peaks) == count and not running, 1000)
    return max(peaks)


def test_jobs_that_compute_hold_the_next_ones_back(clock):
    assert run_jobs(clock, 100, lambda _: time.sleep(0.5)) == 3


def test_jobs_that_wait_for_their_hosts_hold_up_no_others(clock):
    def hang(_job):
        wait_listener.get()(True)
        time.sleep(0.5)

    assert run_jobs(clock, 100, hang) == 100


def test_jobs_that_are_stuck_on_something_else_are_soon_passed(clock):
    assert run_jobs(clock, 10, lambda _: time.sleep(60)) == 10


def test_sweeps_queue_only_some_of_many_sites_and_come_to_all(clock):
    sites, queued = {f"site{number}" for number in range(1000)}, []
    relay = SimpleNamespace(enqueue=lambda _task, site: queued.append(site))

    wake(relay, "task", sites)
    assert len(set(queued)) == len(queued) == 200

    for _ in range(100):
        wake(relay, "task", sites)
    assert set(queued) == sites

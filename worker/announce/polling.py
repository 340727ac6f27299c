"""Polls the sites that are due, in one round.

With many sites, each round gives a whole poll to the share that have waited longest for one. The
others get a glance that takes no lease and stores only its time, unless it shows a change.
"""

import math
import threading
import time
from collections.abc import Sequence
from functools import partial

from shared.core.errors import RemoteError
from shared.settings.root import Settings
from shared.store.outbox.feeds import DuePoll, note_polled, sites_to_poll
from worker.announce.discovery import discover
from worker.announce.glance import GLANCE_SIZE, POLLS_IN_A_ROUND, Glance
from worker.engine.relay import Relay
from worker.engine.rounds import Round, slowing
from worker.engine.task_names import DISCOVER_TASK, POLL_SITES_TASK

_MANY_SITES = 25
# Many sites may stand on one server.
_GAP_SECONDS = 0.025
_SHARE_OF_A_SWEEP = 0.9


def poll_sites(relay: Relay, seconds: float | None = None) -> None:
    """It starts polls for so long, by default until the next sweep, which takes up the rest."""
    settings, worker = relay.settings, relay.settings.worker
    seconds = seconds or _SHARE_OF_A_SWEEP * min(worker.sweep_seconds, worker.poll_site_seconds)
    polls = Round(relay, DISCOVER_TASK, seconds)
    quiet = _QuietSites(relay)
    with relay.lanes.thread_for(POLL_SITES_TASK, most=1) as granted:
        due = sites_to_poll(relay.database, settings) if granted else []
        due = [poll for poll in due if not polls.is_busy(poll.site)]
        gap = min(_GAP_SECONDS, worker.poll_site_seconds / 2 / max(len(due), 1))
        settled = _settled(settings, due)
        whole = set(_next_to_be_whole(settings, settled, seconds / gap, due))
        for poll in due:
            began, job = time.monotonic(), partial(discover, relay, poll.site)
            if poll.site in whole:
                job = partial(job, is_whole=True)
            elif poll.site in settled:
                job = partial(_glance, relay, poll, settled[poll.site], quiet)
            if not polls.start(poll.site, job):
                break
            time.sleep(max(0, began + gap - time.monotonic()))
        quiet.store()
    polls.wait()


class _QuietSites:
    """A round's share one commit. One whose answer comes after that has its own."""

    def __init__(self, relay: Relay) -> None:
        self._database, self._lock = relay.database, threading.Lock()
        self._polls: list[DuePoll] | None = []

    def add(self, poll: DuePoll) -> None:
        with self._lock:
            if self._polls is not None:
                self._polls.append(poll)
                return
        note_polled(self._database, [poll])

    def store(self) -> None:
        with self._lock:
            polls, self._polls = self._polls or [], None
        note_polled(self._database, polls)


def _settled(settings: Settings, due: Sequence[DuePoll]) -> dict[str, dict[str, Glance]]:
    """The last glances, by site and post type, where another may be all that a poll needs."""
    found = {}
    for poll in due if len(settings.announce_by_site) > _MANY_SITES else ():
        types = {name for r in settings.announce_by_site[poll.site] for name in r.post_types}
        counts = poll.counts or {}
        last = {name: Glance.restored(counts.get(f"{name}:glance")) for name in types}
        if poll.is_routine and all(glance.is_settled and glance.digest for glance in last.values()):
            found[poll.site] = last
    return found


def _next_to_be_whole(
    settings: Settings, settled: dict[str, dict[str, Glance]], room: float, due: Sequence[DuePoll]
) -> list[str]:
    """Among those that the round has room for. One that is late rounds the share up."""
    times = {site: min(glance.at for glance in last.values()) for site, last in settled.items()}
    sites = sorted(list(times)[: math.ceil(room)], key=times.__getitem__)
    polls = POLLS_IN_A_ROUND * slowing(len(settings.announce_by_site))
    late = due[0].found_at - polls * settings.worker.poll_site_seconds if due else 0
    count = math.floor(share := len(sites) / polls)
    return sites[: count + (count < share and times[sites[count]] <= late)]


def _glance(relay: Relay, poll: DuePoll, last: dict[str, Glance], quiet: _QuietSites) -> None:
    reader, now = relay.site_reader(poll.site), poll.found_at
    by_site = relay.settings.announce_by_site

    def is_same(post_type: str) -> bool:
        pages = [
            reader.listing(post_type, 0, GLANCE_SIZE, orderby="modified", **query)
            for query in reader.lists()
        ]
        routes = [route for route in by_site[poll.site] if post_type in route.post_types]
        glance = Glance.of(pages, routes, now)
        # Its turn for a whole poll may be late, but not by more than another round.
        pace = relay.settings.worker.poll_site_seconds
        return glance.is_like(last[post_type], 2 * pace * slowing(len(by_site)))

    try:
        is_quiet = all(map(is_same, last))
    except RemoteError:
        is_quiet = False
    if is_quiet:
        quiet.add(poll)
    else:
        discover(relay, poll.site)

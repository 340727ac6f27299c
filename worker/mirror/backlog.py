"""Sees a bulk job through: an import, an undo or a rerender."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from shared.store.mirror.backlog import Backlog, remaining
from shared.store.mirror.claims import Selection
from shared.store.mirror.publications import each_publication, hurry, site_states, stop_resting
from shared.store.mirror.tables import Publication
from worker.engine.relay import Relay
from worker.mirror.drain import drain

_IDS_PER_QUERY = 1000
_LOOK_SECONDS = 0.5
_FAILURES_TO_SET_ASIDE = 5
_REFUSALS_TO_STOP = 3


@dataclass
class Work:
    """The publications that a command has made due, or found due."""

    ids: list[int] = field(default_factory=list)
    sites: set[str] = field(default_factory=set)
    chat_ids: set[int] = field(default_factory=set)

    def add(self, row: Publication) -> None:
        self.ids.append(row.id)
        self.sites.add(row.site)
        self.chat_ids.add(row.chat_id)

    def include(self, other: "Work") -> None:
        self.ids += other.ids
        self.sites |= other.sites
        self.chat_ids |= other.chat_ids

    def selections(self) -> Iterator[Selection]:
        ids = sorted(set(self.ids))
        for start in range(0, len(ids), _IDS_PER_QUERY):
            yield Selection(ids=ids[start : start + _IDS_PER_QUERY])


class Watcher(Protocol):
    def __call__(self, left: int, problems: Mapping[str, str]) -> None:
        """Told how many publications are left, and what is wrong with each failing site."""


def see_through(relay: Relay, work: Work, watcher: Watcher) -> None:
    """Publish, beside any other workers, until waiting longer would need a person."""
    backlog = Backlog(sites=work.sites & relay.settings.sites.keys(), chat_ids=work.chat_ids)
    for selection in work.selections():
        hurry(relay.database, selection)
    stop_resting(relay.database, backlog.sites)
    while True:
        drain(relay, backlog, _throttled(lambda: _look(relay, backlog, watcher)))
        if not _look(relay, backlog, watcher):
            return
        time.sleep(_LOOK_SECONDS)


def results(relay: Relay, work: Work) -> Iterator[Publication]:
    for selection in work.selections():
        yield from each_publication(relay.database, selection)


def _look(relay: Relay, backlog: Backlog, watcher: Watcher) -> bool:
    """Tell the watcher, and say whether anything is worth waiting for."""
    left = remaining(relay.database, backlog, most_failures=_FAILURES_TO_SET_ASIDE)
    sites = [site for name, site in site_states(relay.database).items() if name in left]
    problems = {site.name: site.problem for site in sites if site.problem}
    watcher(sum(counts.count for counts in left.values()), problems)
    refusing = {
        site.name
        for site in sites
        if site.needs_setup and site.failures >= _REFUSALS_TO_STOP and site.retry_at
    }
    return any(
        counts.count > counts.set_aside for site, counts in left.items() if site not in refusing
    )


def _throttled(look: Callable[[], object]) -> Callable[[Sequence[object]], None]:
    next_look = 0.0

    def look_if_due(_jobs: Sequence[object]) -> None:
        nonlocal next_look
        if (started := time.monotonic()) >= next_look:
            look()
            # Counting a long backlog must not slow it down.
            next_look = started + max(_LOOK_SECONDS, 20 * (time.monotonic() - started))

    return look_if_due

"""Runs a bulk job: an import, an undo or a rerender."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from shared.store.mirror.backlog import Backlog, remaining
from shared.store.mirror.publications import each_publication, locked_publications, site_states
from shared.store.mirror.tables import Publication
from worker.engine.relay import Relay
from worker.engine.runner import run_here
from worker.mirror.dispatch import end_backoff, selections, site_claims

_COUNT_SECONDS = 0.5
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

    def make_due(
        self, relay: Relay, ids: Collection[int], prepare: Callable[[Publication], bool] = bool
    ) -> None:
        """`prepare` may change a row, which is locked, and says whether it is to be done."""
        if ids:
            with relay.database.transaction() as session:
                rows, now = locked_publications(session, ids)
                for row in filter(prepare, rows):
                    row.make_due(now, backlog=True)
                    self.add(row)

    def include(self, other: "Work") -> None:
        self.ids += other.ids
        self.sites |= other.sites
        self.chat_ids |= other.chat_ids


def run_backlog(
    relay: Relay, work: Work, on_progress: Callable[[int, Mapping[str, str]], None]
) -> None:
    """Publish until waiting longer would need a person.

    `on_progress` is told how many publications are left, and what is wrong with each failing site.
    """
    backlog = Backlog(sites=work.sites & relay.settings.sites.keys(), chat_ids=work.chat_ids)
    next_count = 0.0

    def is_settled(_waited: float = 0) -> bool:
        left = remaining(relay.database, backlog, most_failures=_FAILURES_TO_SET_ASIDE)
        sites = [site for name, site in site_states(relay.database).items() if name in left]
        problems = {site.name: site.explanation for site in sites if site.explanation}
        on_progress(sum(counts.count for counts in left.values()), problems)
        refusing = {
            site.name
            for site in sites
            if site.needs_setup and site.failures >= _REFUSALS_TO_STOP and site.retry_at
        }
        return not any(
            counts.count > counts.set_aside for site, counts in left.items() if site not in refusing
        )

    def count_now_and_then(_result: object) -> None:
        nonlocal next_count
        if (started := time.monotonic()) >= next_count:
            is_settled()
            # Counting a long backlog must not slow it down.
            next_count = started + max(_COUNT_SECONDS, 20 * (time.monotonic() - started))

    end_backoff(relay, work.ids)
    claims = partial(site_claims, relay, backlog)
    run_here(relay, claims, count_now_and_then, is_settled=is_settled, poll_seconds=_COUNT_SECONDS)


def results(relay: Relay, work: Work) -> Iterator[Publication]:
    for selection in selections(work.ids):
        yield from each_publication(relay.database, selection)

"""/metrics. Every figure comes from the database, so any ingest speaks for all the workers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from starlette.responses import Response

from shared.store.health.attempts import DURATION_BOUNDS, Total, totals_by_duration
from shared.store.health.lists import TABLES
from shared.store.health.snapshot import oldest_due_times, take_snapshot
from shared.store.mirror.publications import count_by_state
from shared.store.mirror.tables import PublicationState
from shared.store.outbox.deliveries import count_deliveries
from shared.store.outbox.tables import DeliveryState
from worker.engine.relay import Relay
from worker.engine.routes import all_routes
from worker.health.diagnosis import diagnose
from worker.health.problem import Level
from worker.web.console.pages import PageRequest

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
# These start at 0, or Prometheus would miss the first of each.
_USUAL_OUTCOMES = {
    "publication": ("mapped", "error", "failed"),
    "announcement": ("sent", "error", "failed", "uncertain"),
}


def metrics(request: PageRequest) -> Response:
    figures = _Figures(request.relay, has_attempts=request.client is None)
    return Response(generate_latest(figures), media_type=_TEXT_FORMAT)


@dataclass
class _Figures(Collector):
    relay: Relay
    has_attempts: bool
    """Pruned attempts are no client's, so a client's counters would fall."""

    def collect(self) -> Iterator[Metric]:
        with self.relay.database.reading() as session:
            totals = totals_by_duration(session)
            oldest = oldest_due_times(session, self.relay.settings)
        snapshot, settings = take_snapshot(self.relay.database), self.relay.settings
        yield self._items()
        ages = {kind: max(0, snapshot.now - (at or snapshot.now)) for kind, at in oldest.items()}
        yield _gauge("oldest_due_age_seconds", "How long the oldest due item waits.", "kind", ages)
        if self.has_attempts:
            yield _outcomes(totals)
            yield _durations(totals)

        routes = all_routes(settings)
        paused = {key: float(snapshot.are_paused(key)) for key in routes}
        yield _gauge("route_paused", "1 if the route is paused.", "route", paused)
        last = {key: row.last_success_at for key, row in snapshot.routes.items()}
        successes = {key: at for key in routes if (at := last.get(key))}
        yield _gauge("route_last_success_timestamp_seconds", "Its last write.", "route", successes)
        found = Counter(problem.level for problem in diagnose(settings, snapshot))
        levels = {level.name.lower(): float(found[level]) for level in Level if level > Level.INFO}
        yield _gauge("problems", "The problems on the console's front page.", "level", levels)

    def _items(self) -> Metric:
        family = GaugeMetricFamily("pressrelay_items", "Items by state.", labels=["kind", "state"])
        for kind, states, counts in (
            ("publication", PublicationState, count_by_state(self.relay.database)),
            ("announcement", DeliveryState, count_deliveries(self.relay.database)),
        ):
            for state in map(str, states):
                family.add_metric([kind, state], counts.get(state, 0))
        return family


def _gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"pressrelay_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _outcomes(totals: Sequence[Total]) -> Metric:
    counts = Counter({(kind, name): 0 for kind, names in _USUAL_OUTCOMES.items() for name in names})
    for total in totals:
        counts[total.kind, total.outcome] += total.attempts
    labels = ["kind", "outcome"]
    family = CounterMetricFamily("pressrelay_attempts", "Attempts by outcome.", labels=labels)
    for key, count in sorted(counts.items()):
        family.add_metric(key, count)
    return family


def _durations(totals: Sequence[Total]) -> Metric:
    name = "pressrelay_attempt_duration_seconds"
    family = HistogramMetricFamily(name, "From an attempt's claim to its end.", labels=["kind"])
    bounds = [*(str(float(bound)) for bound in DURATION_BOUNDS), "+Inf"]
    for kind in TABLES:
        ours = [total for total in totals if total.kind == kind]
        counts = [sum(t.attempts for t in ours if t.bucket == n) for n in range(len(bounds))]
        # Rounded, because adding in another order after a pruning could lower the last digit.
        seconds = round(sum(total.seconds for total in ours), 3)
        family.add_metric([kind], list(zip(bounds, accumulate(counts), strict=True)), seconds)
    return family

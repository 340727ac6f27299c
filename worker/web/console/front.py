"""The front page: is all well?"""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from shared.store.database import Session
from shared.store.health.attempts import totals_by_period
from shared.store.health.lists import TABLES, Filter, count_states
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from worker.engine.routes import all_routes, item_kind
from worker.health.diagnosis import diagnose
from worker.health.problem import Level, Problem
from worker.web.console.pages import PageRequest

_DAY = 24 * 3600
_CHART_DAYS = 14
_SERIES = {"mapped": "mirrored", "sent": "announced"} | dict.fromkeys(
    ("error", "failed", "uncertain"), "errors"
)


@dataclass(frozen=True)
class RouteRow:
    key: str
    kind: str
    is_paused: bool
    last_success_at: float | None
    waiting: int
    problem: Problem | None


@dataclass(frozen=True)
class Day:
    start: float
    counts: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.counts.values())


def front_page(request: PageRequest) -> Response:
    relay = request.relay
    snapshot = take_snapshot(relay.database)
    problems = diagnose(relay.settings, snapshot)
    routes = [_route_row(key, snapshot, problems) for key in all_routes(relay.settings)]
    with relay.database.reading() as session:
        days = _recent_days(session, snapshot.now)
        counts = {kind: count_states(session, Filter(kind))[0] for kind in TABLES}
    tone, headline = _headline(problems, routes)
    return request.page(
        "front.html",
        snapshot.now,
        tone=tone,
        headline=headline,
        problems=problems,
        routes=routes,
        days=days,
        counts=counts,
    )


def _headline(problems: Sequence[Problem], routes: Sequence[RouteRow]) -> tuple[str, str]:
    levels = [problem.level for problem in problems]
    if urgent := levels.count(Level.URGENT):
        return "bad", "One thing needs you" if urgent == 1 else f"{urgent} things need you"
    if Level.PASSING in levels:
        return "warn", "Some work is delayed"
    if levels:
        return "warn", "Running, after a gap"
    if paused := sum(route.is_paused for route in routes):
        return "warn", "A route is paused" if paused == 1 else f"{paused} routes are paused"
    return ("good", "All is well") if routes else ("warn", "There are no routes yet")


def _route_row(key: str, snapshot: HealthSnapshot, problems: Sequence[Problem]) -> RouteRow:
    return RouteRow(
        key=key,
        kind=item_kind(key),
        is_paused=snapshot.are_paused(key),
        last_success_at=snapshot.routes[key].last_success_at if key in snapshot.routes else None,
        waiting=snapshot.waiting.get(key, 0),
        problem=next((problem for problem in problems if key in problem.routes), None),
    )


def _recent_days(session: Session, now: float) -> list[Day]:
    first = (now // _DAY - _CHART_DAYS + 1) * _DAY
    days = [Day(first + n * _DAY, dict.fromkeys(_SERIES.values(), 0)) for n in range(_CHART_DAYS)]
    for total in totals_by_period(session, first, [day.start for day in days[1:]]):
        if series := _SERIES.get(total.outcome):
            days[total.bucket].counts[series] += total.attempts
    return days

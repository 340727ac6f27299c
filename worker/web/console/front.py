"""The front page: is all well?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from starlette.responses import Response

from shared.core.language import _, ngettext
from shared.core.wording import local
from shared.settings.root import Settings
from shared.store.database import Session
from shared.store.health.actions import last_pauses
from shared.store.health.attempts import items_by_period
from shared.store.health.lists import TABLES, Filter, count_states
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from worker.engine.routes import all_routes, item_kind, route_label
from worker.health.diagnosis import diagnose
from worker.health.problem import Level, Problem
from worker.web.console.pages import PageRequest

_CHART_DAYS = 14
_MOST_ROUTES = 50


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
    gravest = {key: problem for problem in reversed(problems) for key in problem.routes}
    routes = [_route_row(key, snapshot, gravest.get(key)) for key in all_routes(relay.settings)]
    with relay.database.reading() as session:
        pauses = last_pauses(session)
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
        listed=_listed(relay.settings, routes),
        days=days,
        pauses=pauses,
        namesakes=Counter(route_label(route.key, snapshot.titles) for route in routes),
        counts=counts,
    )


def _headline(problems: Sequence[Problem], routes: Sequence[RouteRow]) -> tuple[str, str]:
    # What is paused is not late.
    levels = [p.level for p in problems if not (p.is_paused and p.level is Level.PASSING)]
    if urgent := levels.count(Level.URGENT):
        many = ngettext("{count} thing needs you", "{count} things need you", urgent)
        return "bad", _("One thing needs you") if urgent == 1 else many
    if Level.PASSING in levels:
        return "warn", _("Some work is delayed")
    if levels:
        return "warn", _("Running, after a gap")
    if paused := sum(route.is_paused for route in routes):
        many = ngettext("{count} route is paused", "{count} routes are paused", paused)
        return "warn", _("A route is paused") if paused == 1 else many
    return ("good", _("All is well")) if routes else ("warn", _("There are no routes yet"))


def _listed(settings: Settings, routes: list[RouteRow]) -> list[RouteRow]:
    """Where there are many, a client's routes are left to its own page."""
    if len(routes) <= _MOST_ROUTES:
        return routes
    return [route for route in routes if settings.client_of_route(route.key) is None]


def _route_row(key: str, snapshot: HealthSnapshot, problem: Problem | None) -> RouteRow:
    return RouteRow(
        key=key,
        kind=item_kind(key),
        is_paused=snapshot.are_paused(key),
        last_success_at=snapshot.routes[key].last_success_at if key in snapshot.routes else None,
        waiting=snapshot.waiting.get(key, 0),
        problem=problem,
    )


def _recent_days(session: Session, now: float) -> list[Day]:
    """By the reader's calendar, in which a day may have 23 or 25 hours."""
    today = local(now).replace(hour=0, minute=0, second=0, microsecond=0)
    starts = [(today - timedelta(days=n)).timestamp() for n in reversed(range(_CHART_DAYS))]
    series = items_by_period(session, starts[0], starts[1:])
    return [
        Day(start, {name: counts.get(place, 0) for name, counts in series.items()})
        for place, start in enumerate(starts)
    ]

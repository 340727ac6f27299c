"""The list of clients, for those who see everything."""

from collections import defaultdict
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.responses import Response

from shared.settings.tables import Client
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from worker.health.diagnosis import diagnose
from worker.health.problem import Problem
from worker.web.console.pages import NO_SUCH_PAGE, PageRequest

_PAGE_SIZE = 50


@dataclass(frozen=True)
class ClientRow:
    name: str
    routes: int
    paused: int
    waiting: int
    problems: list[Problem]
    """The gravest first."""


def clients_page(request: PageRequest) -> Response:
    if request.client is not None:
        raise HTTPException(404, NO_SUCH_PAGE)
    settings, search = request.relay.settings, request.text("q")
    snapshot = take_snapshot(request.relay.database)
    problems = diagnose(settings, snapshot)
    by_client: defaultdict[str | None, list[Problem]] = defaultdict(list)
    for problem in problems:
        for name in {settings.client_of_route(key) for key in problem.routes + problem.holds_up}:
            by_client[name].append(problem)
    rows = [
        _row(client, snapshot, by_client[name])
        for name, client in settings.clients.items()
        if any(search.casefold() in text.casefold() for text in (name, *client.sites))
    ]
    rows.sort(key=lambda row: (-row.problems[0].level if row.problems else 0, row.name.casefold()))
    start = request.number("start") or 0
    return request.page(
        "clients.html",
        snapshot.now,
        rows=rows[start : start + _PAGE_SIZE],
        total=len(rows),
        search=search,
        is_stopped=any(problem.stops_all for problem in problems),
        previous=max(0, start - _PAGE_SIZE) if start else None,
        next=start + _PAGE_SIZE if start + _PAGE_SIZE < len(rows) else None,
    )


def _row(client: Client, snapshot: HealthSnapshot, problems: list[Problem]) -> ClientRow:
    keys = [route.key for route in client.routes]
    return ClientRow(
        client.name,
        routes=len(keys),
        paused=sum(map(snapshot.are_paused, keys)),
        waiting=sum(snapshot.waiting.get(key, 0) for key in keys),
        problems=problems,
    )

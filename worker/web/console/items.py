"""The lists, and the page of one item."""

import re

from starlette.exceptions import HTTPException
from starlette.responses import Response

from shared.core.language import _
from shared.store.database import clock
from shared.store.health.actions import actions_on
from shared.store.health.attempts import attempts_at
from shared.store.health.lists import (
    TABLES,
    Filter,
    ItemList,
    count_states,
    read_item,
    read_page,
    spare_uploads,
)
from shared.store.health.snapshot import is_route_paused
from shared.store.health.titles import channel_url
from shared.store.outbox.tables import Delivery
from worker.engine.routes import all_routes, item_kind
from worker.health.status import item_of
from worker.health.waits import Waits
from worker.web.console import labels
from worker.web.console.actions import ACTIONS_BY_KIND, MOST_AT_ONCE, chosen_filter, is_offered
from worker.web.console.pages import PageRequest

_PAGE_SIZE = 50
_MOST_ATTEMPTS = 100


def publications(request: PageRequest) -> Response:
    return _list_page(request, chosen_filter(request, "publication"))


def announcements(request: PageRequest) -> Response:
    return _list_page(request, chosen_filter(request, "announcement"))


def item_page(request: PageRequest) -> Response:
    name = re.fullmatch(r"([pa])([0-9]{1,18})", request.text("id"))
    missing = HTTPException(404, _("There is no such item."))
    if not name:
        raise missing
    kind = next(kind for kind in TABLES if kind.startswith(name[1]))
    with request.relay.database.reading() as session:
        now = clock(session)
        if (row := read_item(session, kind, int(name[2]))) is None:
            raise missing
        attempts = attempts_at(session, kind, row.id, _MOST_ATTEMPTS + 1)
        deeds = actions_on(session, row, _MOST_ATTEMPTS)
        uploads = spare_uploads(session, row.id) if kind == "publication" else []
        is_paused = is_route_paused(session, row.route)
        look_at = channel_url(session, row) if isinstance(row, Delivery) else None
    obstacle = Waits(request.relay).obstacle(row)
    return request.page(
        "item.html",
        now,
        kind=kind,
        row=row,
        item=item_of(row),
        is_paused=is_paused,
        channel_url=look_at,
        obstacle=obstacle,
        meaning=labels.meaning(row, now, is_held_up=obstacle is not None),
        actions=[
            action
            for action in ACTIONS_BY_KIND[kind]
            if is_offered(request.relay, action, row, now)
        ],
        action_names=labels.action_names(row),
        attempts=attempts[:_MOST_ATTEMPTS],
        has_more_attempts=len(attempts) > _MOST_ATTEMPTS,
        uploads=uploads,
        deeds=deeds,
    )


def _list_page(request: PageRequest, chosen: Filter) -> Response:
    before, after = request.number("before"), request.number("after")
    with request.relay.database.reading() as session:
        now = clock(session)
        counts, total = count_states(session, chosen)
        matching = counts.get(chosen.state, 0) if chosen.state else total
        page = ItemList([], has_newer=False, has_older=False)
        if matching:
            page = read_page(session, chosen, _PAGE_SIZE, before=before, after=after)
    waits = Waits(request.relay)
    routes = [key for key in all_routes(request.relay.settings) if item_kind(key) == chosen.kind]
    return request.page(
        "list.html",
        now,
        kind=chosen.kind,
        chosen=chosen,
        routes=list(dict.fromkeys(filter(None, [*routes, chosen.route]))),
        counts=counts,
        total=total,
        matching=matching,
        most_at_once=MOST_AT_ONCE,
        page=page,
        items=[(row, item_of(row, waits)) for row in page.rows],
        actions=[
            action
            for action in ACTIONS_BY_KIND[chosen.kind]
            if any(is_offered(request.relay, action, row, now) for row in page.rows)
        ],
    )

"""The console's POSTs. They call the same flows as the commands, and leave the work to workers."""

import re

import structlog
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from shared.store.health.lists import Filter, Item, read_items
from shared.store.mirror.tables import RequestedAction
from shared.store.outbox.tables import Delivery
from worker.actions import deliveries as announcing
from worker.actions import publications as mirroring
from worker.engine import routes
from worker.engine.relay import Relay
from worker.web.console.access import check_form
from worker.web.console.labels import ASKING_FIRST
from worker.web.console.pages import PageRequest, address, as_number

log = structlog.get_logger()

MOST_AT_ONCE = 5000
ACTIONS_BY_KIND = {
    "publication": ("accept", "use_telegram", "keep_site", "retry", "retire"),
    "announcement": ("sent", "resend", "retry", "drop"),
}
_LONGEST_SEARCH_WORDS = 10
_LONGEST_ADDRESS = 4000
_OWN_PAGE = re.compile(r"(\./|publications|announcements|item)(\?[\w%&=+.~-]*)?", re.ASCII)


def chosen_filter(request: PageRequest, kind: str) -> Filter:
    search = request.text("q")
    if len(search.split()) > _LONGEST_SEARCH_WORDS:
        raise HTTPException(400, f"Search for at most {_LONGEST_SEARCH_WORDS} words.")
    return Filter(kind, request.text("state"), request.text("route"), search)


def is_offered(action: str, row: Item) -> bool:
    if not isinstance(row, Delivery):
        is_retired = row.requested == RequestedAction.RETIRE
        if action == "retire":
            return not is_retired
        if action == "accept" or row.state == "held":
            return action == "accept" and row.state == "held"
        if action != "retry":
            return mirroring.has_conflict(row)
        return row.state == "failed" or row.failures > 0 or bool(row.warnings and not is_retired)
    if action == "retry":
        is_outdated = row.state == "sent" and row.is_outdated
        return is_outdated or row.state in ("failed", "pending")
    return row.state in announcing.RESOLVABLE


def act_on_items(request: PageRequest) -> Response:
    seen_at = check_form(request.http, request.text("token"), request.now())
    kind, action = request.text("kind"), request.text("action")
    if action not in ACTIONS_BY_KIND.get(kind, ()):
        raise HTTPException(400, "There is no such action.")
    back, is_all = _back(request), bool(request.text("all"))
    ids = [as_number(n) for field in request.fields.getlist("id") for n in field.split()]
    if len(ids) > MOST_AT_ONCE:
        raise HTTPException(400, f"Choose at most {MOST_AT_ONCE:,} items at once.")
    with request.relay.database.reading() as session:
        chosen = chosen_filter(request, kind)
        selected = read_items(session, chosen, None if is_all else ids, MOST_AT_ONCE)
    rows = [row for row in selected if is_offered(action, row) and _was_seen(row, seen_at)]
    passed = len(selected) - len(rows)
    if rows and (is_all or (action in ASKING_FIRST and not request.text("confirmed"))):
        values = {"kind": kind, "action": action, "rows": rows, "passed": passed, "back": back}
        return request.page("confirm.html", seen_at, **values)
    changed = _perform(request.relay, kind, action, [row.id for row in rows]) if rows else 0
    if changed:
        names = " ".join(f"{kind[0]}{row.id}" for row in rows[:20])
        log.info(f"console.{action}", count=changed, items=names)
    if action == "retry" and any(getattr(row, "unread_update", None) for row in rows):
        # An update that is understood at last gets a new id.
        back = "publications" if back.startswith("item") else back
    passed = max(0, len(selected) - changed)
    return RedirectResponse(address(back, done=action, changed=changed, passed=passed), 303)


def act_on_routes(request: PageRequest) -> Response:
    check_form(request.http, request.text("token"), request.now())
    known, keys = routes.all_routes(request.relay.settings), set(request.fields.getlist("route"))
    action = request.text("action")
    flow = {"pause": routes.pause, "resume": routes.resume}.get(action)
    if not keys or keys - known.keys() or flow is None:
        raise HTTPException(400, "There is no such route or action.")
    flow(request.relay, [known[key] for key in keys])
    return RedirectResponse(address("./", done=action, changed=len(keys)), 303)


def _was_seen(row: Item, seen_at: float) -> bool:
    """A form that is sent twice must not decide on a send that began after its page was made."""
    return not isinstance(row, Delivery) or (row.sent_at or 0) <= seen_at


def _perform(relay: Relay, kind: str, action: str, ids: list[int]) -> int:
    if action in (RequestedAction.USE_TELEGRAM, RequestedAction.KEEP_SITE):
        return len(mirroring.resolve(relay, ids, RequestedAction(action)))
    if kind == "publication":
        return len((mirroring.retire if action == "retire" else mirroring.retry)(relay, ids))
    if action == "retry":
        return len(announcing.retry(relay, ids))
    return len(announcing.resolve(relay, ids, announcing.Resolution(action)))


def _back(request: PageRequest) -> str:
    back = request.text("back", longest=_LONGEST_ADDRESS)
    return back if _OWN_PAGE.fullmatch(back) else "./"

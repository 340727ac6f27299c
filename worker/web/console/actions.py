"""The console's POSTs. They call the same flows as the commands, and leave the work to workers."""

import re

import structlog
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from shared.core.language import _
from shared.core.reasons import OVERRULED_BY_RETRY, ReasonCode
from shared.store.health.lists import Filter, Item, read_items
from shared.store.health.titles import channel_url
from shared.store.mirror.tables import RequestedAction
from shared.store.outbox.tables import Delivery
from worker.actions import deliveries as announcing
from worker.actions import publications as mirroring
from worker.engine import routes
from worker.engine.relay import Relay
from worker.web.console.labels import ASKING_FIRST
from worker.web.console.pages import PageRequest, address, as_number

log = structlog.get_logger()

MOST_AT_ONCE = 5000
ACTIONS_BY_KIND = {
    "publication": ("accept", "follow", "keep", "use_telegram", "keep_site", "retry", "retire"),
    "announcement": ("sent", "resend", "retry", "drop", "update", "send_again", "delete"),
}
_DELETION_ACTIONS = ("follow", "keep")
_LONGEST_SEARCH_WORDS = 10
_LONGEST_ADDRESS = 4000
_OWN_PAGE = re.compile(r"(\./|publications|announcements|item)(\?[\w%&=+.~-]*)?", re.ASCII)


def chosen_filter(request: PageRequest, kind: str) -> Filter:
    search = request.text("q")
    if len(search.split()) > _LONGEST_SEARCH_WORDS:
        raise HTTPException(
            400, _("Search for at most {count} words.", count=_LONGEST_SEARCH_WORDS)
        )
    return Filter(kind, request.text("state"), request.text("route"), search)


def is_offered(relay: Relay, action: str, row: Item, now: float) -> bool:
    if not isinstance(row, Delivery):
        is_retired = row.requested == RequestedAction.RETIRE
        if action == "retire":
            # Someone may have taken its post out of the trash.
            return not is_retired or (row.state == "retired" and row.known_at is not None)
        if action in _DELETION_ACTIONS or mirroring.is_deletion_held(row):
            return action in _DELETION_ACTIONS and mirroring.is_deletion_held(row)
        if row.reason_code == ReasonCode.MESSAGE_DELETED:
            return action == "retry"
        if action == "accept" or row.state == "held":
            return action == "accept" and row.state == "held"
        if action != "retry":
            return mirroring.has_conflict(row)
        if row.state == "skipped":
            return row.reason_code in OVERRULED_BY_RETRY
        return row.state == "failed" or row.failures > 0 or bool(row.warnings and not is_retired)
    if action == "retry":
        is_outdated = row.state == "sent" and row.is_outdated
        return (
            is_outdated
            or row.state in ("failed", "pending")
            or row.reason_code == ReasonCode.MESSAGE_DELETED
        )
    return not announcing.why_not(relay.settings, row, announcing.Resolution(action), now)


def act_on_items(request: PageRequest) -> Response:
    relay, now = request.relay, request.now()
    acting, seen_at = request.acting(), request.seen_at
    kind, action = request.text("kind"), request.text("action")
    if action not in ACTIONS_BY_KIND.get(kind, ()):
        raise HTTPException(400, _("There is no such action."))
    back, is_all = _back(request), bool(request.text("all"))
    ids = [as_number(n) for field in request.fields.getlist("id") for n in field.split()]
    if len(ids) > MOST_AT_ONCE:
        raise HTTPException(400, _("Choose at most {count} items at once.", count=MOST_AT_ONCE))
    with relay.database.reading() as session:
        chosen = chosen_filter(request, kind)
        selected = read_items(session, chosen, None if is_all else ids, MOST_AT_ONCE)
    offered = (row for row in selected if is_offered(relay, action, row, now))
    rows = [row for row in offered if _was_seen(row, seen_at)]
    passed = len(selected) - len(rows)
    if rows and (is_all or (action in ASKING_FIRST and not request.text("confirmed"))):
        values = {"kind": kind, "action": action, "rows": rows, "passed": passed, "back": back}
        retiring = [row for row in rows if action == "retire" and not isinstance(row, Delivery)]
        staying, going = mirroring.left_by_retiring(relay, retiring)
        values["crossposts"] = mirroring.crossposts_left(relay, retiring)
        values["channels"] = _channels_to_look_in(relay, rows)
        return request.page("confirm.html", seen_at, staying=staying, going=going, **values)
    changed = _perform(acting, kind, action, [row.id for row in rows]) if rows else 0
    # An update that is understood at last may give posts to other clients too.
    changed = min(changed, len(rows))
    if changed:
        names = " ".join(f"{kind[0]}{row.id}" for row in rows[:20])
        log.info(f"console.{action}", user=acting.user, count=changed, items=names)
    if action == "retry" and any(getattr(row, "unread_update", None) for row in rows):
        # An update that is understood at last gets a new id.
        back = "publications" if back.startswith("item") else back
    passed = max(0, len(selected) - changed)
    return RedirectResponse(address(back, done=action, changed=changed, passed=passed), 303)


def act_on_routes(request: PageRequest) -> Response:
    acting = request.acting()
    known, keys = routes.all_routes(request.relay.settings), set(request.fields.getlist("route"))
    keys = set(known) if request.text("all") else keys
    action = request.text("action")
    flow = {"pause": routes.pause, "resume": routes.resume}.get(action)
    if not keys or keys - known.keys() or flow is None:
        raise HTTPException(400, _("There is no such route or action."))
    changed = flow(acting, [known[key] for key in keys])
    return RedirectResponse(address("./", done=action, changed=len(changed)), 303)


def _channels_to_look_in(relay: Relay, rows: list[Item]) -> dict[str, str | None]:
    """The addresses of the channels that may have one of these, by their keys."""
    unsure = {r.channel: r for r in rows if isinstance(r, Delivery) and r.state == "uncertain"}
    with relay.database.reading() as session:
        return {key: channel_url(session, row) for key, row in unsure.items()}


def _was_seen(row: Item, seen_at: float) -> bool:
    """A form that is sent twice must not decide on a send that began after its page was made."""
    return not isinstance(row, Delivery) or (row.sent_at or 0) <= seen_at


def _perform(relay: Relay, kind: str, action: str, ids: list[int]) -> int:
    if action in (RequestedAction.USE_TELEGRAM, RequestedAction.KEEP_SITE):
        return len(mirroring.resolve(relay, ids, RequestedAction(action)))
    if action in _DELETION_ACTIONS:
        return len(mirroring.settle_deletions(relay, ids, follow=action == "follow"))
    if kind == "publication":
        return len((mirroring.retire if action == "retire" else mirroring.retry)(relay, ids))
    if action == "retry":
        return len(announcing.retry(relay, ids))
    return len(announcing.resolve(relay, ids, announcing.Resolution(action)))


def _back(request: PageRequest) -> str:
    back = request.text("back", longest=_LONGEST_ADDRESS)
    return back if _OWN_PAGE.fullmatch(back) else "./"

"""The console's routes. All are at the top level, so relative links work under any prefix."""

from collections.abc import Awaitable, Callable, Mapping

import structlog
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from shared.core.errors import DatabaseError
from worker.web.console import actions, front, items
from worker.web.console.access import require_login
from worker.web.console.metrics import metrics
from worker.web.console.pages import PageRequest, error_page, stylesheet
from worker.web.webhooks import read_body

log = structlog.get_logger()

_MOST_FORM_BYTES = 2**18
_HEADERS: Mapping[str, str] = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def console_routes() -> list[Route]:
    pages = {
        "/": front.front_page,
        "/publications": items.publications,
        "/announcements": items.announcements,
        "/item": items.item_page,
        "/console.css": stylesheet,
        "/metrics": metrics,
    }
    forms = {"/act": actions.act_on_items, "/route": actions.act_on_routes}
    return [
        *(Route(path, _guarded(view)) for path, view in pages.items()),
        *(Route(path, _guarded(view), methods=["POST"]) for path, view in forms.items()),
    ]


def _guarded(view: Callable[[PageRequest], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        require_login(request)
        try:
            fields = request.query_params
            if request.method == "POST":
                fields = QueryParams(await read_body(request, _MOST_FORM_BYTES))
            # Not the webhooks' threads, which slow pages must not use up.
            response = await run_in_threadpool(view, PageRequest(request, fields))
        except HTTPException as error:
            response = error_page(error.status_code, error.detail)
        except DatabaseError as error:
            log.warning("database.unavailable", reason=str(error))
            response = error_page(503, f"pressrelay: {error}")
        response.headers.update(_HEADERS)
        return response

    return endpoint

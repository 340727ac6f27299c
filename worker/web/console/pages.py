"""What every page shares: the request, the templates and their filters."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from shared.core.redaction import redact
from shared.core.wording import counted
from shared.store.database import clock
from worker.engine.relay import Relay
from worker.engine.routes import NOUNS, route_label
from worker.web.console import labels
from worker.web.console.access import form_token

_LONGEST_FIELD = 300
_ONE_TIME_FIELDS = ("done", "changed", "passed")


@dataclass(frozen=True)
class PageRequest:
    http: Request
    fields: QueryParams
    """The query of a GET, or the form of a POST."""

    @property
    def relay(self) -> Relay:
        relay: Relay = self.http.app.state.relay
        return relay

    def text(self, name: str, *, longest: int = _LONGEST_FIELD) -> str:
        value = self.fields.get(name, "").replace("\0", "").strip()
        if len(value) > longest:
            raise HTTPException(400, f"The field “{name}” is over {longest} characters.")
        return value

    def number(self, name: str) -> int | None:
        return as_number(text) if (text := self.text(name)) else None

    def now(self) -> float:
        with self.relay.database.reading() as session:
            return clock(session)

    def page(self, template: str, now: float, **values: Any) -> Response:
        """`now` is from before the page's rows were read."""
        lasting = {k: v for k, v in self.http.query_params.items() if k not in _ONE_TIME_FIELDS}
        common = {
            "now": now,
            "token": form_token(self.http, now),
            "here": address(self.http.url.path.rpartition("/")[2] or "./", **lasting),
            "result": labels.result(
                self.text("done"), self.number("changed") or 0, self.number("passed") or 0
            ),
        }
        return HTMLResponse(_templates().get_template(template).render(common | values))


def as_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise HTTPException(400, f"“{text[:40]}” is not a number.")
    return int(text)


def address(page: str, /, **fields: object) -> str:
    query = urlencode({name: value for name, value in fields.items() if value})
    return f"{page}{'&' if '?' in page else '?'}{query}" if query else page


def error_page(status: int, message: str) -> Response:
    page = _templates().get_template("error.html")
    title = HTTPStatus(status).phrase
    return HTMLResponse(page.render(title=title, message=redact(message), result=None), status)


def stylesheet(request: PageRequest) -> Response:
    style = files("worker.web.console").joinpath("console.css").read_bytes()
    return Response(style, media_type="text/css")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("worker.web.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"address": address, "words": labels, "nouns": NOUNS, "counted": counted}
    templates.filters |= {
        "route_label": route_label,
        "utc": lambda seconds: datetime.fromtimestamp(seconds, UTC),
        "grouped": "{:,}".format,
    }
    templates.tests["web_address"] = lambda url: bool(re.match(r"(?i)https?://", url or ""))
    return templates

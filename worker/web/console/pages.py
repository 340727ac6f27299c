"""What every page shares: the request, the templates and their filters."""

import re
from datetime import UTC, tzinfo
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo, available_timezones

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from markupsafe import Markup, escape
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from shared.core.catalogue import Language, catalogue
from shared.core.language import (
    Phrase,
    _,
    accepted_language,
    ngettext,
    pgettext,
    recalled,
    translate,
)
from shared.core.redaction import redact
from shared.core.wording import local, moment
from shared.store.database import clock
from shared.store.health.titles import read_titles
from worker.engine.relay import Relay
from worker.engine.routes import channel_label, route_label
from worker.engine.views import client_view
from worker.web.console import labels
from worker.web.console.access import Visitor, check_form, form_token
from worker.web.webhooks import read_body

NO_SUCH_PAGE = _("There is no such page.")

_ZONE_COOKIE = "pressrelay_zone"
_FILE_TYPES = {"console.css": "text/css", "console.js": "text/javascript"}
_LONGEST_FIELD = 300
_ONE_TIME_FIELDS = ("done", "changed", "passed")
_FRAME = ("visitor", "client", "has_clients", "headings")


class PageRequest:
    """What a view gets. Its `relay` holds only what the visitor may see at this address."""

    def __init__(self, http: Request, fields: QueryParams, visitor: Visitor, whole: Relay) -> None:
        self.http, self.visitor, self._whole = http, visitor, whole
        self.fields = fields
        """The query of a GET, or the form of a POST."""
        http.state.visitor, http.state.has_clients = visitor, bool(whole.settings.clients)
        self.client: str | None = http.path_params.get("client", visitor.client)
        if self.client is None:
            self.relay = whole
        elif self.client in whole.settings.clients and visitor.client in (None, self.client):
            self.relay = client_view(whole, self.client)
        else:
            raise HTTPException(404, NO_SUCH_PAGE)
        http.state.client, http.state.headings = self.client, labels.headings(self.relay.settings)
        self.seen_at = 0.0
        """Of a POST: when the page with its form was made."""
        if http.method == "POST":
            self.seen_at = check_form(http, visitor.form_key, self.text("token"), self.now())

    def acting(self) -> Relay:
        """The whole relay, in the visitor's name. Give it only what `relay` has shown."""
        if not self.visitor.may_act or self.http.method != "POST":
            raise HTTPException(403, _("A viewer can look, but cannot change anything."))
        self._whole.user = self.visitor.name
        return self._whole

    def text(self, name: str, *, longest: int = _LONGEST_FIELD) -> str:
        value = self.fields.get(name, "").replace("\0", "").strip()
        if len(value) > longest:
            message = _("The field “{name}” is over {most} characters.", name=name, most=longest)
            raise HTTPException(400, message)
        return value

    def number(self, name: str) -> int | None:
        return as_number(text) if (text := self.text(name)) else None

    def now(self) -> float:
        with self.relay.database.reading() as session:
            return clock(session)

    def page(self, template: str, now: float, **values: Any) -> Response:
        """`now` is from before the page's rows were read."""
        lasting = {k: v for k, v in self.http.query_params.items() if k not in _ONE_TIME_FIELDS}
        with self.relay.database.reading() as session:
            titles = read_titles(session)
        common = {
            "now": now,
            "titles": titles,
            "zone": zone_of(self.http) if self.http.method == "GET" else None,
            "token": form_token(self.visitor.form_key, now),
            "here": address(self.http.scope["path"].rpartition("/")[2] or "./", **lasting),
            "result": labels.result(
                self.text("done"), self.number("changed") or 0, self.number("passed") or 0
            ),
        }
        return plain_page(self.http, template, 200, **common | values)


async def read_form(request: Request, most_bytes: int) -> QueryParams:
    try:
        return QueryParams(await read_body(request, most_bytes))
    except HTTPException as error:
        if error.status_code != 413:
            raise
        raise HTTPException(413, _("A form may hold {count} bytes.", count=most_bytes)) from None


def as_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise HTTPException(400, _("“{text}” is not a number.", text=text[:40]))
    return int(text)


def address(page: str, /, **fields: object) -> str:
    query = urlencode({name: value for name, value in fields.items() if value})
    return f"{page}{'&' if '?' in page else '?'}{query}" if query else page


def zone_of(request: Request) -> tzinfo:
    """The reader's, as the console's script has told it."""
    name = request.cookies.get(_ZONE_COOKIE)
    return ZoneInfo(name) if name and name in _zone_names() else UTC


_zone_names = cache(available_timezones)


def language_of(request: Request) -> Language:
    return accepted_language(request.headers.get("accept-language", ""))


def root_of(request: Request) -> str:
    """The way from this page to the console's top."""
    return "../" * (str(request.scope["path"]).count("/") - 1) or "./"


def plain_page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    """One that needs neither a visitor nor the database."""
    frame = {name: getattr(request.state, name, None) for name in _FRAME}
    frame |= {"root": root_of(request), "result": None, "token": None, "zone": None}
    page = _templates(language_of(request)).get_template(template).render(frame | values)
    return HTMLResponse(page, status)


def error_page(request: Request, status: int, message: str) -> Response:
    message = redact(translate(message, language_of(request)))
    title = labels.error_title(status)
    return plain_page(request, "error.html", status, title=title, message=message)


async def own_file(request: Request, relay: Relay) -> Response:
    name = request.scope["path"].rpartition("/")[2]
    content = files("worker.web.console").joinpath(name).read_bytes()
    return Response(content, media_type=_FILE_TYPES[name])


@cache
def _templates(language: Language) -> Environment:
    """Our texts are translated as they are written out, and then escaped like any other.

    A filter or `~` makes plain English of one, so it needs `said` first.
    """
    known = catalogue(language)

    def said(value: object) -> object:
        return translate(value, language) if isinstance(value, Phrase) else value

    def filled(text: str, **values: object) -> Markup:
        """For a sentence with markup in its placeholders."""
        return escape(said(text)).format_map({name: said(v) for name, v in values.items()})

    templates = Environment(
        loader=PackageLoader("worker.web.console"),
        autoescape=True,
        finalize=said,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"address": address, "words": labels, "language": language}
    templates.globals |= {"_": _, "ngettext": ngettext, "pgettext": pgettext}
    templates.filters |= {
        "route_label": pass_context(lambda page, key: route_label(key, page["titles"])),
        "channel_label": pass_context(lambda page, key: channel_label(key, page["titles"])),
        "local": local,
        "time": lambda seconds: moment(seconds, "%H:%M"),
        "moment": lambda seconds, time="%H:%M": moment(seconds, f"{known.date_form} {time}"),
        "day": lambda seconds: known.day(local(seconds)),
        "grouped": known.number,
        "hundredths": known.hundredths,
        "said": said,
        "filled": filled,
        "recalled": recalled,
    }
    templates.tests["web_address"] = lambda url: bool(re.match(r"(?i)https?://", url or ""))
    return templates

"""The made-up service itself."""

import time
from dataclasses import dataclass, field

from tests.memory.network import InMemory
from tests.stand.webserver import Reply, WebServer

_KEY_SECONDS = 3600


@dataclass
class Page:
    text: str
    is_deleted: bool = False


@dataclass
class Room:
    id: str
    is_member: bool = True
    received: list = field(default_factory=list)

    @property
    def visible(self):
        return [page for page in self.received if not page.is_deleted]


class Pager(WebServer):
    def __init__(self):
        super().__init__()
        self.token, self.room, self._keys = "the-pager-token", Room("lobby"), {}

    def settings(self, *, url=None):
        return {"token": self.token, "api_url": url or self.url}

    def answer(self, request):
        asked, pages = request.json, self.room.received
        if request.headers["Authorization"] != self.token:
            return Reply(401)
        if "room" in asked and not (asked["room"] == self.room.id and self.room.is_member):
            return Reply(403)
        if request.path == "/page":
            key = self.token, asked["key"]
            if key not in self._keys or time.time() > self._keys[key][1] + _KEY_SECONDS:
                self._keys[key] = f"page-{len(pages)}", time.time()
                pages.append(Page(asked["text"]))
            return Reply.of(200, {"id": self._keys[key][0]})
        if request.path != "/hello":
            page = pages[int(asked["id"].removeprefix("page-"))]
            if request.path == "/edit" and page.is_deleted:
                return Reply(404)
            page.text, page.is_deleted = asked.get("text", page.text), request.path == "/delete"
        return Reply.of(200, {})


class MemoryPager(Pager, InMemory):
    pass

"""Any number of sites and bots behind one socket, and a settings file for each client."""

import re
import threading
import time
from collections import Counter
from functools import cache
from itertools import count
from json import dumps

from tests.memory.site_api import Call
from tests.memory.site_data import Row, SiteData
from tests.stand.settings_file import as_toml
from tests.stand.webserver import Reply, WebServer

ARTICLES = 30
_SECRET = "the-webhook-secret"
_HOME = "http://the-home"
_FIRST_BOT = 1_000_000


class Crowd(WebServer):
    """The sites are the stand-in's, and start out alike. One that `hangs` never answers."""

    def _open(self):
        self.hangs = set()
        self.hung = Counter()
        self.requests = Counter()
        self.polls = Counter()
        self.webhooks = {}
        self.public, self.public_at = set(), {}
        """The sites' new posts, and by title when each appeared."""
        self._data, self._written, self._writing = SiteData(), {}, threading.Lock()
        rows = self._data.rows
        for number in range(10, 10 + ARTICLES):
            at, name = 1_600_000_000 + number * 86400, f"article-{number}"
            texts = {"slug": name, "title": f"The ferry and the harbour, {name}", "content": "Text"}
            rows[number] = Row(number, "post", 2, "publish", date=at, modified=at, **texts)
        self._site_answer = cache(self._ask_site)
        super()._open()

    def write_client(self, folder, number, *, by_webhook, announces=True):
        """It mirrors one channel to its site, and announces the site in another."""
        name = f"c{number}"
        bot = {"token": f"{_FIRST_BOT + number}:{name:x<35}", "api_url": self.url}
        bot["webhook_secret"] = _SECRET if by_webhook else None
        login = {"username": "editor", "application_password": f"password-of-{name}"}
        route = {"site": name, "account": name}
        # Half of the channels are given by their names.
        chat = self.chat(number)["id"] if number % 2 else f"@channel_{number}"
        announcing = route | {"messenger": "telegram", "chat": -2 * _FIRST_BOT - number}
        settings = {
            "telegram": {"accounts": {name: bot}},
            "sites": {name: {"url": f"{self.url}/{name}", **login}},
            "mirror": [route | {"chat": chat}],
            "announce": [announcing] if announces else [],
        }
        (folder / f"{name}.toml").write_text(as_toml(settings))

    @staticmethod
    def chat(number):
        return {"id": -_FIRST_BOT - number, "type": "channel", "username": f"channel_{number}"}

    def post(self, relay, number, message_id, text):
        """In that client's channel, by its webhook."""
        post = {"message_id": message_id, "date": int(time.time()), "text": text}
        relay.http.post(
            f"{relay.url}/webhooks/telegram/c{number}",
            json={"update_id": message_id, "channel_post": post | {"chat": self.chat(number)}},
            headers={"X-Telegram-Bot-Api-Secret-Token": _SECRET},
        ).raise_for_status()

    def answer(self, request):
        first, _, rest = request.path[1:].partition("/")
        if bot := re.match(r"bot(\d+)", first):
            self.requests["Telegram"] += 1
            result = self._ask_bot(int(bot[1]) - _FIRST_BOT, rest, request.json or {})
            return Reply.of(200, {"ok": True, "result": result})
        if first in self.hangs:
            self.hung[first] += 1
            self._closed.wait()
            return None
        self.requests["sites"] += 1
        query = request.query
        if "rest_route" not in query:
            return Reply.of(404)
        query.pop("_", None)
        self.polls[first] += query.get("orderby") == "modified" and not self._user(request)
        if request.method == "POST" or first in self._written:
            status, body, headers = self._ask_own_site(first, request, query)
        else:
            status, body, headers = self._site_answer(self._user(request), tuple(query.items()))
        return Reply.of(status, body.replace(_HOME, f"{self.url}/{first}"), headers)

    @staticmethod
    def _user(request):
        return 2 if "Authorization" in request.headers else 0

    def _ask_own_site(self, name, request, query):
        with self._writing:
            if name not in self._written:
                self._written[name] = data = SiteData()
                data.rows, data.ids = dict(self._data.rows), count(10 + ARTICLES)
            data, params = self._written[name], query | (request.json or {})
            answer = self._ask_site(self._user(request), params, data, request.method)
            for seen in data.ever_public.values():
                self.public_at.setdefault(seen.title, time.monotonic())
                self.public.add((name, seen.id))
            return answer

    def _ask_site(self, user, query, data=None, method="GET"):
        call = Call(data or self._data, _HOME, user, dict(query))
        status, body = call.answer(method, dict(query)["rest_route"])
        return status, dumps(body), call.headers | {"Content-Type": "application/json"}

    def _ask_bot(self, number, method, params):
        if method == "getUpdates":
            self._closed.wait(params["timeout"])
            return []
        if method == "setWebhook":
            self.webhooks[number] = params["url"]
            return True
        return {
            "getWebhookInfo": {"url": self.webhooks.get(number, ""), "pending_update_count": 0},
            "getChat": self.chat(number) | {"title": f"Channel {number}"},
            "getChatMember": {"status": "administrator"},
        }[method]

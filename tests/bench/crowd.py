"""Any number of quiet sites and bots behind one socket, and a settings file for each client."""

import re
from collections import Counter
from functools import cache
from json import dumps

from tests.memory.site_api import Call
from tests.memory.site_data import Row, SiteData
from tests.stand.settings_file import as_toml
from tests.stand.webserver import Reply, WebServer

ARTICLES = 30
SECRET = "the-webhook-secret"
_HOME = "http://the-home"
_FIRST_BOT = 1_000_000


class Crowd(WebServer):
    """The sites are the stand-in's, and all hold the same. One that `hangs` never answers."""

    def _open(self):
        self.hangs = set()
        self.hung = Counter()
        self.requests = Counter()
        self.polls = Counter()
        self._webhooks = {}
        self._data = SiteData()
        rows = self._data.rows
        for number in range(10, 10 + ARTICLES):
            at, name = 1_600_000_000 + number * 86400, f"article-{number}"
            texts = {"slug": name, "title": f"The ferry and the harbour, {name}", "content": "Text"}
            rows[number] = Row(number, "post", 2, "publish", date=at, modified=at, **texts)
        self._site_answer = cache(self._ask_site)
        super()._open()

    def write_client(self, folder, number, *, by_webhook):
        """It mirrors one channel to its site, and announces the site in another."""
        name = f"c{number}"
        bot = {"token": f"{_FIRST_BOT + number}:{name:x<35}", "api_url": self.url}
        bot["webhook_secret"] = SECRET if by_webhook else None
        login = {"username": "editor", "application_password": f"password-of-{name}"}
        route = {"site": name, "account": name}
        settings = {
            "telegram": {"accounts": {name: bot}},
            "sites": {name: {"url": f"{self.url}/{name}", **login}},
            "mirror": [route | {"chat": f"@channel_{number}"}],
            "announce": [route | {"messenger": "telegram", "chat": -2 * _FIRST_BOT - number}],
        }
        (folder / f"{name}.toml").write_text(as_toml(settings))

    @staticmethod
    def chat(number):
        return {"id": -_FIRST_BOT - number, "type": "channel", "username": f"channel_{number}"}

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
        status, body, headers = self._site_answer(self._user(request), tuple(query.items()))
        return Reply.of(status, body.replace(_HOME, f"{self.url}/{first}"), headers)

    @staticmethod
    def _user(request):
        return 2 if "Authorization" in request.headers else 0

    def _ask_site(self, user, query):
        call = Call(self._data, _HOME, user, dict(query))
        status, body = call.answer("GET", dict(query)["rest_route"])
        return status, dumps(body), call.headers | {"Content-Type": "application/json"}

    def _ask_bot(self, number, method, params):
        if method == "getUpdates":
            self._closed.wait(params["timeout"])
            return []
        if method == "setWebhook":
            self._webhooks[number] = params["url"]
            return True
        return {
            "getWebhookInfo": {"url": self._webhooks.get(number, ""), "pending_update_count": 0},
            "getChat": self.chat(number) | {"title": f"Channel {number}"},
            "getChatMember": {"status": "administrator"},
        }[method]

"""One request is waylaid while people carry on. Random faults seldom make these coincidences."""

import re
import sqlite3
import time
from collections import Counter
from contextlib import ExitStack, closing
from itertools import product
from typing import NamedTuple

from tests.chaos import crosspost_judge
from tests.chaos.crosspost_script import Post
from tests.chaos.judge import MUST_BE_ZERO, count_damage
from tests.chaos.script import Expected
from tests.helpers.announce import route_to, titles
from tests.helpers.crosspost import crosspost
from tests.helpers.mirror import EDITORS_NOTE, items
from tests.helpers.plugin_switch import PluginSwitch
from tests.memory.network import MemoryProxy, MemoryTelegram
from tests.memory.relay import MemoryRelay
from tests.memory.wordpress import MemoryWordPress
from tests.memory.world import in_memory
from tests.simulation.crashes import LATE_SECONDS, TIMINGS, Crashes
from tests.stand.receiver import MemoryReceiver

_LONG_SECONDS = 250
"""After the recheck, and before a call's signature is too old."""
_RECHECK_SECONDS = 150
_DAY = 24 * 3600


class Ambush(NamedTuple):
    setting: str
    """A site that is "plain", has the "plugin", has it "coming", or has it and is "two-way"; a
    messenger; or "crosspost"."""
    request: str
    fault: str
    meanwhile: str = ""
    """What people do at that moment, as the names of `_Story`'s methods."""

    def __str__(self):
        return ", ".join(filter(None, self))


_FAULTS = ("late", "unanswered", "killed", "frozen")
AMBUSHES = [
    Ambush(*words)
    for kinds in (
        (["plain", "plugin", "coming"], ["create", "update"], _FAULTS, ["", "edit", "filter"]),
        (["plain", "plugin"], ["upload"], _FAULTS, ["", "edit"]),
        (["plain"], ["create"], _FAULTS, ["searches_fail"]),
        (["plain", "plugin"], ["create", "update"], ["repeated"], ["", "edit", "filter"]),
        (["two-way"], ["create"], ["unanswered", "killed"], [""]),
        (["plain", "plugin"], ["read"], ["slow"], ["note"]),
        (["plugin"], ["update"], ["slow", *_FAULTS], ["note"]),
        (["plugin"], ["create"], _FAULTS, ["off", "off filter", "filter reinstall", "gone rename"]),
        (["telegram", "webhook"], ["read", "send"], _FAULTS, ["", "long_stop"]),
        (["telegram", "webhook"], ["read"], ["slow"], ["hide"]),
        (["plain"], ["read"], ["slow"], ["restore filter"]),
        (["crosspost"], ["send", "edit"], ["late"], [""]),
    )
    for words in product(*kinds)
]


def simulate_ambush(ambush):
    """The damage by its kind, which must all be zero."""
    with in_memory() as clock, ExitStack() as parts:
        story = _Story(clock, parts.enter_context, ambush)
        plots = {"telegram": story.announce, "webhook": story.announce, "crosspost": story.copy}
        damage = plots.get(ambush.setting, story.mirror)()
        assert story.is_sprung, f"no request was waylaid: {ambush}"
        damage["unexpected errors"] = story.relay.logs().count("Traceback")
        damage["work never finished"] = story.crashes.is_stuck
        return {name: int(number) for name, number in damage.items() if number}


class _Story:
    def __init__(self, clock, enter, ambush):
        self.clock, self.enter, self.ambush = clock, enter, ambush
        self.site, self.telegram = enter(MemoryWordPress()), enter(MemoryTelegram())
        self.proxy = enter(MemoryProxy(self.site.url))
        self.chat = self.telegram.add_chat("chat")
        settings = {
            "worker": TIMINGS,
            "telegram": self.telegram.settings(),
            "sites": {"blog": self.site.settings(url=self.proxy.url)},
        }
        self.relay = enter(MemoryRelay(settings, telegram=self.telegram))
        self.is_sprung = self.is_noted = self.is_hidden = False
        self.on_landing, self.expected, self.switch = [], None, None
        self.empty_site, self.strangers = self.site.dump(), []

    def mirror(self):
        setting, request = self.ambush[:2]
        route = {"chat": self.chat.id, "site": "blog", "exclude_hashtags": ["ad"]}
        self.relay.configure(mirror=[route])
        if setting != "plain":
            self.switch = PluginSwitch(self.site, self.relay, is_on=setting != "coming")
        if setting == "two-way":
            self.relay.configure(announce=[route_to(self.chat)], worker={"article_wait_seconds": 0})
        if setting == "coming":
            # The relay looks for an absent plugin at every tenth poll, and only then gives it keys.
            self.relay.configure(worker={"poll_site_seconds": 10})
            self._later(LATE_SECONDS / 2, self.switch.on)
        self.crashes = Crashes(self.clock, None, self.relay)
        if setting == "two-way":
            time.sleep(5)
        self.expected = Expected("", "", [])
        post = self.chat.photo if request == "upload" else self.chat.post
        self.update = post(self._next_text(), queue=False)
        if request == "upload":
            self.expected.pictures.append(self.telegram.file_of(self.update).read_bytes())
        if request in ("update", "read"):
            self.telegram.push(self.update)
            self.site.wait_for_posts()
            time.sleep(2)
            self.update = self.chat.edit(self.update, self._next_text(), queue=False)
        method = "GET" if request == "read" else "POST"
        route = "/wp/v2/media" if request == "upload" else r"/wp/v2/posts.*|/pressrelay/v1/writes"
        self._lie_in_wait(
            self.proxy, method, route, lambda e: b"path" in e.body or "wp/v2" in e.route
        )
        self.telegram.push(self.update)
        self._play_out()
        self.relay.command("cleanup", "--older-than", "0")
        return self._damage_to_site()

    def _damage_to_site(self):
        posts = self.site.posts()
        if self.expected is None:
            ours = [post for post in posts if post.title.startswith("Story")]
            return {
                "public though filtered": sum(post.status == "publish" for post in ours),
                "strangers' posts changed": sum(post not in posts for post in self.strangers),
            }
        for_review = {item["attachment_id"] for item in items(self.relay, "review")}
        counted = count_damage(self.site, [self.expected], for_review)
        damage = Counter({name: counted[name] for name in MUST_BE_ZERO})
        damage["editors' notes lost"] = self.is_noted and EDITORS_NOTE not in posts[0].content
        damage["announced in its own channel"] = len(titles(self.chat))
        return damage

    def announce(self):
        is_webhook = self.ambush.setting == "webhook"
        self.receiver = self.enter(MemoryReceiver())
        self.receiver.drops_repeats = True
        server = self.receiver if is_webhook else self.telegram
        messenger = self.enter(MemoryProxy(server.url))
        route = {"site": "blog", "messenger": "webhook"} if is_webhook else route_to(self.chat)
        table = {self.ambush.setting: server.settings(url=messenger.url)}
        self.relay.configure(announce=[route], worker={"article_wait_seconds": 0}, **table)
        self.site.create_post("An old article", date_gmt="2020-01-01T00:00:00")
        self.crashes = Crashes(self.clock, None, self.relay)
        time.sleep(5)
        self.article = self.site.create_post("News")
        if self.ambush.request == "send":
            self._lie_in_wait(messenger, "POST", "/sendMessage|/webhook/.*")
        else:
            self._lie_in_wait(self.proxy, "GET", None, lambda _: self._is_claimed())
        self._play_out()
        sent = len(self.receiver.received) if is_webhook else len(titles(self.chat))
        is_owed = not (sent or self.is_hidden or items(self.relay, "uncertain"))
        return Counter(
            {
                "announced twice": max(sent - 1, 0),
                "announced though old or hidden": sent * self.is_hidden,
                "neither announced nor uncertain": is_owed,
            }
        )

    def copy(self):
        """A post and its edit are followed at once by another post and another edit."""
        messenger, target = self.enter(MemoryProxy(self.telegram.url)), self.telegram.add_chat()
        table = self.telegram.settings(url=messenger.url)
        self.relay.configure(telegram=table, crosspost=[crosspost(self.chat, target)])
        self.crashes = Crashes(self.clock, None, self.relay)
        self._lie_in_wait(messenger, "POST", f"/{self.ambush.request}Message.*")
        first = self.chat.post("n000v0w000")
        self.chat.post("n001v0w000")
        for version in (1, 2):
            time.sleep(5)
            self.chat.edit(first, f"n000v{version}w000")
        self._play_out()
        posts = [Post([1], ["n000v2w000"], [], is_edited=True), Post([2], ["n001v0w000"], [])]
        counted = crosspost_judge.count_damage([target], posts, items(self.relay))
        return {name: counted[name] for name in crosspost_judge.MUST_BE_ZERO}

    def _is_claimed(self):
        with closing(sqlite3.connect(self.relay.folder / "pressrelay.db")) as database:
            return any(database.execute("SELECT 1 FROM channels WHERE lease_token IS NOT NULL"))

    def _lie_in_wait(self, proxy, method, route, where=None):
        fault = self.ambush.fault
        rule = proxy.on(method, route, where).before(self._spring)
        if fault == "late":
            is_covered = self.ambush.setting in ("plugin", "coming")
            rule.before(lambda exchange: exchange.request.hang_up())
            rule.before(lambda _: time.sleep(_LONG_SECONDS if is_covered else LATE_SECONDS))
        elif fault == "frozen":
            # As if it had not left yet.
            rule.before(lambda _: time.sleep(_LONG_SECONDS))
        elif fault == "repeated":
            # A gateway passes on only the second reply.
            rule.before(lambda exchange: proxy._forward(exchange.request))
        rule.before(lambda _: [deed() for deed in self.on_landing])
        rule.after(lambda _: self._after_landing())
        if fault == "unanswered":
            rule.drop_reply()

    def _spring(self, exchange):
        self.is_sprung, self.sender = True, exchange.request.sender
        if self.ambush.fault == "killed":
            self.sender.kill()
        elif self.ambush.fault == "frozen":
            self.sender.freeze()
        if self.ambush.fault in ("late", "frozen", "slow"):
            self._carry_on()

    def _after_landing(self):
        self.sender.thaw()
        if self.ambush.fault in ("unanswered", "killed", "repeated"):
            self._carry_on()

    def _carry_on(self):
        for deed in self.ambush.meanwhile.split():
            getattr(self, deed)()

    def _play_out(self):
        self.clock.wait(lambda: self.is_sprung, 120)
        time.sleep(1)
        if "long_stop" in self.ambush.meanwhile:
            time.sleep(2 * _DAY)
            self.receiver.forget_keys()
        self.crashes.restart_the_dead()
        time.sleep(_LONG_SECONDS + 5 if self.ambush.fault in ("late", "frozen") else 0)
        # A worker that wakes without its lease asks for a recheck, which is no pending work.
        after = _RECHECK_SECONDS if self.ambush.fault == "frozen" else 0
        self.crashes.end([], after=after, patience=900)

    def _later(self, seconds, deed):
        self.clock.spawn(lambda: (time.sleep(seconds), deed()), self.clock.outside)

    def _next_text(self):
        take = int(re.sub(r"\D", "", self.expected.words) or 0) + 1
        self.expected.title, self.expected.words = f"Story, take {take}", f"It is version {take}."
        return f"<b>{self.expected.title}</b>\n{self.expected.words}"

    def edit(self):
        self.chat.edit(self.update, self._next_text())

    def filter(self):
        self.chat.edit(self.update, f"{self._next_text()} #ad")
        self.expected = None

    def note(self):
        (post,) = self.site.posts()
        self.site.update_post(post.id, content=post.content + EDITORS_NOTE)
        self.is_noted = True

    def restore(self):
        """A stranger's post takes the id of ours."""
        self.site.restore(self.empty_site)
        self.strangers.append(self.site.create_post("By a stranger"))

    def rename(self):
        for post in self.site.posts():
            self.site.update_post(post.id, slug="renamed")

    def hide(self):
        self.site.update_post(self.article.id, password="members")
        self.is_hidden = True

    def searches_fail(self):
        rule = self.proxy.on("GET", where=lambda e: "slug" in e.query, times=None).answer(500)
        self._later(_LONG_SECONDS, rule.remove)

    def off(self):
        """The plugin is back when a late request lands."""
        self.switch.off()
        self.on_landing.append(self.switch.on)

    def gone(self):
        self.switch.off()

    def reinstall(self):
        self.on_landing.append(self.switch.reinstall)

    def long_stop(self):
        for process in self.crashes.processes:
            process.kill()

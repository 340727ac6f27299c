"""A seeded day in the life of a relay: posts, edits and articles, among faults and crashes."""

import random
import time
from collections import Counter
from contextlib import ExitStack

from tests.chaos.judge import MUST_BE_ZERO, count_damage
from tests.chaos.script import write_channel
from tests.helpers.announce import route_to, titles
from tests.helpers.mirror import EDITORS_NOTE, items
from tests.memory.network import MemoryMax, MemoryProxy, MemoryTelegram
from tests.memory.relay import MemoryRelay
from tests.memory.wordpress import MemoryWordPress
from tests.memory.world import at_each_commit, in_memory
from tests.stand.relay import FAST_TIMINGS

_SECRET = "for no reader"
_LEASE_SECONDS = 30
_LATE_SECONDS = 100
"""Within the two minutes after which a recheck comes."""
_CRASH_AT_COMMIT = 0.004


def simulate(seed, *, posts=20, articles=8):
    """The damage by its kind, which must all be zero, and every request that was made."""
    with in_memory(seed) as clock, ExitStack() as parts:
        story = _Story(clock, parts, random.Random(seed))
        story.play(posts, articles)
        return story.damage(), story.telegram.network.trace


class _Story:
    def __init__(self, clock, parts, dice):
        self.clock, self.dice = clock, dice
        enter = parts.enter_context
        self.blog, self.news = enter(MemoryWordPress()), enter(MemoryWordPress())
        self.telegram, self.max = enter(MemoryTelegram()), enter(MemoryMax())
        servers = self.blog, self.news, self.telegram, self.max
        self.proxies = blog, news, telegram, max_api = [enter(MemoryProxy(s.url)) for s in servers]
        self.source = self.telegram.add_chat("source")
        self.channels = [self.telegram.add_chat("news"), self.max.add_chat("news")]
        settings = {
            # The defaults, since waiting costs nothing here.
            "worker": dict.fromkeys(FAST_TIMINGS) | {"concurrency": 4, "sweep_seconds": 20},
            "telegram": self.telegram.settings(url=telegram.url),
            "max": self.max.settings(url=max_api.url),
            "sites": {
                "blog": self.blog.settings(url=blog.url),
                "news": self.news.settings(None, url=news.url),
            },
            "mirror": [{"chat": self.source.id, "site": "blog", "sync_tags_from_hashtags": True}],
            "announce": [route_to(chat, site="news") for chat in self.channels],
        }
        self.relay = enter(MemoryRelay(settings, telegram=self.telegram))
        self.processes, self.public, self.noted = [], [], set()

    def play(self, posts, articles):
        dice, relay = self.dice, self.relay
        self.news.create_post("An old article", date_gmt="2020-01-01T00:00:00")
        self.processes = [relay.start(), relay.start()]
        time.sleep(1)
        updates, self.expected = write_channel(self.source, self.telegram, dice, posts)
        deeds = [self._write_article] * articles + [self._harm] * (posts // 2)
        deeds += [lambda: self.telegram.push(updates.pop(0))] * len(updates)
        dice.shuffle(deeds)
        for proxy in self.proxies:
            proxy.random_faults(dice.random(), late_seconds=_LATE_SECONDS)
        with at_each_commit(self._crash_at_times):
            for deed in deeds:
                deed()
                self._edit_on_site()
                time.sleep(dice.choice([0, 0.03, 0.1, 10]))
                self._restart_the_dead()
        for proxy in self.proxies:
            proxy.clear_rules()
        for process in self.processes:
            process.thaw()
        time.sleep(_LATE_SECONDS)
        relay.settle(timeout=3600, pause=20)
        relay.stop()
        relay.command("cleanup", "--older-than", "0", "--limit", "1000")

    def _write_article(self):
        title = f"Article {self.dice.getrandbits(32)}"
        hidden = self.dice.choice([{}, {}, {}, {"status": "private"}, {"password": "x"}])
        self.news.create_post(title, _SECRET if hidden else "Its text is here.", **hidden)
        self.public += [] if hidden else [title]

    def _edit_on_site(self):
        """Not while a write is on its way: WordPress cannot refuse one that comes too late."""
        idle = {item["post_id"] for item in items(self.relay, "mapped") if not item["due_at"]}
        idle -= self.noted
        if idle and not any(process.is_frozen for process in self.processes):
            post = self.blog.post(self.dice.choice(sorted(idle)))
            self.blog.update_post(post.id, content=post.content + EDITORS_NOTE)
            self.noted.add(post.id)

    def _harm(self):
        process = self.dice.choice(self.processes)
        if self.dice.random() < 0.5:
            process.kill()
        elif not process.is_frozen:
            process.freeze()
            seconds = self.dice.uniform(0, 3 * _LEASE_SECONDS)
            self.clock.spawn(lambda: (time.sleep(seconds), process.thaw()))

    def _crash_at_times(self):
        if self.clock.owner in self.processes and self.dice.random() < _CRASH_AT_COMMIT:
            self.clock.owner.kill()

    def _restart_the_dead(self):
        for place, process in enumerate(self.processes):
            if not process.alive:
                self.processes[place] = self.relay.start()

    def damage(self):
        listed = items(self.relay)
        for_review = {item["attachment_id"] for item in listed if item["kind"] == "upload"}
        counted = count_damage(self.blog, self.expected, for_review)
        damage = Counter({name: counted[name] for name in MUST_BE_ZERO})
        damage["editors' notes lost"] = sum(
            EDITORS_NOTE not in self.blog.post(n).content for n in self.noted
        )
        damage["conflicts without a collision"] = len(items(self.relay, "conflict"))
        damage["unexpected errors"] = self.relay.logs().count("Traceback")
        for chat in self.channels:
            received = Counter(titles(chat))
            states = {i["title"]: i["state"] for i in listed if i.get("chat") == chat.id}
            damage["announced twice"] += received.total() - len(received)
            damage["announced though old or hidden"] += len(received.keys() - set(self.public))
            damage["leaks"] += sum(_SECRET in message.text for message in chat.received)
            damage["neither announced nor uncertain"] += sum(
                title not in received and states.get(title) != "uncertain" for title in self.public
            )
        return dict(+damage)

"""What a relay takes for so many channels, each with a bot and a site of its own."""

import random
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

from tests.bench.common import WORDS, memory
from tests.bench.costs import cpu_seconds, family_cpu_seconds
from tests.bench.crowd import Crowd
from tests.stand.relay import FAST_TIMINGS, Relay
from tests.stand.servers import Postgres, Redis
from tests.stand.waiting import wait_until

_POSTS_A_SECOND = 20 / 86400
"""In one channel."""
_PEAK = 10
_CONNECTIONS = 10
_FEWEST_POSTS = 10
# Two of the monitor's checks, and many sweeps.
_SECONDS = 120
_MOST_FOR_RUN = 1000
_CLUSTER = ("ingest", "beat", *["worker"] * 4)
_PATIENCE = {"timeout": 1800, "pause": 0.1, "longest_pause": 0.5}


def sizing(_wordpress, _rounds, channels):
    for size in channels:
        with ExitStack() as stack:
            farm = _Farm(stack, size)
            farm.start()
            farm.burst()
            usual = size * _POSTS_A_SECOND * _SECONDS
            for posts in sorted({max(round(usual * n), _FEWEST_POSTS) for n in (1, _PEAK)}):
                farm.work(posts)
            logs = farm.relay.logs()
            for sign in ("Traceback", "lease_lost", "task.interrupted"):
                assert sign not in logs, f"{sign} in:\n{farm.relay.logs(4000)}"


class _Farm:
    def __init__(self, stack, size):
        self._size, self._numbers, self._dice = size, count(1), random.Random(size)
        self._crowd = stack.enter_context(Crowd())
        self._servers, self._roles, settings = {}, ("run",), {"include": ["clients/*.toml"]}
        if size > _MOST_FOR_RUN:
            postgres = stack.enter_context(Postgres(durable=True))
            redis = stack.enter_context(Redis())
            self._servers, self._roles = {"PostgreSQL": postgres, "Redis": redis}, _CLUSTER
            settings |= {"database_url": postgres.new_database(), "broker_url": redis.url}
        self.relay = relay = stack.enter_context(Relay(settings))
        relay.configure(worker=dict.fromkeys(FAST_TIMINGS), http={"public_url": relay.url})
        (folder := relay.folder / "clients").mkdir()
        for number in range(size):
            self._crowd.write_client(folder, number, by_webhook=True, announces=False)

    def start(self):
        self.relay.command("migrate", timeout=_PATIENCE["timeout"])
        began, self._processes = time.monotonic(), defaultdict(list)
        for role in self._roles:
            self._processes[role].append(self.relay.start(role, wait=False))
        wait_until(lambda: len(self._crowd.webhooks) == self._size, "the webhooks", **_PATIENCE)
        for process in (*self._processes.get("run", ()), *self._processes.get("worker", ())):
            wait_until(lambda p=process: "worker.ready" in p.log, "the workers", **_PATIENCE)
        print(f"\n{self._size:,} channels: {', '.join(self._roles)}")
        print(f"  a first start, which sets every webhook: {time.monotonic() - began:.0f} s")

    def burst(self):
        """A post in every channel at once. From then on each site is known and has its client."""
        self._post(range(self._size), 0, "all at once, each its site's first")

    def work(self, posts):
        clients = self._dice.choices(range(self._size), k=posts)
        self._post(clients, _SECONDS, f"{posts / _SECONDS:.2f} a second")

    def _post(self, clients, over_seconds, title):
        before, began, due_at = self._cpu_seconds(), time.monotonic(), {}
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            replies = []
            for place, client in enumerate(clients, 1):
                due_at[name := f"Post {(number := next(self._numbers))}"] = time.monotonic()
                post = self.relay, client, number, f"{name}\n{WORDS}"
                replies.append(pool.submit(self._crowd.post, *post))
                time.sleep(max(0, began + place * over_seconds / len(clients) - time.monotonic()))
        for reply in replies:
            reply.result()
        public_at = self._crowd.public_at
        wait_until(lambda: due_at.keys() <= public_at.keys(), "the posts", **_PATIENCE)
        assert len(self._crowd.public) == len(public_at), "a post is there twice"
        seconds, waits = time.monotonic() - began, [public_at[n] - at for n, at in due_at.items()]
        print(f"  {len(clients):,} text posts, {title}: {seconds:.0f} s")
        print(f"    public after {statistics.median(waits):.2f} s, at most {max(waits):.2f}")
        for name, used in self._cpu_seconds().items():
            peak = max((memory(p, "VmHWM") for p in self._processes.get(name, ())), default=0)
            size = f", at most {peak:.0f} MB in one" if peak else ""
            share = 100 * (used - before[name]) / seconds
            print(f"    {name:<12}{share:5.1f}% of a core{size}", flush=True)

    def _cpu_seconds(self):
        roles = {role: sum(map(cpu_seconds, same)) for role, same in self._processes.items()}
        return roles | {name: family_cpu_seconds(s.process) for name, s in self._servers.items()}

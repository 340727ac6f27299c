"""Many clients in one relay, beside the same relay with one."""

import time
from contextlib import ExitStack, closing
from itertools import count

from shared.settings.load import load_settings
from shared.store.database import Database
from shared.store.outbox.feeds import poll_states
from tests.bench.common import WORDS, compare, empty_site, memory, mirror, seconds
from tests.bench.costs import cpu_seconds
from tests.bench.crowd import Crowd
from tests.stand.waiting import wait_until

_HANGING = 10
_POSTS_PER_ROUND = 8
_PAUSE_SECONDS = 0.2
# The default pace, and the sweep that finds a poll due.
_IDLE_SECONDS = 65
_PASSWORD = "a-password"
_chat_ids = count(-1001000000001, -1)


class Agency:
    """A relay. Its first client has the real site and the simulated bot; the rest are the crowd."""

    def __init__(self, stack, wordpress, clients, *, by_webhook):
        self.title = f"{clients:,} by {'webhook' if by_webhook else 'polling'}"
        self.others, self._by_webhook = clients - 1, by_webhook
        self.crowd = stack.enter_context(Crowd())
        settings = {"include": ["clients/*.toml"], "http": {"console_password": _PASSWORD}}
        # The relays share the site, so each needs a chat of its own.
        opening = mirror(wordpress, next(_chat_ids), **settings)
        self.relay, self._channel = stack.enter_context(opening)
        if by_webhook:
            self.relay.use_webhook(register=True)
        (folder := self.relay.folder / "clients").mkdir()
        for number in range(self.others):
            self.crowd.write_client(folder, number, by_webhook=by_webhook)

    def start(self):
        """From the command to a first public post: the seconds, and those of the processor."""

        def start_and_post():
            self.process, self._posts = self.relay.start(wait=False), count(1)
            wait_until(
                lambda: "http.listening" in self.process.log, timeout=300, longest_pause=0.05
            )
            self.post()

        return seconds(start_and_post), cpu_seconds(self.process)

    def post(self):
        lines = next(self._posts)
        update = self._channel.post(f"Post {time.time()}\n{WORDS}", queue=not self._by_webhook)
        if self._by_webhook:
            self.relay.webhook(update).raise_for_status()
        with self.process.log_path.open() as log:
            text = []

            def is_public():
                text.append(log.read())
                return text[-1] and "".join(text).count("wordpress.mapped") >= lines

            wait_until(is_public, timeout=300, pause=0.002, longest_pause=0.002)

    def timed_post(self):
        time.sleep(_PAUSE_SECONDS)
        return 1000 * seconds(self.post)

    def wait_until_all_are_polled(self, since):
        with closing(Database(load_settings(self.relay.config_path))) as database:

            def polled():
                with database.reading() as session:
                    return sum(poll.polled_at > since for poll in poll_states(session).values())

            wait_until(lambda: polled() == self.others, timeout=1800, pause=1, longest_pause=1)

    def hang_sites(self):
        """Each gets a post, which hangs as its polls do."""
        numbers = range(min(_HANGING, self.others))
        self.crowd.hangs.update(f"c{number}" for number in numbers)
        for number in numbers:
            self.crowd.post(self.relay, number, 1, "Hello")
        wait_until(lambda: len(self.crowd.hung) == len(numbers), "the sites to hang")


def many_clients(wordpress, rounds, clients):
    empty_site(wordpress)
    with ExitStack() as stack:
        many, one, *polling = agencies = [
            Agency(stack, wordpress, size, by_webhook=by_webhook)
            for most, by_webhook in ((clients, True), (max(1, clients // 10), False))
            for size in (most, 1)
        ]
        _starts([one, *polling[::-1], many])
        _idle(agencies)
        _looking(many, one)
        many.hang_sites()
        title = f"A healthy client's post, with {len(many.crowd.hangs)} sites hanging"
        sides = {"many clients": many.timed_post, "one client": one.timed_post}
        compare(title, "ms", "1.5 or less", rounds * _POSTS_PER_ROUND, **sides)
        for agency in agencies:
            assert "unexpected error" not in agency.process.log, agency.relay.logs(4000)


def _starts(agencies):
    print("\nFrom the command to a first public post, target under 15 s")
    for agency in agencies:
        figures = []
        for which in ("empty database", "restart"):
            agency.relay.stop()
            began = time.time()
            figures.append("{}: {:.1f} s ({:.1f} of CPU)".format(which, *agency.start()))
            agency.wait_until_all_are_polled(began)
            if agency.others:
                cpu, peak = cpu_seconds(agency.process), memory(agency.process, "VmHWM")
                figures[-1] += (
                    f", all sites polled after {time.time() - began:.0f} s"
                    f" ({cpu:.0f} of CPU, {peak:.0f} MB at the peak)"
                )
        print(f"  {agency.title:<18}" + f"\n{'':<20}".join(figures), flush=True)


def _idle(agencies):
    def counts(agency):
        crowd = agency.crowd
        return cpu_seconds(agency.process), crowd.polls.total(), crowd.requests.total()

    before = list(map(counts, agencies))
    time.sleep(_IDLE_SECONDS)
    print(f"\nIdle for {_IDLE_SECONDS} s, targets under 20% of a core and under 400 MB")
    for agency, earlier in zip(agencies, before, strict=True):
        cpu, polls, requests = (a - b for a, b in zip(counts(agency), earlier, strict=True))
        process = agency.process
        print(
            f"  {agency.title:<18}{100 * cpu / _IDLE_SECONDS:.1f}%, {memory(process):.0f} MB "
            f"({memory(process, 'VmHWM'):.0f} at the peak), {polls} polls, {requests} requests",
            flush=True,
        )


def _looking(*agencies):
    print("\nSeconds for `status`, and for /metrics")
    for agency in agencies:
        relay = agency.relay
        status = seconds(relay.status)
        began = time.perf_counter()
        relay.http.get(f"{relay.url}/metrics", auth=("admin", _PASSWORD)).raise_for_status()
        print(f"  {agency.title:<18}{status:.1f} and {time.perf_counter() - began:.2f}")

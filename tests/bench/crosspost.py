"""What a crosspost to MAX costs, in time and in memory."""

import time
from contextlib import contextmanager
from itertools import count

import httpx

from tests.bench.common import WORDS, compare, memory, spread
from tests.helpers.crosspost import crosspost
from tests.stand.max import Max
from tests.stand.relay import FAST_TIMINGS, Relay
from tests.stand.telegram import Telegram
from tests.stand.waiting import wait_until

_POSTS_PER_ROUND = 10
# MAX takes two messages a second.
_IDLE_SECONDS = 0.7
_ROUND_TRIPS_MS = (0, 50)
_VIDEO_BYTES = 200_000_000


class _DistantMax(Max):
    """Answers `round_trip` seconds late, and notes when it last answered a send."""

    round_trip = answered_at = 0

    def answer(self, request):
        reply = super().answer(request)
        time.sleep(self.round_trip)
        if (request.method, request.path) == ("POST", "/messages"):
            self.answered_at = time.perf_counter()
        return reply


@contextmanager
def _crossposting():
    """A relay with a user's default timings, and a local Bot API server."""
    with (
        Telegram(local=True) as telegram,
        _DistantMax() as max_api,
        Relay(telegram=telegram) as relay,
    ):
        channel, copy = telegram.add_chat("bench"), max_api.add_chat("bench")
        relay.configure(
            telegram=telegram.settings(),
            max=max_api.settings(),
            crosspost=[crosspost(channel, copy, interval_seconds=None)],
            worker=dict.fromkeys(FAST_TIMINGS),
        )
        relay.use_webhook()
        process = relay.start()
        process.wait_for_log("worker.ready")
        yield relay, process, channel, max_api, copy


def webhook_to_copy(_wordpress, rounds):
    numbers = count()

    def until_answered(send):
        time.sleep(_IDLE_SECONDS)
        started = time.perf_counter()
        send().raise_for_status()
        wait_until(lambda: max_api.answered_at > started, "the message to reach MAX")
        return 1000 * (max_api.answered_at - started)

    def bare():
        body = {"text": f"Post {next(numbers)}\n{WORDS}", "format": "html"}
        return until_answered(lambda: http.post("/messages", json=body))

    def ours():
        update = channel.post(f"Post {next(numbers)}\n{WORDS}", queue=False)
        return until_answered(lambda: relay.webhook(update))

    with (
        _crossposting() as (relay, _, channel, max_api, copy),
        httpx.Client(base_url=max_api.url, params={"chat_id": copy.id}, trust_env=False) as http,
    ):
        http.headers["Authorization"] = max_api.token
        for delay in _ROUND_TRIPS_MS:
            max_api.round_trip = delay / 1000
            title = f"From webhook to MAX's answer, against one bare send; round trip {delay} ms"
            compare(title, "ms", "3 or less", rounds * _POSTS_PER_ROUND, pressrelay=ours, bare=bare)


def large_video(_wordpress, rounds):
    growths = [_growth_for_a_video() for _ in range(rounds)]
    print("\nA 200 MB video from a local Bot API server to MAX: the peak above the idle relay")
    print(f"  {spread(growths)} MB, target under 50", flush=True)


def _growth_for_a_video():
    """In a new process, since the peak never falls."""
    with _crossposting() as (relay, process, channel, _, copy):
        relay.webhook(channel.post(WORDS, queue=False)).raise_for_status()
        relay.settle()
        idle = memory(process)
        relay.webhook(channel.video(file={"size": _VIDEO_BYTES}, queue=False)).raise_for_status()
        relay.settle(timeout=300)
        assert [file.size for file in copy.received[-1].attachments] == [_VIDEO_BYTES]
        return memory(process, "VmHWM") - idle

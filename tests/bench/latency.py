"""What one live post costs."""

import time
from itertools import count

from tests.bench.common import WORDS, BareClient, add_plugin, compare, empty_site, mirror, seconds
from tests.bench.costs import counting, cpu_seconds
from tests.stand.proxy import FaultProxy
from tests.stand.waiting import wait_until
from tests.stand.wordpress import WordPress

_POSTS_PER_ROUND = 10
_IDLE_SECONDS = 0.3


def webhook_to_post(wordpress, rounds, *, plugin=False):
    numbers, mapped = count(), count(1)

    def bare():
        with counting(plain, 1):
            time.sleep(_IDLE_SECONDS)
            return 1000 * seconds(lambda: client.create(next(numbers)))

    def ours():
        update = channel.post(f"Post {next(numbers)}\n{WORDS}", queue=False)
        lines = next(mapped)

        def publish():
            relay.webhook(update).raise_for_status()
            # The line is logged after the site's answer is stored, so the post was public sooner.
            wait_until(
                lambda: process.log.count("wordpress.mapped") == lines,
                pause=0.002,
                longest_pause=0.002,
            )

        with counting(wordpress, 1, lambda: cpu_seconds(process)):
            time.sleep(_IDLE_SECONDS)
            return 1000 * seconds(publish)

    # The bare create has a site of its own, where no plugin tells the relay of it.
    with WordPress() as plain, mirror(wordpress) as (relay, channel):
        empty_site(wordpress)
        empty_site(plain)
        client = BareClient(plain)
        relay.use_webhook()
        if plugin:
            add_plugin(wordpress, relay)
        process = relay.start()
        process.wait_for_log("worker.ready")
        title = "An idle relay, from webhook to public post, against one bare create"
        title, target = (f"{title}, with the plugin", 1.5) if plugin else (title, 2.4)
        compare(
            title, "ms", f"{target} or less", rounds * _POSTS_PER_ROUND, pressrelay=ours, bare=bare
        )


def requests_per_post(wordpress, _rounds):
    empty_site(wordpress)
    with FaultProxy(wordpress.url) as proxy, mirror(wordpress) as (relay, channel):
        relay.configure(sites={"blog": {"url": proxy.url}})
        relay.configure_mirror(sync_tags_from_hashtags=True)
        relay.start()
        for title in ("The tags are new", "The tags are known"):
            proxy.clear_log()
            channel.post(f"{title}\n{WORDS}\n#sea #ferry")
            relay.settle()
        print(f"\nRequests for a live text post, tags known\n  {len(proxy.log)}, target 2 or less")

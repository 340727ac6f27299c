"""Crossposts a channel while replies are lost, messengers go away and processes die."""

import math
import random
import time
from contextlib import ExitStack

from tests.chaos.crosspost_judge import count_damage
from tests.chaos.crosspost_script import ROUTE, write_posts
from tests.chaos.mirror import Saboteur
from tests.chaos.outgoing import PATIENCE_SECONDS, TIMINGS, Storm
from tests.helpers.crosspost import crosspost
from tests.stand.max import Max
from tests.stand.proxy import FaultProxy
from tests.stand.relay import Relay
from tests.stand.servers import Postgres, Redis
from tests.stand.telegram import Telegram
from tests.stand.waiting import wait_until

_MAX_CHANNELS, _TELEGRAM_CHANNELS = 3, 3
# About the channels' pace among these faults, so that many edits find their post sent.
_SECONDS_BETWEEN_BURSTS = 2


def run(seed, count=300):
    with ExitStack() as stack:
        telegram, max_api = map(stack.enter_context, (Telegram(), Max()))
        proxies = [stack.enter_context(FaultProxy(p.url)) for p in (telegram, max_api)]
        source = telegram.add_chat("source")
        chats = [telegram.add_chat() for _ in range(_TELEGRAM_CHANNELS)]
        chats += [max_api.add_chat() for _ in range(_MAX_CHANNELS)]
        route = ROUTE | {"interval_seconds": None}
        relay = stack.enter_context(Relay(telegram=telegram))
        relay.configure(
            telegram=telegram.settings(url=proxies[0].url),
            max=max_api.settings(url=proxies[1].url),
            crosspost=[crosspost(source, chat, **route) for chat in chats],
            worker=TIMINGS | {"media_group_wait_seconds": 1},
        )
        saboteur = Saboteur(relay, random.Random(seed))
        saboteur.start_cluster(stack.enter_context(Redis()), stack.enter_context(Postgres()))
        wait_until(lambda: telegram.updates.webhook, "the webhook to be set", timeout=300)
        bursts, posts = write_posts(source, random.Random(seed), math.ceil(count / len(chats)))

        storm = Storm(seed, saboteur, chats, proxies)
        with storm.raging():
            for burst in bursts:
                for update in burst:
                    telegram.push(update)
                time.sleep(_SECONDS_BETWEEN_BURSTS)
            storm.wait_for_messages(count * 0.8)
        wait_until(lambda: not telegram.updates.pending, "the updates", timeout=PATIENCE_SECONDS)
        relay.settle(PATIENCE_SECONDS)
        return count_damage(chats, posts, relay.list()) | storm.figures(relay)

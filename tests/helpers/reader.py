"""What the tests of the reader share."""

from contextlib import closing, contextmanager

from shared.settings.load import load_settings
from shared.store.schema import migrate
from tests.helpers.crosspost import crosspost
from tests.stand.telegram_updates import message_of
from worker.engine.relay import Relay

CHECKS = 4
"""Seconds in which several checks for deletions run."""


@contextmanager
def reader_of(relay):
    """The product's reader, as one more process on that relay's settings has it."""
    product = Relay(load_settings(relay.config_path))
    migrate(product.database)
    with closing(product.database), closing(product.reader) as reader:
        yield reader


def id_of(update):
    return message_of(update)["message_id"]


def follow_deletions(relay, channel, copy):
    """On the site, and in a crosspost route's channel."""
    relay.configure(
        worker={"deletion_check_seconds": 0.5},
        crosspost=[crosspost(channel, copy, follow_deletions=True, retract=False)],
    )
    relay.configure_mirror(follow_deletions=True)
    return relay


def published(relay, channel, count):
    updates = [channel.post(f"Post {number}") for number in range(count)]
    relay.start()
    relay.settle()
    return updates


def public(wordpress):
    return sorted(post.title for post in wordpress.posts("publish"))

"""The product's reader in the test's own process."""

from contextlib import closing, contextmanager

from shared.settings.load import load_settings
from shared.store.schema import migrate
from tests.stand.telegram_updates import message_of
from worker.engine.relay import Relay


@contextmanager
def reader_of(relay):
    """As one more process on that relay's settings has it."""
    product = Relay(load_settings(relay.config_path))
    migrate(product.database)
    with closing(product.database), closing(product.reader) as reader:
        yield reader


def id_of(update):
    return message_of(update)["message_id"]

from contextlib import closing

import pytest

from shared.settings.loading import load_settings
from shared.store.database import Database
from shared.store.schema import migrate
from tests.recovery.scenes import QUICK


@pytest.fixture
def relay(relay):
    """Migrated, with a short lease and a recheck that comes soon."""
    relay.configure(worker=QUICK)
    with closing(Database(load_settings(relay.config_path))) as database:
        migrate(database)
    return relay

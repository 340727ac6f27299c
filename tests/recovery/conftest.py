import pytest

from shared.store.schema import migrate
from tests.recovery.scenes import QUICK, database_of


@pytest.fixture
def relay(relay):
    """Migrated, with a short lease and a recheck that comes soon."""
    relay.configure(worker=QUICK)
    with database_of(relay) as database:
        migrate(database)
    return relay

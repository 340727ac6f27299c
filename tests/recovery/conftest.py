import pytest

from shared.store.schema import migrate
from tests.helpers.database import database_of
from tests.helpers.recovery import QUICK


@pytest.fixture
def relay(relay):
    """Migrated, with a short lease and a recheck that comes soon."""
    relay.configure(worker=QUICK)
    with database_of(relay) as database:
        migrate(database)
    return relay

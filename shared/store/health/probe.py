"""Whether the database takes writes. A full disk still answers every read."""

from shared.core.errors import DatabaseUnavailableError
from shared.settings.sections import WorkerSettings
from shared.store.database import Database, clock, locked_row
from shared.store.tables import KeyValue

_PROBE = "database.probe"
_DAMAGE = "database.damage"
_LEASES_OF_DOUBT = 2


def check_health(database: Database, settings: WorkerSettings) -> None:
    """Raises unless a write succeeds, and no process has lately met with damage.

    A small write can succeed where a post's cannot, so it is also how processes tell each other.
    """
    damage = database.damage
    with database.transaction() as session:
        probe = locked_row(session, KeyValue, name=_PROBE)
        probe.set_at = now = clock(session)
        last = locked_row(session, KeyValue, name=_DAMAGE)
        if damage:
            last.value, last.set_at = str(damage), now
    if database.damage is damage:
        database.damage = None
    if now - last.set_at < _LEASES_OF_DOUBT * settings.publication_lease_seconds:
        raise DatabaseUnavailableError(last.value)

"""How `pressrelay reload` reaches every process, on any host, and hears what each has done."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from sqlalchemy import delete, select

from shared.settings.root import Settings
from shared.store.database import Database, clock, locked_row
from shared.store.key_values import set_value
from shared.store.tables import KeyValue

_REQUEST = "reload.request"
REPORT = "reload.report:"
_LATE_SECONDS = 10


@dataclass(frozen=True)
class ProcessReport:
    """A process renews it three times in a lease's length."""

    name: str
    answers: int = 0
    """The last request that it has dealt with."""
    refusal: str | None = None
    """Why it kept its settings when it last read them."""
    needs_restart: list[str] = field(default_factory=list)
    """The changed settings that it cannot take while it runs."""


def fresh_seconds(settings: Settings) -> float:
    """For how long a process that was killed still counts as running."""
    return settings.worker.publication_lease_seconds / 3 + _LATE_SECONDS


def request_reload(database: Database) -> int:
    """Returns the request's number. An answer to a later one answers it too."""
    with database.transaction() as session:
        row = locked_row(session, KeyValue, name=_REQUEST)
        now = clock(session)
        # From the clock, so that a restored database does not give a number twice.
        number: int = max((row.value or 0) + 1, round(now))
        row.value, row.set_at = number, now
        return number


def last_request(database: Database) -> tuple[int, float]:
    """Its number, and its age in seconds."""
    with database.reading() as session:
        row = session.get(KeyValue, _REQUEST)
        return (row.value, clock(session) - row.set_at) if row else (0, 0)


def save_report(database: Database, report: ProcessReport) -> None:
    set_value(database, REPORT + report.name, asdict(report))


def drop_reports(database: Database, name: str, *, older_than: float) -> None:
    """That of this process, and those that killed ones have left."""
    with database.transaction() as session:
        is_left = KeyValue.name.startswith(REPORT) & (KeyValue.set_at < clock(session) - older_than)
        session.execute(delete(KeyValue).where(is_left | (KeyValue.name == REPORT + name)))


def read_reports(database: Database, settings: Settings) -> list[ProcessReport]:
    with database.reading() as session:
        rows = session.scalars(select(KeyValue).where(KeyValue.name.startswith(REPORT))).all()
        return reports_among(rows, settings, clock(session))


def reports_among(rows: Iterable[KeyValue], settings: Settings, now: float) -> list[ProcessReport]:
    """Those of the running processes."""
    since = now - fresh_seconds(settings)
    fresh = (row for row in rows if row.name.startswith(REPORT) and row.set_at > since)
    return [ProcessReport(**row.value) for row in sorted(fresh, key=lambda row: row.name)]

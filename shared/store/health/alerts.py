"""What the operator has been told."""

from collections.abc import Mapping

from sqlalchemy import delete, select, update

from shared.store.database import Database, clock
from shared.store.health.tables import Alert


def track_causes(database: Database, all_clears: Mapping[str, str]) -> list[Alert]:
    """Bring the alerts in line with the present causes, and return them, oldest first."""
    with database.transaction() as session:
        now = clock(session)
        alerts = {alert.cause: alert for alert in session.scalars(select(Alert))}
        for cause, all_clear in all_clears.items():
            if cause not in alerts:
                alerts[cause] = Alert(cause=cause, since=now, all_clear=all_clear)
                session.add(alerts[cause])
            alerts[cause].gone_at = None
        for cause in alerts.keys() - all_clears.keys():
            if alerts[cause].is_logged:
                alerts[cause].gone_at = alerts[cause].gone_at or now
            else:
                session.delete(alerts.pop(cause))
        session.flush()
    return sorted(alerts.values(), key=lambda alert: alert.since)


def note_told(database: Database, cause: str, *, is_sent: bool) -> None:
    with database.transaction() as session:
        told = update(Alert).filter_by(cause=cause)
        session.execute(told.values(is_logged=True, is_sent=is_sent))


def forget_alert(database: Database, cause: str) -> None:
    with database.transaction() as session:
        session.execute(delete(Alert).filter_by(cause=cause))

"""Tells a relay that cron runs from a dead one, by the rhythm of its earlier runs."""

from shared.core.language import _
from shared.store.database import Database, clock, locked_row
from shared.store.health.snapshot import HealthSnapshot
from shared.store.key_values import presence_key
from shared.store.tables import KeyValue

CRON_ADVICE = _("Check the cron job that starts `pressrelay run --once`, and its log.")

_LAST_RUN = presence_key("cron")
"""Its value is the seconds between the latest runs."""
_GAPS_KEPT = 5
_UNKNOWN_GAP = 3600
_LONGEST_GAP = 12 * 3600
_SLACK_SECONDS = 300


def note_run(database: Database) -> None:
    with database.transaction() as session:
        mark, now = locked_row(session, KeyValue, name=_LAST_RUN), clock(session)
        gaps = [*(mark.value or ()), round(now - mark.set_at)] if mark.set_at else []
        mark.value, mark.set_at = gaps[-_GAPS_KEPT:], now


def last_run_age(snapshot: HealthSnapshot) -> float | None:
    """In seconds. None unless cron runs the relay, and no worker has run it since."""
    age, worker_age = snapshot.age(_LAST_RUN), snapshot.age(presence_key("worker"))
    return age if age is not None and (worker_age is None or age < worker_age) else None


def is_on_schedule(snapshot: HealthSnapshot) -> bool:
    """One run may be missed."""
    gaps = snapshot.value(_LAST_RUN) or ()
    gap = max(gaps) if len(gaps) >= _GAPS_KEPT else max([*gaps, _UNKNOWN_GAP])
    age = last_run_age(snapshot)
    return age is not None and age < 2 * min(gap, _LONGEST_GAP) + _SLACK_SECONDS

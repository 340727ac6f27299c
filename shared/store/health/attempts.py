"""Reads, adds up and prunes the record of attempts."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, case, delete, func, select, union_all

from shared.store.database import Database, Session, clock, lock_name, locked_row
from shared.store.health.tables import AttemptTotal
from shared.store.tables import AttemptRecord

DURATION_BOUNDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
"""Stored totals name their bucket by its place here, so a change needs a migration."""

_MOST_PRUNED_AT_ONCE = 5000


class Total(NamedTuple):
    kind: str
    outcome: str
    bucket: int
    attempts: int
    seconds: float


def attempts_at(session: Session, kind: str, item_id: int, most: int) -> list[AttemptRecord]:
    """Newest first."""
    query = select(AttemptRecord).filter_by(kind=kind, item_id=item_id)
    return list(session.scalars(query.order_by(AttemptRecord.id.desc()).limit(most)))


def totals_by_period(session: Session, start: float, ends: Sequence[float]) -> list[Total]:
    """A bucket for each period, which lasts until its end."""
    query = _totals(
        _bucket(AttemptRecord.ended_at.expression, ends), AttemptRecord.ended_at > start
    )
    return [Total(*row) for row in session.execute(query)]


def totals_by_duration(session: Session) -> list[Total]:
    """Of all attempts ever. A bucket may come twice: once for those that are pruned."""
    pruned = select(*(getattr(AttemptTotal, name) for name in Total._fields))
    # One statement, or attempts that are being pruned could count twice or not at all.
    both = union_all(_totals(_duration()), pruned).subquery()
    return [Total(*row) for row in session.execute(select(both))]


def prune_attempts(database: Database, older_than: float) -> None:
    """Move a bounded batch of old attempts into the totals."""
    with database.transaction() as session:
        lock_name(session, "prune")
        old = select(AttemptRecord.id).where(AttemptRecord.ended_at < clock(session) - older_than)
        ids = session.scalars(old.limit(_MOST_PRUNED_AT_ONCE)).all()
        if not ids:
            return
        batch = AttemptRecord.id.in_(ids)
        for kind, outcome, bucket, attempts, seconds in session.execute(
            _totals(_duration(), batch)
        ).all():
            total = locked_row(session, AttemptTotal, kind=kind, outcome=outcome, bucket=bucket)
            total.attempts += attempts
            total.seconds += seconds
        session.execute(delete(AttemptRecord).where(batch))


def _duration() -> ColumnElement[int]:
    return _bucket(AttemptRecord.seconds.expression, DURATION_BOUNDS)


def _bucket(value: ColumnElement[float], bounds: Sequence[float]) -> ColumnElement[int]:
    return case(*((value <= bound, place) for place, bound in enumerate(bounds)), else_=len(bounds))


def _totals(
    bucket: ColumnElement[int], *conditions: ColumnElement[bool]
) -> Select[str, str, int, int, float]:
    columns = AttemptRecord.kind, AttemptRecord.outcome, AttemptRecord.seconds
    rows = select(*columns, bucket.label("bucket")).where(*conditions).subquery().c
    keys = rows.kind, rows.outcome, rows.bucket
    return select(*keys, func.count(), func.sum(rows.seconds)).group_by(*keys)

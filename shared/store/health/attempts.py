"""Reads, adds up and prunes the record of attempts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, delete, func, select, union_all

from shared.store.database import Database, Session, clock, lock_name, locked_row
from shared.store.health.tables import AttemptTotal
from shared.store.mirror.tables import Publication
from shared.store.outbox.pieces import Piece, PieceState
from shared.store.outbox.tables import Delivery
from shared.store.tables import AttemptRecord

DURATION_BOUNDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
"""Stored totals name their bucket by its place here, so a change needs a migration."""

_MOST_PRUNED_AT_ONCE = 5000
_TROUBLES = ("error", "failed", "uncertain")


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


def items_by_period(
    session: Session, start: float, ends: Sequence[float]
) -> dict[str, dict[int, int]]:
    """How many items were mirrored, announced or in trouble in each period, until its end.

    An item counts once in a series, however many attempts it had.
    """
    has_message = select(Piece.id).where(
        Piece.delivery_id == Delivery.id, Piece.state != PieceState.UNANSWERED
    )
    troubles = select(func.min(AttemptRecord.ended_at).label("at")).where(
        AttemptRecord.ended_at > start, AttemptRecord.outcome.in_(_TROUBLES)
    )
    series: dict[str, Select[Any]] = {
        "mirrored": select(Publication.mapped_at.label("at")).where(
            Publication.mapped_at > start, Publication.adopted_parts.is_(None)
        ),
        "announced": select(Delivery.sent_at.label("at")).where(
            Delivery.sent_at > start, has_message.exists()
        ),
        "errors": troubles.group_by(AttemptRecord.kind, AttemptRecord.item_id),
    }

    def count(times: Select[Any]) -> dict[int, int]:
        period = _bucket(times.selected_columns.at, ends).label("period")
        rows = times.with_only_columns(period).subquery().c
        return dict(session.execute(select(rows.period, func.count()).group_by(rows.period)).all())

    return {name: count(times) for name, times in series.items()}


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

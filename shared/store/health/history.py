"""The record of attempts, and of each route's last success."""

from collections.abc import Sequence

from sqlalchemy import insert

from shared.core.redaction import redact
from shared.store.database import Session, locked_row
from shared.store.tables import AttemptRecord, RouteState

_LONGEST_REPLY = 1000


def record_attempts(session: Session, attempts: Sequence[AttemptRecord]) -> None:
    rows = [
        {
            "kind": attempt.kind,
            "item_id": attempt.item_id,
            "route": attempt.route,
            "ended_at": attempt.ended_at,
            "seconds": attempt.seconds,
            "outcome": attempt.outcome,
            # Before the cut, which could leave half of a secret.
            "reply": redact(attempt.reply)[:_LONGEST_REPLY],
        }
        for attempt in attempts
    ]
    if rows:
        session.execute(insert(AttemptRecord), rows)


def record_success(session: Session, route: str, now: float) -> None:
    locked_row(session, RouteState, key=route).last_success_at = now

"""The record of what people did, and who."""

from collections.abc import Iterable, Sequence

from sqlalchemy import func, insert, select

from shared.store.database import Session, clock
from shared.store.health.tables import ActionRecord
from shared.store.mirror.tables import Publication
from shared.store.outbox.tables import Delivery


def record_action(
    session: Session,
    action: str,
    user: str | None,
    subjects: Iterable[Publication | Delivery | str],
) -> None:
    """In the transaction of the change itself. A subject is an item, or a route's key."""
    common = {"action": action, "user_name": user, "done_at": clock(session)}
    rows = [
        common
        | {
            "route": subject if isinstance(subject, str) else subject.route,
            "publication_id": subject.id if isinstance(subject, Publication) else None,
            "delivery_id": subject.id if isinstance(subject, Delivery) else None,
        }
        for subject in subjects
    ]
    if rows:
        session.execute(insert(ActionRecord), rows)


def actions_on(session: Session, item: Publication | Delivery, most: int) -> Sequence[ActionRecord]:
    """Newest first."""
    is_post = isinstance(item, Publication)
    column = ActionRecord.publication_id if is_post else ActionRecord.delivery_id
    query = select(ActionRecord).where(column == item.id)
    return session.scalars(query.order_by(ActionRecord.id.desc()).limit(most)).all()


def last_pauses(session: Session) -> dict[str, ActionRecord]:
    """By route."""
    last = (
        select(func.max(ActionRecord.id))
        .where(ActionRecord.action == "pause")
        .group_by(ActionRecord.route)
    )
    rows = session.scalars(select(ActionRecord).where(ActionRecord.id.in_(last)))
    return {row.route: row for row in rows}

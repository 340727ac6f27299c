"""The publications of one message under several names of one site."""

from collections.abc import Collection

from sqlalchemy import select

from shared.store.database import Session, lock_name
from shared.store.mirror.tables import PartUse, Publication, RequestedAction


def twin_with_post(
    session: Session, row: Publication, sites: Collection[str]
) -> Publication | None:
    """One that has a post, is about to, or was retired. Twins take turns until the commit."""
    lock_name(session, f"twins:{row.chat_id}")
    messages = select(PartUse.message_id).filter_by(publication_id=row.id).correlate(None)
    twins = select(Publication).join(PartUse)
    twins = twins.where(
        PartUse.site.in_([site for site in sites if site != row.site]),
        PartUse.chat_id == row.chat_id,
        PartUse.message_id.in_(messages),
        Publication.slug.is_not(None) | (Publication.requested == RequestedAction.RETIRE),
    )
    return session.scalar(twins.order_by(Publication.id).limit(1))

"""The announcements of mirrored posts that an operator moves to the trash."""

from collections.abc import Collection

from sqlalchemy import select

from shared.core.language import _
from shared.settings.root import Settings
from shared.store.database import Database, Session, clock
from shared.store.mirror.tables import PartUse, Publication
from shared.store.outbox.crossposts import DeliveryPart
from shared.store.outbox.deliveries import id_pages, locked_deliveries
from shared.store.outbox.tables import Delivery, DeliveryState
from shared.store.site_records import names_of_site

_MAY_STAND = (DeliveryState.SENT, DeliveryState.SENDING, DeliveryState.UNCERTAIN)


def announcements_of(
    session: Session, settings: Settings, posts: Collection[Publication]
) -> list[Delivery]:
    """Those that may be in their channels."""
    found: list[Delivery] = []
    for site in sorted({post.site for post in posts}):
        own = {(post.post_id, post.key) for post in posts if post.site == site}
        query = select(Delivery).where(Delivery.site.in_(names_of_site(session, settings, site)))
        for page in id_pages([post_id for post_id, _rest in own if post_id]):
            rows = session.scalars(query.where(Delivery.post_id.in_(page)).order_by(Delivery.id))
            # After a restore the id may be a stranger's. Only what we sent has an origin.
            found += [
                row
                for row in rows
                if (row.post_id, row.origin) in own and (row.state in _MAY_STAND or row.standing)
            ]
    return found


def crossposts_of(session: Session, posts: Collection[Publication]) -> list[Delivery]:
    """Those of the same messages that may be in their channels."""
    is_same = (PartUse.chat_id == DeliveryPart.chat_id) & (
        PartUse.message_id == DeliveryPart.message_id
    )
    query = select(Delivery).join(DeliveryPart).join(PartUse, is_same).order_by(Delivery.id)
    found = {
        row.id: row
        for page in id_pages([post.id for post in posts])
        for row in session.scalars(query.where(PartUse.publication_id.in_(page)))
    }
    return [row for row in found.values() if row.state in _MAY_STAND or row.standing]


def flag_announcements(
    database: Database, settings: Settings, posts: Collection[Publication], *, retract: bool
) -> None:
    """Their posts are in the trash, so their links lead nowhere. It can be repeated."""
    if not posts:
        return
    with database.reading() as session:
        ids = [row.id for row in announcements_of(session, settings, posts)]
    for page in id_pages(ids):
        with database.transaction() as session:
            for row in locked_deliveries(session, page)[0]:
                if row.is_outdated and row.is_stranded:
                    continue
                # If the post comes back, it is compared with its messages again.
                row.is_outdated, row.modified_at = True, None
                if retract:
                    _retract(row, clock(session))
                elif row.state == DeliveryState.SENT:
                    row.reason, row.reason_code = (
                        _("outdated: an operator moved its post to the trash"),
                        None,
                    )
                    row.updated_at = clock(session)


def _retract(row: Delivery, now: float) -> None:
    """Whatever its route says. One that is not yet known to be sent is retracted when it is."""
    row.is_cleared_to_retract, row.revision = True, row.revision + 1
    if row.state == DeliveryState.SENT or row.is_retraction_held:
        row.become(DeliveryState.SENT, now, due_at=now)

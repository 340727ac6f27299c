"""Queries on the media ledger."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlalchemy import func, select

from shared.settings.root import Settings
from shared.store.database import Database, Session, clock, locked_row
from shared.store.leases import Lease
from shared.store.mirror.claims import PublicationBatch, claims_on, snapshots, take
from shared.store.mirror.ledger_tables import Upload, UploadState
from shared.store.mirror.tables import Publication, PublicationState, SiteState

UNSETTLED = (UploadState.SENDING, UploadState.UPLOADED, UploadState.LOST, UploadState.DOOMED)


@dataclass
class CleanupSteps:
    """What cleanup has to do for one publication. Uploads are named by their slugs."""

    unsettled: set[str] = field(default_factory=set)
    without_parent: set[str] = field(default_factory=set)
    is_abandoned: bool = False


def save_upload(session: Session, upload: Upload) -> None:
    """Only the holder of its publication's lease changes a ledger row."""
    session.add(upload)


def uploads_of(session: Session, publication_id: int) -> Sequence[Upload]:
    return session.scalars(select(Upload).filter_by(publication_id=publication_id)).all()


def drop_upload(session: Session, upload: Upload) -> None:
    session.delete(upload)


def find_cleanup(
    database: Database, sites: Sequence[str], *, older_than: float, limit: int
) -> dict[tuple[str, int], CleanupSteps]:
    """At most `limit` of each kind, by site and publication, except those under a lease."""
    found: dict[tuple[str, int], CleanupSteps] = defaultdict(CleanupSteps)
    with database.reading() as session:
        now = clock(session)
        free = (
            select(Publication.site, Publication.id)
            .outerjoin(SiteState, SiteState.name == Publication.site)
            .where(
                Publication.site.in_(sites),
                Publication.lease_until <= now,
                func.coalesce(SiteState.not_before, 0) <= now,
            )
            # A dead site's rows must not fill every batch.
            .order_by(func.coalesce(SiteState.failures, 0))
            .limit(limit)
        )
        uploads = free.add_columns(Upload.slug).join_from(Publication, Upload)
        unsettled = uploads.where(
            Upload.state.in_(UNSETTLED), Upload.created_at <= now - older_than
        )
        for site, publication_id, slug in session.execute(unsettled.order_by(Upload.created_at)):
            found[site, publication_id].unsettled.add(slug)

        without_parent = uploads.where(
            Upload.parent_id.is_(None),
            Upload.attachment_id.is_not(None),
            Publication.post_id.is_not(None),
        ).order_by(func.coalesce(Publication.post_status, "") == "publish", Upload.id.desc())
        for site, publication_id, slug in session.execute(without_parent):
            found[site, publication_id].without_parent.add(slug)

        abandoned = free.where(
            Publication.state.in_([PublicationState.FAILED, PublicationState.RETRACTED]),
            Publication.post_id.is_not(None),
            Publication.mapped_at.is_(None),
            Publication.updated_at <= now - older_than,
        )
        for site, publication_id in session.execute(abandoned.order_by(Publication.updated_at)):
            found[site, publication_id].is_abandoned = True
    return found


def claim_for_cleanup(
    database: Database, settings: Settings, site: str, publication_id: int, seconds: float | None
) -> PublicationBatch | None:
    lease = Lease(database, Publication, settings.worker, seconds)
    with database.transaction() as session:
        locked_row(session, SiteState, name=site)
        # Whoever has the row may be waiting for the site's.
        row = session.get(Publication, publication_id, with_for_update={"skip_locked": True})
        now = clock(session)
        is_full = claims_on(session, site, now) >= settings.sites[site].max_requests
        if row is None or row.lease_until > now or is_full:
            return None
        take(lease, [row], now, settings)
        return PublicationBatch(row.site, lease, snapshots(session, [row]), now)


def others_wait_with(database: Database, site: str, code: str, ids: Collection[int]) -> bool:
    """Whether a publication other than these waits for a reason with this code."""
    waiting = select(Publication.id).where(
        Publication.site == site,
        Publication.due_at.is_not(None),
        Publication.reason_code == code,
        Publication.id.not_in(ids),
    )
    with database.reading() as session:
        return session.scalar(waiting.limit(1)) is not None


def uploads_for_review(database: Database) -> list[tuple[Upload, Publication]]:
    with database.reading() as session:
        query = select(Upload, Publication).join(Publication).order_by(Upload.id)
        found = session.execute(query.where(Upload.state == UploadState.REVIEW))
        return [(upload, publication) for upload, publication in found]

"""Queries on the media ledger."""

from collections.abc import Sequence

from sqlalchemy import func, select

from shared.settings.root import Settings
from shared.store.claims import Claim, snapshots, take
from shared.store.database import Database, Session, clock
from shared.store.leases import Lease
from shared.store.ledger_tables import Upload, UploadState
from shared.store.mirror_tables import Publication, SiteState

UNSETTLED = (UploadState.SENDING, UploadState.UPLOADED, UploadState.LOST, UploadState.DOOMED)


def save_upload(session: Session, upload: Upload) -> None:
    """Only the holder of its publication's lease changes a ledger row."""
    session.add(upload)


def drop_upload(session: Session, upload: Upload) -> None:
    session.delete(upload)


def orphan_candidates(
    database: Database, sites: Sequence[str], *, older_than: float, limit: int
) -> dict[tuple[str, int], set[str]]:
    """The slugs of old unsettled uploads, by site and publication, except those under a lease."""
    with database.reading() as session:
        now = clock(session)
        uploads = (
            select(Publication.site, Publication.id, Upload.slug)
            .join(Upload)
            .outerjoin(SiteState, SiteState.name == Publication.site)
            .where(
                Upload.state.in_(UNSETTLED),
                Upload.created_at <= now - older_than,
                Publication.site.in_(sites),
                Publication.lease_until <= now,
                func.coalesce(SiteState.not_before, 0) <= now,
            )
            # A dead site's rows must not fill every batch.
            .order_by(func.coalesce(SiteState.failures, 0), Upload.created_at)
            .limit(limit)
        )
        found: dict[tuple[str, int], set[str]] = {}
        for site, publication_id, slug in session.execute(uploads):
            found.setdefault((site, publication_id), set()).add(slug)
        return found


def claim_for_cleanup(
    database: Database, settings: Settings, publication_id: int, seconds: float | None
) -> Claim | None:
    lease = Lease(database, Publication, settings.worker, seconds)
    with database.transaction() as session:
        row = session.get_one(Publication, publication_id, with_for_update=True)
        now = clock(session)
        if row.lease_until > now:
            return None
        take(lease, [row], now, settings)
        return Claim(row.site, lease, snapshots(session, [row]), now)


def uploads_for_review(database: Database) -> list[tuple[Upload, Publication]]:
    with database.reading() as session:
        query = select(Upload, Publication).join(Publication).order_by(Upload.id)
        found = session.execute(query.where(Upload.state == UploadState.REVIEW))
        return [(upload, publication) for upload, publication in found]

"""Signs that the database and a site disagree, and the work that each of them stops."""

from collections.abc import Collection

import structlog
from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Mapped, mapped_column

from shared.core.errors import PressrelayError
from shared.core.reasons import ReasonCode, explain
from shared.store.database import Database, Session, clock, locked_row
from shared.store.sites import site_column
from shared.store.tables import Table, Words

log = structlog.get_logger()

STOPS_MIRROR = (ReasonCode.OTHER_SITE, ReasonCode.RIVAL)
STOPS_SENDS = (*STOPS_MIRROR, ReasonCode.UNKNOWN_WORK)


class Alarm(Table):
    __tablename__ = "alarms"

    site: Mapped[str] = site_column(primary_key=True)
    reason_code: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str] = mapped_column(Words, default="")
    raised_at: Mapped[float] = mapped_column(default=0)
    ends_at: Mapped[float | None]
    """None if only `recover` ends it."""

    @property
    def explanation(self) -> str:
        return explain(self.reason_code, self.reason)


def raise_alarm(
    database: Database, site: str, error: PressrelayError, *, seconds: float | None = None
) -> None:
    with database.transaction() as session:
        alarm = locked_row(session, Alarm, site=site, reason_code=error.code)
        now = clock(session)
        if not alarm.raised_at:
            alarm.reason, alarm.raised_at = error.detail, now
            log.warning("site.alarm", site=site, reason=str(error))
        alarm.ends_at = None if seconds is None else max(now + seconds, alarm.ends_at or 0)


def clear_alarms(database: Database, site: str, codes: Collection[ReasonCode]) -> None:
    with database.transaction() as session:
        session.execute(delete(Alarm).where(Alarm.site == site, Alarm.reason_code.in_(codes)))


def end_alarms(database: Database) -> None:
    """Those whose time is up."""
    with database.reading() as session:
        is_over = Alarm.ends_at <= clock(session)
        if session.scalar(select(Alarm.site).where(is_over).limit(1)) is None:
            return
    with database.transaction() as session:
        session.execute(delete(Alarm).where(is_over))


def alarms_in(session: Session) -> list[Alarm]:
    return list(session.scalars(select(Alarm).order_by(Alarm.raised_at)))


def restored_at(session: Session, site: str) -> float | None:
    """When a restore was noticed, unless `recover` has been run since."""
    alarm = select(Alarm.raised_at).filter_by(site=site, reason_code=ReasonCode.SITE_RESTORED)
    return session.scalar(alarm)


def stopped_sites(codes: Collection[ReasonCode]) -> Select[str]:
    return select(Alarm.site).where(Alarm.reason_code.in_(codes))


def why_stopped(session: Session, site: str, codes: Collection[ReasonCode]) -> str | None:
    alarm = session.scalar(select(Alarm).where(Alarm.site == site, Alarm.reason_code.in_(codes)))
    return alarm.explanation if alarm else None

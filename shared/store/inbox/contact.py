"""Contact with Telegram, which keeps an update for a day and no longer."""

from typing import NamedTuple

from sqlalchemy import func, select

from shared.store.database import Database, Session, clock, locked_row
from shared.store.key_values import TELEGRAM_CONTACT, account_key
from shared.store.mirror.import_tables import Import
from shared.store.tables import KeyValue

KEPT_SECONDS = 24 * 3600
TELEGRAM_GAP = "telegram.gap"
_NOTICE_SECONDS = 7 * 24 * 3600


class Gap(NamedTuple):
    since: float
    until: float | None
    """None while it lasts."""


def note_contact(database: Database, account: str | None) -> None:
    """A gap that this contact ends is remembered."""
    gap_key = account_key(TELEGRAM_GAP, account)
    with database.transaction() as session:
        contact = locked_row(session, KeyValue, name=account_key(TELEGRAM_CONTACT, account))
        now = clock(session)
        if contact.set_at and (gap := open_gap(session, account, now)) and gap.until is None:
            mark = locked_row(session, KeyValue, name=gap_key)
            mark.value, mark.set_at = gap.since, now
        elif (ended := session.get(KeyValue, gap_key)) and now - ended.value < KEPT_SECONDS:
            # It was none: the clock ran ahead, and has been put right.
            session.delete(ended)
        contact.set_at = now


def open_gap(session: Session, account: str | None, now: float) -> Gap | None:
    """The time in which posts may have been missed, until an import follows it or a week passes."""
    gap = None
    ended = session.get(KeyValue, account_key(TELEGRAM_GAP, account))
    contact = session.get(KeyValue, account_key(TELEGRAM_CONTACT, account))
    if ended and now - ended.set_at < _NOTICE_SECONDS:
        imported_at = session.scalar(select(func.max(Import.started_at))) or 0
        gap = Gap(ended.value, ended.set_at) if imported_at < ended.set_at else None
    if contact and now - contact.set_at > KEPT_SECONDS:
        return Gap(gap.since if gap else contact.set_at, None)
    return gap


def open_gaps(session: Session, now: float) -> dict[str | None, Gap]:
    """By account."""
    keys = select(KeyValue.name).where(KeyValue.name.startswith(f"{TELEGRAM_CONTACT}:"))
    accounts = [None, *(key.partition(":")[2] for key in session.scalars(keys))]
    return {name: gap for name in accounts if (gap := open_gap(session, name, now))}

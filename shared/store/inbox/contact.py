"""Contact with Telegram, which keeps an update for a day and no longer."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import delete, select

from shared.store.database import Database, Session, clock, locked_row
from shared.store.key_values import TELEGRAM_CONTACT, account_key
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
        gap = Gap(ended.value, ended.set_at)
    if contact and now - contact.set_at > KEPT_SECONDS:
        return Gap(gap.since if gap else contact.set_at, None)
    return gap


def close_gaps(session: Session, accounts: Iterable[str | None]) -> None:
    keys = {account_key(TELEGRAM_GAP, account) for account in accounts}
    session.execute(delete(KeyValue).where(KeyValue.name.in_(keys)))


def open_gaps(session: Session, now: float) -> dict[str | None, Gap]:
    """By account."""
    has_ended = KeyValue.name.startswith(f"{TELEGRAM_GAP}:")
    lasts = KeyValue.name.startswith(f"{TELEGRAM_CONTACT}:") & (
        KeyValue.set_at < now - KEPT_SECONDS
    )
    keys = session.scalars(select(KeyValue.name).where(has_ended | lasts))
    accounts = [None, *(key.partition(":")[2] for key in keys)]
    return {name: gap for name in accounts if (gap := open_gap(session, name, now))}


def ended_gaps(database: Database) -> dict[str | None, Gap]:
    with database.reading() as session:
        return {name: gap for name, gap in open_gaps(session, clock(session)).items() if gap.until}


def close_gap(database: Database, account: str | None, gap: Gap) -> None:
    """Unless it has grown meanwhile."""
    with database.transaction() as session:
        if open_gap(session, account, clock(session)) == gap:
            close_gaps(session, [account])

"""Queries for the commands that work through many publications at once."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select

from shared.store.database import Database, clock
from shared.store.mirror.claims import Selection, is_unpaused
from shared.store.mirror.tables import Publication, PublicationState


@dataclass(frozen=True)
class Backlog(Selection):
    """Some chats' work on some sites, and all live work there, which must not wait behind it."""

    sites: Collection[str] = ()
    chat_ids: Collection[int] = ()
    last_message_id: int | None = None
    """The chats' later messages wait, live ones too."""

    def conditions(self) -> list[ColumnElement[bool]]:
        is_ours = Publication.chat_id.in_(self.chat_ids)
        is_wanted: ColumnElement[bool] = is_ours | Publication.is_backlog.is_(False)
        if self.last_message_id is not None:
            is_wanted &= ~is_ours | (Publication.message_id <= self.last_message_id)
        return [Publication.site.in_(self.sites), is_wanted]


@dataclass(frozen=True)
class Remaining:
    count: int
    set_aside: int
    """Those among them that keep failing, and wait for another try."""


def remaining(database: Database, backlog: Backlog, *, most_failures: int) -> dict[str, Remaining]:
    """By site: the chats' unfinished publications. A recheck alone does not count."""
    with database.reading() as session:
        is_set_aside = (Publication.failures >= most_failures) & (
            Publication.due_at > clock(session)
        )
        counts = select(Publication.site, func.count(), func.count().filter(is_set_aside)).where(
            Publication.due_at.is_not(None),
            Publication.due_at.is_distinct_from(Publication.recheck_at),
            Publication.site.in_(backlog.sites),
            Publication.chat_id.in_(backlog.chat_ids),
            Publication.state != PublicationState.FAILED,
            is_unpaused(),
        )
        rows = session.execute(counts.group_by(Publication.site))
        return {site: Remaining(count, set_aside) for site, count, set_aside in rows}

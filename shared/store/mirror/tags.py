"""Remembers each site's tags, so that a known hashtag costs no request."""

from collections.abc import Collection, Mapping

from sqlalchemy import delete, select

from shared.store.database import Database, clock, lock_name
from shared.store.mirror.tables import Tag

_ABSENCE_SECONDS = 3600


def known_tags(database: Database, site: str, keys: Collection[str]) -> dict[str, Tag]:
    """By key. One without a `term_id` was lately found not to exist."""
    if not keys:
        return {}
    with database.reading() as session:
        fresh = Tag.term_id.is_not(None) | (Tag.checked_at > clock(session) - _ABSENCE_SECONDS)
        tags = session.scalars(select(Tag).where(Tag.site == site, Tag.key.in_(keys), fresh))
        return {tag.key: tag for tag in tags}


def stalest_tags(database: Database, site: str, older_than: float, most: int) -> list[Tag]:
    """Of those that exist, and were last read more than so many seconds ago."""
    with database.reading() as session:
        is_stale = Tag.checked_at < clock(session) - older_than
        tags = select(Tag).where(Tag.site == site, Tag.term_id.is_not(None), is_stale)
        return list(session.scalars(tags.order_by(Tag.checked_at, Tag.key).limit(most)))


def remember_tags(
    database: Database, site: str, terms: Mapping[str, tuple[int, str] | None]
) -> dict[str, Tag]:
    """Store each key's term id and URL, or that it has none."""
    with database.transaction() as session:
        lock_name(session, f"tags:{site}")
        now = clock(session)
        tags = {}
        for key, term in terms.items():
            tag = tags[key] = session.get(Tag, (site, key)) or Tag(site=site, key=key)
            session.add(tag)
            tag.checked_at = now
            if term:
                tag.term_id, tag.url = term
        return tags


def forget_tags(database: Database, site: str, term_ids: Collection[int] | None = None) -> None:
    """These, or all of the site's."""
    which = [] if term_ids is None else [Tag.term_id.in_(term_ids)]
    with database.transaction() as session:
        lock_name(session, f"tags:{site}")
        session.execute(delete(Tag).where(Tag.site == site, *which))

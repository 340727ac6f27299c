"""Posts of ours that the database did not know, and the publications that they become."""

from collections.abc import Collection

from sqlalchemy import Index, bindparam, delete, func, select
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.database import Session
from shared.store.inbox.tables import STUB_VERSION, Part
from shared.store.mirror.tables import PartUse, Publication
from shared.store.sites import site_column
from shared.store.tables import Table
from shared.wordpress.marks import Mark


class FoundPost(Table):
    """What `recover` could not give to a publication. It is bound when its message is seen."""

    __tablename__ = "found_posts"
    __table_args__ = (Index(None, "site", "sign"),)

    site: Mapped[str] = site_column(primary_key=True)
    post_id: Mapped[int] = mapped_column(primary_key=True)
    sign: Mapped[str] = mapped_column(primary_key=True)
    """The hash in its slug, or its mark's chat and one of its messages."""


_BY_SIGN = select(FoundPost.sign, FoundPost.post_id).where(
    FoundPost.site == bindparam("site"), FoundPost.sign.in_(bindparam("signs", expanding=True))
)


def found_by_sign(session: Session, site: str, signs: Collection[str]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = {}
    for sign, post_id in session.connection().execute(_BY_SIGN, {"site": site, "signs": signs}):
        found.setdefault(sign, set()).add(post_id)
    return found


def found_among(session: Session, site: str, post_ids: Collection[int]) -> set[int]:
    query = select(FoundPost.post_id).where(FoundPost.site == site, FoundPost.post_id.in_(post_ids))
    return set(session.scalars(query))


def replace_found(session: Session, site: str, signs: Collection[tuple[int, str]]) -> None:
    session.execute(delete(FoundPost).filter_by(site=site))
    session.add_all(FoundPost(site=site, post_id=number, sign=sign) for number, sign in signs)


def publications_at(session: Session, site: str, post_ids: Collection[int]) -> list[Publication]:
    """After a restore, several may have one id."""
    query = select(Publication).where(Publication.site == site, Publication.post_id.in_(post_ids))
    return list(session.scalars(query))


def post_types_of(session: Session, site: str) -> set[str]:
    query = select(Publication.post_type).filter_by(site=site).distinct()
    return set(filter(None, session.scalars(query.where(Publication.post_id.is_not(None)))))


def publication_of(
    session: Session, site: str, chat_id: int, mark: Mark, key: str = ""
) -> Publication | None:
    """The one that has the first of the mark's messages, or else this key."""
    query = (
        select(Publication).join(PartUse).where(PartUse.site == site, PartUse.chat_id == chat_id)
    )
    query = query.where(PartUse.message_id.in_(mark.message_ids)).order_by(PartUse.message_id)
    by_key = select(Publication).filter_by(site=site, key=key)
    return session.scalar(query.limit(1)) or session.scalar(by_key)


def lowest_post_id(session: Session, site: str) -> int | None:
    """Of the posts that this database made itself."""
    query = select(func.min(Publication.post_id)).filter_by(site=site, adopted_parts=None)
    return session.scalar(query)


def first_work_at(session: Session) -> float | None:
    """When this database stored its first publication."""
    return session.scalar(select(Publication.created_at).order_by(Publication.id).limit(1))


def add_stubs(session: Session, row: Publication, mark: Mark, date: int) -> None:
    """Give the publication those of the mark's messages that have none. Lock the chat first."""
    for message_id in mark.message_ids:
        key = row.chat_id, message_id
        if session.get(Part, key) is None:
            session.add(_stub(row.chat_id, message_id, mark, date))
            session.flush()
        if session.get(PartUse, (row.site, *key)) is None:
            place = {"site": row.site, "chat_id": row.chat_id, "message_id": message_id}
            session.add(PartUse(**place, publication_id=row.id))


def stub_payload(chat_id: int, message_id: int, album: str, date: int) -> dict[str, object]:
    payload = {"chat": {"id": chat_id, "type": "channel"}, "message_id": message_id, "date": date}
    return payload | ({"media_group_id": album} if album else {})


def _stub(chat_id: int, message_id: int, mark: Mark, date: int) -> Part:
    return Part(
        chat_id=chat_id,
        message_id=message_id,
        media_group_id=mark.album or None,
        version=STUB_VERSION,
        forward_key=dict(mark.forwards).get(message_id),
        has_words=message_id in mark.captioned_ids,
        weight=1,
        payload=stub_payload(chat_id, message_id, mark.album, date),
    )

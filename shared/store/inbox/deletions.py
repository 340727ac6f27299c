"""The messages whose deletion some route would follow, and what following it does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, select, update

from shared.core.errors import PressrelayError
from shared.core.reasons import ReasonCode
from shared.store.database import Database, Session, clock
from shared.store.inbox.chat_names import accept, hold
from shared.store.inbox.parts import lock_chat
from shared.store.inbox.tables import Deletion, Part
from shared.store.mirror.tables import PartUse, Publication, PublicationState, RequestedAction
from shared.store.outbox.crossposts import DELETED, DeliveryPart, uses_of
from shared.store.outbox.deliveries import locked_deliveries
from shared.store.outbox.tables import TAKEN_BACK, Delivery, DeliveryState

_NOT_ON_SITE = (
    PublicationState.SKIPPED,
    PublicationState.REMOVED,
    PublicationState.RETIRED,
    PublicationState.UNDONE,
)
_NOT_IN_CHANNEL = (DeliveryState.ARCHIVE, DeliveryState.SKIPPED, *TAKEN_BACK)
_LAST_ID = 2**31 - 1
_POST_IS_HELD = Publication.reason_code.is_not_distinct_from(ReasonCode.DELETION_HELD)
_COPY_IS_HELD = Delivery.reason_code.is_not_distinct_from(ReasonCode.RETRACTION_HELD)


def _is_open(use: type[PartUse | DeliveryPart]) -> ColumnElement[bool]:
    """Nothing is decided of it. An undo, or an edit under way, may have ended its hold."""
    is_held = _POST_IS_HELD if use is PartUse else _COPY_IS_HELD
    return use.deletion.is_(None) | ((use.deletion == Deletion.HELD) & ~is_held)


@dataclass(frozen=True)
class Watched:
    """One chat, and the routes that follow its deletions."""

    chat_id: int
    sites: Collection[str]
    crossposts: Collection[str]

    @property
    def posts(self) -> Select[PartUse]:
        uses = select(PartUse).join(Publication).where(PartUse.site.in_(self.sites))
        uses = uses.where(PartUse.chat_id == self.chat_id, Publication.state.not_in(_NOT_ON_SITE))
        return uses.where(Publication.requested.is_distinct_from(RequestedAction.RETIRE))

    @property
    def copies(self) -> Select[DeliveryPart]:
        uses = select(DeliveryPart).join(Delivery).where(DeliveryPart.chat_id == self.chat_id)
        return uses.where(
            Delivery.route.in_(self.crossposts), Delivery.state.not_in(_NOT_IN_CHANNEL)
        )

    def newest(
        self, session: Session, most: int, *, below: int | None = None, among: Any = None
    ) -> list[int]:
        """The ids of messages that still stand for something."""
        ids: set[int] = set()
        pairs: tuple[tuple[Any, Any], ...] = ((self.posts, PartUse), (self.copies, DeliveryPart))
        for query, use in pairs:
            query = query.with_only_columns(use.message_id).where(_is_open(use))
            # An export gives negative ids to what a supergroup had while it was a plain group.
            query = query.where(use.message_id.between(1, _LAST_ID))
            query = query if below is None else query.where(use.message_id < below)
            query = query if among is None else query.where(use.message_id.in_(among))
            ids.update(
                session.scalars(query.distinct().order_by(use.message_id.desc()).limit(most))
            )
        return sorted(ids, reverse=True)[:most]

    def suspects(self, session: Session, most: int) -> Sequence[Part]:
        """Those that were missing at their last check."""
        missing = select(Part).filter_by(chat_id=self.chat_id).where(Part.missing_at.is_not(None))
        ids = self.newest(session, most, among=missing.with_only_columns(Part.message_id))
        return session.scalars(missing.where(Part.message_id.in_(ids))).all() if ids else ()

    def has_held(self, session: Session) -> bool:
        posts, copies = self.posts.where(_POST_IS_HELD), self.copies.where(_COPY_IS_HELD)
        return any(session.scalar(select(query.exists())) for query in (posts, copies))


def note_checked(
    database: Database, chat_id: int, *, found: Collection[int], missing: Collection[int]
) -> None:
    with database.transaction() as session:
        lock_chat(session, chat_id)
        parts = update(Part).filter_by(chat_id=chat_id)
        if found:
            session.execute(parts.where(Part.message_id.in_(found)).values(missing_at=None))
        first = parts.where(Part.message_id.in_(missing), Part.missing_at.is_(None))
        session.execute(first.values(missing_at=clock(session)))


def follow(
    database: Database, watched: Watched, message_ids: Collection[int], doubt: str | None
) -> list[Publication | Delivery]:
    """These are gone. With a doubt, what stands for them is held for a person."""
    changed: list[Publication | Delivery] = []
    with database.transaction() as session:
        lock_chat(session, watched.chat_id)
        posts = watched.posts.where(PartUse.message_id.in_(message_ids), _is_open(PartUse))
        uses = session.scalars(posts).all()
        rows = select(Publication).where(Publication.id.in_([use.publication_id for use in uses]))
        for row in session.scalars(rows.order_by(Publication.id).with_for_update()).all():
            for use in (use for use in uses if use.publication_id == row.id):
                use.deletion = Deletion.HELD
            if doubt:
                hold(row, doubt)
                row.reason_code, row.updated_at = ReasonCode.DELETION_HELD, clock(session)
            else:
                settle_post(session, row, Deletion.GONE, clock(session))
            changed.append(row)
        copies = watched.copies.where(
            DeliveryPart.message_id.in_(message_ids), _is_open(DeliveryPart)
        )
        ids = session.scalars(copies.with_only_columns(DeliveryPart.delivery_id)).all()
        for copy in locked_deliveries(session, ids)[0]:
            if _follow_in_copy(session, copy, message_ids, doubt):
                changed.append(copy)
    return changed


def settle_post(session: Session, row: Publication, verdict: Deletion, now: float) -> None:
    """Of its messages that are held. The row must be locked."""
    uses = session.scalars(select(PartUse).filter_by(publication_id=row.id)).all()
    for use in uses:
        if use.deletion == Deletion.HELD:
            use.deletion = verdict
            if row.adopted_parts and verdict is Deletion.GONE:
                row.adopted_parts -= 1
    if row.reason_code == ReasonCode.DELETION_HELD:
        accept(row)
    if all(use.deletion == Deletion.GONE for use in uses):
        row.requested = RequestedAction.RETIRE
    row.make_due(now)


def bring_back_post(session: Session, row: Publication) -> None:
    """A person says that its messages are to be shown, whatever Telegram says of them."""
    uses = session.scalars(select(PartUse).filter_by(publication_id=row.id)).all()
    deleted = [use for use in uses if use.deletion in (Deletion.HELD, Deletion.GONE)]
    is_followed = {use.deletion for use in uses} == {Deletion.GONE}
    # Until its post has left, a retry is one of moving it to the trash.
    if is_followed and row.requested == RequestedAction.RETIRE and row.state in _NOT_ON_SITE:
        row.requested, row.reason = RequestedAction.RESTORE, None
        row.state = row.progress if row.state == PublicationState.RETIRED else row.state
    elif row.reason_code != ReasonCode.DELETION_HELD:
        # A retry for another reason must not put a deleted photo back.
        return
    for use in deleted:
        if row.requested == RequestedAction.RESTORE or use.deletion == Deletion.HELD:
            use.deletion = Deletion.KEPT


def settle_copy(row: Delivery, verdict: Deletion, now: float) -> None:
    """The same for a crosspost, which must be sent or waiting."""
    uses = uses_of(row)
    for use in uses:
        use.deletion = verdict if use.deletion == Deletion.HELD else use.deletion
    row.revision += 1
    row.is_cleared_to_retract = all(use.deletion == Deletion.GONE for use in uses)
    if row.is_retraction_held or row.state == DeliveryState.SENT:
        row.become(DeliveryState.SENT, now, due_at=now)


def bring_back_copy(row: Delivery, now: float) -> None:
    for use in uses_of(row):
        use.deletion = Deletion.KEPT
    row.is_cleared_to_retract = False
    if row.state == DeliveryState.RETRACTED:
        row.start_generation()
    row.become(DeliveryState.PENDING, now, due_at=now)


def _follow_in_copy(
    session: Session, row: Delivery, message_ids: Collection[int], doubt: str | None
) -> bool:
    now = clock(session)
    is_seen = bool(row.standing or row.unanswered)
    if is_seen and doubt and row.state not in (DeliveryState.SENT, DeliveryState.HELD):
        # It cannot be held until it is sent or settled, so a later check decides.
        return False
    for use in uses_of(row):
        if use.message_id in message_ids and use.deletion is None:
            use.deletion = Deletion.HELD
    if doubt and is_seen:
        row.become(DeliveryState.HELD, now, PressrelayError(doubt, ReasonCode.RETRACTION_HELD))
        return True
    settle_copy(row, Deletion.GONE, now)
    if row.is_cleared_to_retract and row.is_stalled and row.standing:
        row.cut_short(now, DELETED, may_go_on=False)
    return True

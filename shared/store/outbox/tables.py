"""The tables of the announcements.

Whoever changes a route's announcements locks its `Feed` first, and a `Channel` before that.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, ClassVar
from uuid import uuid4

from sqlalchemy import Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from shared.core.errors import PressrelayError
from shared.destinations.channel import channel_key
from shared.destinations.messages import Receipt
from shared.store.outbox.pieces import Piece, PieceState, StoredReceipt
from shared.store.sites import site_column
from shared.store.tables import (
    Failing,
    Json,
    Leased,
    Resting,
    RowId,
    Stateful,
    Table,
    Words,
    partial_index,
)


class DeliveryState(StrEnum):
    ARCHIVE = "archive"
    """An older article, which goes out only on request."""
    PENDING = "pending"
    HELD = "held"
    """Part of a flood, or maybe old, until a person releases or drops it."""
    SENDING = "sending"
    SENT = "sent"
    UNCERTAIN = "uncertain"
    """The messenger may have it, so only a person may send it again."""
    FAILED = "failed"
    SKIPPED = "skipped"
    DROPPED = "dropped"
    RETRACTED = "retracted"


# An answer counts however late it comes, so nearly every state may become `sent`.
_TRANSITIONS = {
    "archive": "pending sending sent failed dropped",
    "pending": "archive held sending sent failed skipped dropped",
    "held": "pending sent dropped",
    "sending": "archive pending sent uncertain",
    "sent": "pending retracted",
    "uncertain": "archive pending sent dropped",
    "failed": "archive pending sent dropped",
    "skipped": "archive pending held sent",
    "dropped": "pending sent",
    "retracted": "archive pending held skipped",
}

MAYBE_SEEN = (
    DeliveryState.SENDING,
    DeliveryState.SENT,
    DeliveryState.UNCERTAIN,
    DeliveryState.RETRACTED,
)
"""Readers may have seen an announcement in these states."""


class CoverRefusal(StrEnum):
    """What the messenger has refused of the cover so far."""

    ADDRESS = "address"
    IMAGE = "image"


class Delivery(Stateful, Failing):
    """One document in one channel. It is worked on under its channel's lease."""

    __tablename__ = "announcements"
    __table_args__ = (
        UniqueConstraint("site", "post_id", "messenger", "chat"),
        Index(None, "state", "id"),
        Index(None, "route", "state", "published_at"),
        partial_index("announcements_due", "route", "due_at", where="due_at IS NOT NULL"),
        partial_index("announcements_new", "route", "new_at", where="new_at IS NOT NULL"),
    )
    transitions: ClassVar = {state: after.split() for state, after in _TRANSITIONS.items()}

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    site: Mapped[str] = site_column()
    post_id: Mapped[int]
    messenger: Mapped[str]
    chat: Mapped[str]
    """As its route spells it: an id or a @name."""
    route: Mapped[str]
    post_type: Mapped[str]
    created_at: Mapped[float]
    updated_at: Mapped[float]

    title: Mapped[str] = mapped_column(Words)
    url: Mapped[str] = mapped_column(Words)
    warning: Mapped[str | None] = mapped_column(Words)
    """Why it has no cover."""
    published_at: Mapped[float]
    modified_at: Mapped[float | None]
    """Of the article as it was last read, or None if it may have changed within that second."""
    seen_version: Mapped[float | None]
    """The article's `modified` as it was last seen, which is only compared with itself."""
    seen_at: Mapped[float | None]
    """Since when, on our clock, it is known to have lain unchanged."""
    terms: Mapped[str | None]
    """The categories and tags for which it was skipped. None: it was not public."""

    is_archive: Mapped[bool] = mapped_column(default=False)
    new_at: Mapped[float | None]
    """When it was found as new. None once a person has decided, so no flood holds it."""
    due_at: Mapped[float | None]
    """When to send it, to sync one that is sent, or to settle one that is uncertain."""
    rate_limits: Mapped[int] = mapped_column(default=0)
    """How often the messenger has put it off."""
    cover_refusal: Mapped[str | None]
    saved: Mapped[Any] = mapped_column(Json, nullable=True)
    """What the destination had uploaded when the service put the message off."""

    generation: Mapped[int] = mapped_column(default=0)
    """How often it has begun anew after a retraction."""
    pieces: Mapped[list[Piece]] = relationship(
        lazy="selectin", order_by=(Piece.generation, Piece.position), cascade="all, delete-orphan"
    )
    send_token: Mapped[str | None]
    """The lease under which the last send began. Its answer counts however late it comes."""
    sent_at: Mapped[float | None]
    """When the last send began."""
    repeat_until: Mapped[float | None]
    """Until then the service knows the last send's key."""
    doubt_until: Mapped[float | None]
    """Set until the channel has been read after this time, when a late send would have landed."""

    is_outdated: Mapped[bool] = mapped_column(default=False)
    is_stranded: Mapped[bool] = mapped_column(default=False)
    """Its article is no longer public, and the messenger refused to delete it."""
    is_retracting: Mapped[bool] = mapped_column(default=False)
    """A message may be gone, so the retraction is finished even if the article is back."""
    retractions: Mapped[int] = mapped_column(default=0)
    """How often its messages were surely deleted. Format 1 could not be sure, and counted none."""

    @property
    def channel(self) -> str:
        return channel_key(self.messenger, self.chat)

    @property
    def shown(self) -> list[Piece]:
        """The pieces that readers have."""
        return [p for p in self._generation if p.state in (PieceState.SENT, PieceState.ASSUMED)]

    @property
    def unanswered(self) -> Piece | None:
        return next((p for p in self._generation if p.state == PieceState.UNANSWERED), None)

    @property
    def progress(self) -> list[str]:
        return [self.state, *(piece.state for piece in self.pieces)]

    @property
    def message_id(self) -> str | None:
        return next((r.message_id for piece in self._generation for r in piece.receipts), None)

    @property
    def message_url(self) -> str | None:
        return next((r.url for piece in self._generation for r in piece.receipts), None)

    @property
    def _generation(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.generation == self.generation]

    @property
    def may_return(self) -> bool:
        """It is announced again by itself when its article is back."""
        return self.state == DeliveryState.RETRACTED and self.retractions == 1

    @property
    def is_to_send(self) -> bool:
        """An attempt brings a new message, and does not settle or change an earlier one."""
        return self.state not in (DeliveryState.SENT, DeliveryState.UNCERTAIN)

    def add_piece(self) -> Piece:
        place = {"generation": self.generation, "position": len(self._generation)}
        self.pieces.append(
            Piece(**place, state=PieceState.UNANSWERED, key=uuid4().hex, receipts=[])
        )
        return self.pieces[-1]

    def note_sent(
        self, now: float, receipts: Sequence[Receipt] = (), reason: str | None = None
    ) -> None:
        """Its last send has arrived. With no receipt, that is a person's word."""
        piece = self.pieces[-1] if receipts else self.unanswered
        if piece:
            piece.state = PieceState.SENT if receipts else PieceState.ASSUMED
            piece.receipts = [StoredReceipt(message_id=r.message_id, url=r.url) for r in receipts]
            piece.body = piece.reason = None
        self.doubt_until = self.repeat_until = self.saved = None
        if piece and not piece.is_last and self.state != DeliveryState.DROPPED:
            self.become(DeliveryState.PENDING, now, reason, due_at=now)
        else:
            # The document may have changed between two pieces.
            is_mixed = len({piece.version for piece in self.shown}) > 1
            self.become(DeliveryState.SENT, now, reason, due_at=now if is_mixed else None)

    def cut_short(self, now: float, reason: str, *, may_go_on: bool) -> None:
        """Readers have its first pieces, which from now follow the document like any sent one."""
        if piece := self.unanswered:
            piece.state, piece.body = PieceState.ASSUMED, None
        self.shown[-1].is_last |= not may_go_on
        self.become(DeliveryState.SENT, now, reason, due_at=now)

    def start_generation(self) -> None:
        """Make room for new messages, after a retraction."""
        self.generation += 1
        self.send_token = self.sent_at = self.cover_refusal = self.warning = None

    def become(
        self,
        state: DeliveryState,
        now: float,
        reason: PressrelayError | str | None = None,
        *,
        due_at: float | None = None,
    ) -> None:
        self.clear_failures()
        self.state, self.due_at, self.updated_at, self.rate_limits = state, due_at, now, 0
        if isinstance(reason, PressrelayError):
            self.set_reason(reason)
        else:
            self.reason = reason

    def see(self, version: float, now: float) -> None:
        if version != self.seen_version:
            self.seen_version, self.seen_at = version, now


class Channel(Leased, Resting):
    """A chat that is announced in. Its lease keeps the order, and its times keep the pace."""

    __tablename__ = "channels"

    key: Mapped[str] = mapped_column(unique=True)
    not_before: Mapped[float] = mapped_column(default=0)
    """From the pace or the messenger's rate limit, which nothing overrides."""
    interval_until: Mapped[float] = mapped_column(default=0)
    """From `interval_seconds`, which holds back new messages alone."""

    def free_at(self, *, for_new_message: bool) -> float:
        return max(self.not_before, self.interval_until if for_new_message else 0)


class Feed(Resting):
    """What one route knows of its site."""

    __tablename__ = "feeds"

    route: Mapped[str] = mapped_column(primary_key=True)
    listed_types: Mapped[list[str]] = mapped_column(Json, default=list)
    """The post types whose archive is complete."""
    first_looks: Mapped[Any] = mapped_column(Json, nullable=True)
    """By post type: when its first scan began, and what it found."""
    flood_settled_at: Mapped[float] = mapped_column(default=0)
    """A person last released or dropped held articles, so the count starts here."""


class SitePoll(Resting):
    """The polling of one site."""

    __tablename__ = "watches"

    site: Mapped[str] = site_column(primary_key=True)
    polled_at: Mapped[float] = mapped_column(default=0)
    cursors: Mapped[dict[str, float]] = mapped_column(Json, default=dict)
    """How far each kind of poll has come."""
    counts: Mapped[Any] = mapped_column(Json, nullable=True)
    """By post type: how many articles the site had in each period, when they were last read."""


class Notice(Table):
    """The plugin's "look at this post now"."""

    __tablename__ = "notices"

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    site: Mapped[str] = site_column(index=True)
    post_id: Mapped[int]
    created_at: Mapped[float | None]

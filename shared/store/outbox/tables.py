"""The tables of the announcements.

Whoever changes a route's announcements locks its `Feed` first, and a `Channel` before that.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.mirror.tables import partial_index
from shared.store.tables import Failing, Json, Leased, Resting, RowId, Table, Words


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


class Delivery(Failing):
    """One article in one channel. It is worked on under its channel's lease."""

    __tablename__ = "announcements"
    __table_args__ = (
        UniqueConstraint("site", "post_id", "messenger", "chat"),
        Index(None, "state", "id"),
        Index(None, "route", "state", "published_at"),
        partial_index("announcements_due", "route", "due_at", where="due_at IS NOT NULL"),
        partial_index("announcements_new", "route", "new_at", where="new_at IS NOT NULL"),
        partial_index(
            "announcements_by_message", "chat_id", "message_id", where="sent_at IS NOT NULL"
        ),
    )

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    site: Mapped[str]
    post_id: Mapped[int]
    messenger: Mapped[str]
    chat: Mapped[str]
    """As its route spells it: an id or a @name."""
    route: Mapped[str]
    post_type: Mapped[str]
    created_at: Mapped[float]
    updated_at: Mapped[float]

    state: Mapped[str]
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
    """When to send it, or to look again at one that is sent or uncertain."""
    rate_limits: Mapped[int] = mapped_column(default=0)
    """How often the messenger has put it off."""
    cover_refusal: Mapped[str | None]
    uploaded_cover: Mapped[Any] = mapped_column(Json, nullable=True)
    """MAX's name for the upload, kept while MAX is still processing it."""

    send_token: Mapped[str | None]
    """The lease under which the last send began. Its answer counts however late it comes."""
    sent_at: Mapped[float | None]
    """When the last send began."""
    chat_id: Mapped[int | None]
    message_id: Mapped[str | None] = mapped_column(Words)
    message_url: Mapped[str | None] = mapped_column(Words)
    link: Mapped[str | None] = mapped_column(Words)
    """The address in the message, by which it is found in MAX."""
    text_digest: Mapped[str | None]
    """Of the message's text, by which the mirror knows it without its id."""
    has_cover: Mapped[bool] = mapped_column(default=False)
    doubt_until: Mapped[float | None]
    """Set until the channel has been read after this time, when a late send would have landed."""

    words_digest: Mapped[str | None]
    """Of the title and description that the message shows. Empty while that is unknown."""
    is_outdated: Mapped[bool] = mapped_column(default=False)
    is_stranded: Mapped[bool] = mapped_column(default=False)
    """Its article is no longer public, and the messenger refused to delete it."""
    is_delete_unanswered: Mapped[bool] = mapped_column(default=False)
    """Its message may be gone, so the retraction is finished even if the article is back."""
    retractions: Mapped[int] = mapped_column(default=0)
    """How often its message was surely deleted. Format 1 could not be sure, and counted none."""

    @property
    def may_return(self) -> bool:
        """It is announced again by itself when its article is back."""
        return self.state == DeliveryState.RETRACTED and self.retractions == 1

    def forget_message(self) -> None:
        """Make room for another, after a retraction."""
        self.send_token = self.sent_at = self.message_id = self.message_url = None
        self.link = self.text_digest = self.cover_refusal = self.warning = None

    @property
    def is_to_send(self) -> bool:
        """A turn for it brings a new message, and not a look at an earlier one."""
        return self.state not in (DeliveryState.SENT, DeliveryState.UNCERTAIN)

    def become(
        self,
        state: DeliveryState,
        now: float,
        reason: str | None = None,
        *,
        due_at: float | None = None,
    ) -> None:
        self.state, self.reason, self.due_at, self.updated_at = state, reason, due_at, now
        self.failures, self.rate_limits, self.failing_since = 0, 0, None

    def see(self, version: float, now: float) -> None:
        if version != self.seen_version:
            self.seen_version, self.seen_at = version, now


class RetractedMessage(Table):
    """An export or a discussion group may still hold a copy, which must not be mirrored."""

    __tablename__ = "retracted_messages"

    messenger: Mapped[str] = mapped_column(primary_key=True)
    chat_id: Mapped[int] = mapped_column(primary_key=True)
    message_id: Mapped[str] = mapped_column(primary_key=True)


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
    """By post type: when its first look began, and what it found."""
    flood_settled_at: Mapped[float] = mapped_column(default=0)
    """A person last released or dropped held articles, so the count starts here."""


class SitePoll(Resting):
    """The polling of one site."""

    __tablename__ = "watches"

    site: Mapped[str] = mapped_column(primary_key=True)
    polled_at: Mapped[float] = mapped_column(default=0)
    cursors: Mapped[dict[str, float]] = mapped_column(Json, default=dict)
    """How far each kind of poll has come."""
    counts: Mapped[Any] = mapped_column(Json, nullable=True)
    """By post type: how many articles the site had in each period, when they were last read."""


class Notice(Table):
    """The plugin's "look at this post now"."""

    __tablename__ = "notices"

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    site: Mapped[str] = mapped_column(index=True)
    post_id: Mapped[int]
    created_at: Mapped[float | None]

"""The tables behind alerts, metrics and the record of actions."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from shared.store.mirror.tables import Publication
from shared.store.outbox.tables import Delivery
from shared.store.tables import RowId, Table, Words


class Alert(Table):
    """A cause of trouble, from when it is first seen until the operator knows that it is over."""

    __tablename__ = "alerts"

    cause: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[float]
    gone_at: Mapped[float | None]
    is_logged: Mapped[bool] = mapped_column(default=False)
    is_sent: Mapped[bool] = mapped_column(default=False)
    all_clear: Mapped[str] = mapped_column(Words)
    """What to say when it is over."""


class AttemptTotal(Table):
    """What pruned attempts added up to, so that no counter ever falls."""

    __tablename__ = "attempt_totals"

    kind: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    attempts: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0)


class ActionRecord(Table):
    """What a person did to an item, or with neither id to a route."""

    __tablename__ = "actions"

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    route: Mapped[str]
    publication_id: Mapped[int | None] = mapped_column(
        ForeignKey(Publication.id, ondelete="CASCADE"), index=True
    )
    delivery_id: Mapped[int | None] = mapped_column(
        ForeignKey(Delivery.id, ondelete="CASCADE"), index=True
    )
    action: Mapped[str]
    user_name: Mapped[str | None]
    """None for the command line."""
    done_at: Mapped[float]


class ChatTitle(Table):
    """What a route's chat is called, and where a person can open it."""

    __tablename__ = "chat_titles"

    key: Mapped[str] = mapped_column(primary_key=True)
    """Its service and its chat, as a route spells it."""
    title: Mapped[str | None] = mapped_column(Words)
    url: Mapped[str | None] = mapped_column(Words)
    asked_at: Mapped[float] = mapped_column(default=0)

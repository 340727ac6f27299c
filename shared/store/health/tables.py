"""The tables behind alerts and metrics."""

from sqlalchemy.orm import Mapped, mapped_column

from shared.store.tables import Table, Words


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

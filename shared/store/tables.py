"""What all tables share, and the small tables that both directions use.

Times are seconds since the epoch, on the database's clock.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    event,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, validates

from shared.core.errors import PressrelayError, RemoteError
from shared.core.reasons import Fault, ReasonCode, explain
from shared.core.redaction import redact
from shared.core.retry import rest_seconds

# SQLite numbers rows by itself only in a column of type INTEGER.
RowId = BigInteger().with_variant(Integer(), "sqlite")

_FREE_TEXT_COLUMNS = ("reason", "warning", "warnings", "reply")
_encode_json = json.JSONEncoder(separators=(",", ":")).encode


class Words(TypeDecorator[str]):
    """Text from anywhere, stored as it is but for what PostgreSQL refuses."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "").encode(errors="replace").decode()


class _FreeText(Words):
    """It may quote an error or a service's answer, so it is stored without secrets."""

    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return super().process_bind_param(value and redact(value), dialect)


@event.listens_for(Column, "before_parent_attach")
def _hide_secrets_in_free_text(column: Column[Any], _table: object) -> None:
    """By the column's name, so that no table can forget it."""
    if column.name in _FREE_TEXT_COLUMNS and isinstance(column.type, Words):
        column.type = _FreeText()


class Json(TypeDecorator[Any]):
    """JSON as ASCII text, which holds any string. Assign a new value to change it."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else _encode_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        # Most of a publication's values are empty, and it is loaded anew for each step.
        if value in ("{}", "[]"):
            return {} if value == "{}" else []
        return None if value is None else json.loads(value)


class Table(DeclarativeBase):
    type_annotation_map = {str: Text, int: BigInteger, float: Double}
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pk",
            "uq": "%(table_name)s_unique_%(column_0_N_name)s",
            "ix": "%(table_name)s_by_%(column_0_N_name)s",
            "fk": "%(table_name)s_%(column_0_name)s_fk",
        }
    )


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """Only migrations create it. `postgresql_where` would load that dialect on SQLite too."""
    return Index(name, *columns, unique=unique, sqlite_where=text(where))


class Leased(Table):
    """A row that one worker at a time may own."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(RowId, primary_key=True, sort_order=-1)
    lease_token: Mapped[str | None]
    lease_until: Mapped[float] = mapped_column(default=0)


class Stateful(Table):
    """A row whose state may change only as its table of transitions allows."""

    __abstract__ = True
    transitions: ClassVar[Mapping[Any, Collection[Any]]]

    state: Mapped[str]

    @validates("state")
    def _check_transition(self, _column: str, new: str) -> str:
        if self.state not in (None, new) and new not in self.transitions[self.state]:
            raise ValueError(f"a {type(self).__name__} cannot go from {self.state} to {new}")
        return new


class Failing(Table):
    """A row that counts its failures in a row, and keeps the last one's reason."""

    __abstract__ = True

    failures: Mapped[int] = mapped_column(default=0)
    failing_since: Mapped[float | None]
    reason: Mapped[str | None] = mapped_column(Words)
    """The failure's detail. An item also says here why it waits or was skipped."""
    reason_code: Mapped[str | None]

    @validates("reason")
    def _forget_code(self, _column: str, reason: str | None) -> str | None:
        if reason != self.reason:
            self.reason_code = None
        return reason

    @property
    def explanation(self) -> str | None:
        """The reason as a person reads it."""
        return self.reason and explain(self.reason_code, self.reason)

    @property
    def failure(self) -> PressrelayError | None:
        code = self.reason_code
        return PressrelayError(self.reason or "", ReasonCode(code)) if code else None

    @property
    def needs_setup(self) -> bool:
        """Only a person can fix it, as with a refused login."""
        return self.reason_code is not None and ReasonCode(self.reason_code).fault is Fault.SETUP

    def set_reason(self, error: PressrelayError) -> None:
        self.reason, self.reason_code = error.detail, error.code

    def note_failure(self, error: PressrelayError, now: float) -> None:
        self.failures, self.failing_since = self.failures + 1, self.failing_since or now
        self.set_reason(error)

    def clear_failures(self) -> None:
        self.failures, self.failing_since, self.reason = 0, None, None


class Resting(Failing):
    """A site, a channel or a poll, whose whole work waits after a failure."""

    __abstract__ = True

    retry_at: Mapped[float] = mapped_column(default=0)

    def rest(self, error: RemoteError, now: float, base: float) -> None:
        self.note_failure(error, now)
        self.retry_at = now + max(rest_seconds(self.failures, base), error.retry_after or 0)

    def clear_failures(self) -> None:
        super().clear_failures()
        self.retry_at = 0


class NamedLease(Leased):
    """A lease on something that has no row of its own, such as a poller or a new tag."""

    __tablename__ = "named_leases"

    name: Mapped[str] = mapped_column(unique=True)


class RouteState(Table):
    __tablename__ = "routes"

    key: Mapped[str] = mapped_column(primary_key=True)
    paused: Mapped[bool] = mapped_column(default=False, index=True)
    last_success_at: Mapped[float | None]


class AttemptRecord(Table):
    """One try at one item, kept for the operator. Nothing depends on it."""

    __tablename__ = "attempts"
    __table_args__ = (Index(None, "kind", "item_id"),)

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    kind: Mapped[str]
    """`publication` or `announcement`."""
    item_id: Mapped[int]
    route: Mapped[str]
    ended_at: Mapped[float] = mapped_column(index=True)
    seconds: Mapped[float]
    outcome: Mapped[str]
    reply: Mapped[str] = mapped_column(Words)


class KeyValue(Table):
    """A named fact with its time, such as the last contact with Telegram."""

    __tablename__ = "marks"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(Json, nullable=True)
    set_at: Mapped[float] = mapped_column(default=0)

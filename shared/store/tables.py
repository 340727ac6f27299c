"""What all tables share, and the small tables that both directions use.

Times are seconds since the epoch, on the database's clock.
"""

import json
from typing import Any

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
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from shared.core.redaction import redact

# SQLite numbers rows by itself only in a column of type INTEGER.
RowId = BigInteger().with_variant(Integer(), "sqlite")

_FREE_TEXT_COLUMNS = ("reason", "warning", "warnings", "problem", "reply")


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
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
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


class Leased(Table):
    """A row that one worker at a time may own."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(RowId, primary_key=True, sort_order=-1)
    lease_token: Mapped[str | None]
    lease_until: Mapped[float] = mapped_column(default=0)


class NamedLease(Leased):
    """A lease on something that has no row of its own, such as a poller or a new tag."""

    __tablename__ = "named_leases"

    name: Mapped[str] = mapped_column(unique=True)


class RouteState(Table):
    __tablename__ = "routes"

    key: Mapped[str] = mapped_column(primary_key=True)
    paused: Mapped[bool] = mapped_column(default=False)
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

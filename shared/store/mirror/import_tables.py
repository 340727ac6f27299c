"""The table of imports."""

from sqlalchemy.orm import Mapped, mapped_column

from shared.store.tables import RowId, Table, Words


class Import(Table):
    """One export, however many runs it took."""

    __tablename__ = "imports"

    id: Mapped[int] = mapped_column(RowId, primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    """Of its result.json."""
    path: Mapped[str] = mapped_column(Words)
    started_at: Mapped[float]

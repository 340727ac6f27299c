"""Checks and upgrades the schema, which comes from the Alembic migrations alone."""

from sqlalchemy import inspect, text

from shared.core.bundled import bundled
from shared.core.errors import PressrelayError
from shared.core.language import _
from shared.store.database import Database, Session, lock_name
from shared.store.moving.closure import require_open
from shared.store.postgresql import limits

_MIGRATION_SILENCE_SECONDS = 300


class SchemaError(PressrelayError):
    """The database belongs to another release."""


def known_revisions() -> list[str]:
    """Oldest first. Read from the file names, because loading Alembic slows every start."""
    return sorted(file.name[:4] for file in bundled("alembic/versions").glob("[0-9]*.py"))


def is_current(database: Database) -> bool:
    with database.reading() as session:
        return _revision(session, database) == known_revisions()[-1]


def require_current(database: Database, *, may_upgrade: bool = True) -> None:
    """Bring SQLite up to date. A shared database is upgraded only on purpose."""
    if is_current(database):
        return
    if not (database.is_sqlite and may_upgrade):
        raise SchemaError(
            _("the schema of {name} is out of date; run `pressrelay migrate`", name=database.name)
        )
    migrate(database)


def migrate(database: Database, revision: str = "head") -> None:
    """Upgrade in one transaction. Any number of processes may do so at once."""
    with database.writing() as session:
        upgrade(session, database, revision)
        session.commit()


def upgrade(session: Session, database: Database, revision: str = "head") -> None:
    """As part of the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    if not database.is_sqlite:
        # Alembic loads the migrations while the transaction is open.
        session.execute(text(limits("LOCAL", _MIGRATION_SILENCE_SECONDS)))
    lock_name(session, "migrate")
    _revision(session, database)
    config = Config(attributes={"connection": session.connection()})
    config.set_main_option("script_location", str(bundled("alembic")).replace("%", "%%"))
    command.upgrade(config, revision)


def _revision(session: Session, database: Database) -> str | None:
    if not inspect(session.connection()).has_table("alembic_version"):
        return None
    require_open(session, database)
    revision: str | None = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in known_revisions():
        raise SchemaError(
            _(
                "{name} was written by a newer pressrelay, or by another program (schema "
                "{revision}); upgrade pressrelay, or check database_url",
                name=database.name,
                revision=revision,
            )
        )
    return revision

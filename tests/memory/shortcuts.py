"""Spares each test the work that is the same for every new SQLite database."""

from functools import partial

from alembic import command
from sqlalchemy import create_engine

_upgrade = command.upgrade
_schema = []


class _Statements(dict):
    """SQLAlchemy's compiled statements, whose keys start with the engine's own dialect."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


create_warm_engine = partial(create_engine, execution_options={"compiled_cache": _Statements()})


def upgrade(config, revision):
    """The migrations run once. Later empty databases get a copy of the result."""
    sqlite = config.attributes["connection"].connection.driver_connection
    if revision != "head" or sqlite.execute("SELECT 1 FROM sqlite_master").fetchone():
        _upgrade(config, revision)
    elif not _schema:
        _upgrade(config, revision)
        _schema.extend(list(sqlite.iterdump())[1:-1])
    else:
        for statement in _schema:
            sqlite.execute(statement)

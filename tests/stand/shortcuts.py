"""Spares each test and each forked command the work that is the same for all of them."""

import importlib
import pkgutil
from functools import cache, partial

import typer.main
from alembic import command
from sqlalchemy import create_engine

import shared
import worker
from worker.cli.main import cli

_SLOW_TO_IMPORT = ("worker.runtime.flower",)
_upgrade = command.upgrade
_schema = []


@cache
def load_product():
    """Imports what the commands import as they go. Gives the command line, ready to be called."""
    for package in (shared, worker):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if module.name not in _SLOW_TO_IMPORT:
                importlib.import_module(module.name)
    return typer.main.get_command(cli)


def take_shortcuts(replace):
    """`replace` takes a dotted name and its new value."""
    for module, statements in _statements.items():
        options = {"compiled_cache": statements}
        replace(f"{module}.create_engine", partial(create_engine, execution_options=options))
    replace("alembic.command.upgrade", _upgrade_by_copy)


class _Statements(dict):
    """SQLAlchemy's compiled statements, whose keys start with the engine's own dialect."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


_statements = {f"shared.store.{name}": _Statements() for name in ("sqlite", "postgresql")}


def _upgrade_by_copy(config, revision):
    """The migrations run once. Later empty SQLite databases get a copy of the result."""
    connection = config.attributes["connection"]
    sqlite = connection.connection.driver_connection
    if (
        connection.dialect.name != "sqlite"
        or revision != "head"
        or sqlite.execute("SELECT 1 FROM sqlite_master").fetchone()
    ):
        _upgrade(config, revision)
    elif not _schema:
        _upgrade(config, revision)
        _schema.extend(list(sqlite.iterdump())[1:-1])
    else:
        for statement in _schema:
            sqlite.execute(statement)

"""Spares each test and each forked command the work that is the same for all of them."""

import asyncio
import importlib
import pkgutil
from functools import cache, partial

import psycopg
import typer.main
from alembic import command
from sqlalchemy import create_engine, event, inspect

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
    replace("asyncio.open_connection", _open_on_loopback)


async def _open_on_loopback(host=None, *arguments, **options):
    """The MTProto library dials by this, and has Telegram's own addresses built in."""
    if host not in (None, "127.0.0.1"):
        raise RuntimeError(f"a test may not dial {host}")
    return await asyncio.streams.open_connection(host, *arguments, **options)


class _Statements(dict):
    """SQLAlchemy's compiled statements, whose keys start with the engine's own dialect."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


_statements = {f"shared.store.{name}": _Statements() for name in ("sqlite", "postgresql")}


def _upgrade_by_copy(config, revision):
    """The migrations run once. Later empty databases get a copy of the result."""
    connection = config.attributes["connection"]
    copy = _copy_on_sqlite if connection.dialect.name == "sqlite" else _copy_on_postgresql
    if revision != "head" or inspect(connection).get_table_names():
        _upgrade(config, revision)
    else:
        copy(connection, partial(_upgrade, config, revision))


def _copy_on_sqlite(connection, upgrade):
    sqlite = connection.connection.driver_connection
    if _schema:
        for statement in _schema:
            sqlite.execute(statement)
    else:
        upgrade()
        _schema.extend(list(sqlite.iterdump())[1:-1])


def _copy_on_postgresql(connection, upgrade):
    """The server keeps what the migrations sent it, where every fork and database can read it."""
    cursor = psycopg.ClientCursor(connection.connection.driver_connection)
    kept = "SELECT shobj_description(CAST(current_user AS regrole), 'pg_authid')"
    if script := cursor.execute(kept).fetchone()[0]:
        cursor.execute(script)
        return
    statements = []

    def record(_connection, _cursor, statement, parameters, _context, _is_many):
        if not statement.lstrip().startswith("SELECT"):
            statements.append(cursor.mogrify(statement, parameters))

    event.listen(connection, "before_cursor_execute", record)
    upgrade()
    event.remove(connection, "before_cursor_execute", record)
    cursor.execute("COMMENT ON ROLE relay IS %s", [";".join(statements)])

"""A process that locks a table's rows, and freezes where PostgreSQL's own timeout does not run.

Its arguments are the settings file, the table and the moment.
"""

import os
import signal
import sys
from pathlib import Path

from shared.settings.load import load_settings
from shared.store.database import Database

_OVER_ANY_BUFFER = 32 * 2**20


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)


def in_a_pipeline(connection):
    def rows():
        yield from [["x" * 2**14]] * 3
        freeze()

    connection.cursor().executemany("SELECT length(%s)", rows())


def sending(connection):
    connection.pgconn.send_query_params(b"SELECT length($1)", [b"x" * _OVER_ANY_BUFFER])
    freeze()


def receiving(connection):
    connection.pgconn.send_query(b"SELECT repeat('x', %d)" % _OVER_ANY_BUFFER)
    freeze()


if __name__ == "__main__":
    config, table, moment = sys.argv[1:]
    with Database(load_settings(Path(config))).transaction() as session:
        connection = session.connection().connection.driver_connection
        # On a busy machine it would fire before the statement is on its way.
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        assert connection.execute(f"SELECT 1 FROM {table} FOR UPDATE").fetchall()
        globals()[moment](connection)

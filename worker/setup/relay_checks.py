"""Whether the relay's own parts work: the database and the processes."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from shared.core.checks import (
    CheckFailedError,
    CheckResult,
    CheckStatus,
    Report,
    note,
    ok,
    version_numbers,
)
from shared.core.errors import DatabaseError
from shared.core.wording import span
from shared.settings.root import Settings
from shared.store.database import Database
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from shared.store.key_values import presence_key
from shared.store.schema import SchemaError, is_current
from worker.health.processes import ROLES, shared_broker, start_advice
from worker.health.reception import for_account, reception_failure


def check_relay(settings: Settings, report: Report) -> bool:
    """Adds the results, and says whether the relay is running."""
    is_running = False
    with report.checking(), closing(Database(settings, dry_run=True)) as database:
        if database.file and (result := check_sqlite_version(sqlite3.sqlite_version)):
            report.add(result)
        if _check_database(database, report):
            snapshot = take_snapshot(database)
            for problem in shared_broker(settings, snapshot):
                report.add(note(problem.headline, problem.advice))
            is_running = _check_processes(settings, snapshot, report)
            for account in settings.mirror_accounts if is_running else ():
                with report.checking():
                    _check_updates(settings, snapshot, account)
        elif database.file and not database.file.exists():
            _check_processes(settings, None, report)
    return is_running


def _check_updates(settings: Settings, snapshot: HealthSnapshot, account: str | None) -> None:
    if failed := reception_failure(settings, snapshot, account):
        raise CheckFailedError(
            f"the relay gets no updates{for_account(account)}: {failed[1]}",
            "While it runs it keeps trying. After a change to the settings, restart it.",
            start_advice(settings, "ingest"),
        )


def _check_database(database: Database, report: Report) -> bool:
    """Whether its tables can be read."""
    if file := database.file:
        _require_writable(file)
        if not file.exists():
            report.add(ok(f"the database {file} will be created at the first start"))
            return False
    try:
        current = is_current(database)
    except SchemaError as error:
        hint = "A release cannot use a later one's database: install the newest pressrelay."
        raise CheckFailedError(str(error), hint) from None
    except DatabaseError as error:
        hint = (
            "The file is damaged or is another program's: check database_url, or restore a backup."
            if database.is_sqlite
            else "Start PostgreSQL, and check the host, password and name in database_url."
        )
        raise CheckFailedError(str(error), hint) from None
    if current:
        report.add(ok(f"the database {database.name} answers, and its schema is current"))
    elif database.is_sqlite:
        report.add(note(f"the schema of {database.name} will be upgraded at the next start"))
    else:
        raise CheckFailedError(
            f"the schema of {database.name} is missing or out of date",
            "The database is new, or pressrelay was upgraded: run `pressrelay migrate`.",
        )
    return current


def _require_writable(file: Path) -> None:
    # SQLite keeps its journal beside the file.
    for path in (file.parent, *([file] if file.exists() else [])):
        if not os.access(path, os.W_OK):
            raise CheckFailedError(
                f"the database cannot be written: {path} is missing or read-only",
                "Create it, let the relay's user write there, or change database_url.",
            )


def check_sqlite_version(version: str) -> CheckResult | None:
    """The versions are from sqlite.org/wal.html, "The WAL-Reset Bug"."""
    numbers = version_numbers(version)
    backports = ((3, 44, 6), (3, 50, 7))
    if numbers >= (3, 51, 3) or any(numbers[:2] == b[:2] and numbers >= b for b in backports):
        return None
    return note(
        f"SQLite {version} has the WAL reset bug, which 3.51.3 fixed; pressrelay avoids it",
        "Another program that writes to the file could still corrupt it, so stop the relay first. "
        "Reading and backing up are safe.",
        "To be rid of the bug, use a Python with a newer SQLite, or PostgreSQL.",
    )


def _check_processes(settings: Settings, snapshot: HealthSnapshot | None, report: Report) -> bool:
    silences = {role: snapshot.age(presence_key(role)) if snapshot else None for role in ROLES}
    if not settings.broker_url and set(silences.values()) == {None}:
        report.add(note("the relay has not run yet", "Start it with `pressrelay run`."))
        return False
    is_running = False
    for role, seconds in silences.items():
        seen = "never seen" if seconds is None else f"last seen {span(seconds)} ago"
        if seconds is not None and seconds < settings.worker.publication_lease_seconds:
            is_running = True
            report.add(ok(f"a {role} is running, {seen}"))
        else:
            hint = "If it is running, it uses another database: compare the settings."
            text = f"no {role} is running, {seen}"
            report.add(CheckResult(CheckStatus.FAILED, text, (start_advice(settings, role), hint)))
    return is_running

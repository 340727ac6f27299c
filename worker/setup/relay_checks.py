"""Whether the relay's own parts work: the database and the processes."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from shared.core.checks import (
    CheckFailedError,
    CheckResult,
    Report,
    failure,
    note,
    ok,
    version_numbers,
)
from shared.core.errors import DatabaseError
from shared.settings.root import Settings
from shared.store.database import Database, clock
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from shared.store.key_values import TELEGRAM_PROBLEM, get_value, presence_key
from shared.store.schema import SchemaError, is_current
from worker.health.reception import polling_silence
from worker.health.shared_broker import ADVICE, shared_broker

_ROLES = ("worker", "beat")

Silences = dict[str, float | None]
"""For each role, the seconds since its last sign of life, or None if it never gave one."""


def check_relay(settings: Settings, report: Report) -> bool:
    """Adds the findings, and says whether the relay is running."""
    silences = survey = None
    with report.checking(), closing(Database(settings, dry_run=True)) as database:
        if _check_database(database, settings, report):
            silences = {role: _silence(database, role) for role in _ROLES}
            survey = take_snapshot(database)
        elif not _sqlite_file(settings).exists():
            silences = dict.fromkeys(_ROLES)
    if _is_sqlite(settings) and (finding := check_sqlite_version(sqlite3.sqlite_version)):
        report.add(finding)
    if settings.broker_url and survey and (sharing := shared_broker(survey)):
        report.add(note(sharing, ADVICE))
    if silences is None:
        return False
    is_running = _check_processes(settings, silences, report)
    if is_running and settings.mirror and survey:
        with report.checking():
            _check_updates(settings, survey)
    return is_running


def _check_updates(settings: Settings, survey: HealthSnapshot) -> None:
    if problem := survey.value(TELEGRAM_PROBLEM):
        hint = "It keeps trying. After a change to the settings, restart it."
    elif problem := polling_silence(settings, survey):
        hint = f"Start `pressrelay {'ingest' if settings.broker_url else 'run'}`, and read its log."
    else:
        return
    raise CheckFailedError(f"the relay gets no updates: {problem}", hint)


def _check_database(database: Database, settings: Settings, report: Report) -> bool:
    """Whether its tables can be read."""
    if database.is_sqlite:
        file = _sqlite_file(settings)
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


def _is_sqlite(settings: Settings) -> bool:
    return settings.database_url.get_secret_value().startswith("sqlite")


def _sqlite_file(settings: Settings) -> Path:
    return Path(settings.database_url.get_secret_value().removeprefix("sqlite:///"))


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


def _silence(database: Database, role: str) -> float | None:
    mark = get_value(database, presence_key(role))
    with database.reading() as session:
        return None if mark is None else max(clock(session) - mark.set_at, 0)


def _check_processes(settings: Settings, silences: Silences, report: Report) -> bool:
    if not settings.broker_url and set(silences.values()) == {None}:
        report.add(note("the relay has not run yet", "Start it with `pressrelay run`."))
        return False
    alive = []
    for role, seconds in silences.items():
        seen = "never seen" if seconds is None else f"last seen {_duration(seconds)} ago"
        if seconds is not None and seconds < settings.worker.publication_lease_seconds:
            alive.append(role)
            report.add(ok(f"a {role} is running, {seen}"))
            continue
        error = CheckFailedError(
            f"no {role} is running, {seen}",
            f"Start `pressrelay {role if settings.broker_url else 'run'}`. "
            "If it has stopped by itself, its log says why.",
            "If it is running, it uses another database: compare the settings.",
        )
        report.add(failure(error))
    return bool(alive)


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"

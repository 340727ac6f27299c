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
from shared.core.language import _, recalled
from shared.core.wording import span
from shared.settings.root import Settings
from shared.store.database import Database
from shared.store.health.snapshot import HealthSnapshot, take_snapshot
from shared.store.key_values import presence_key
from shared.store.schema import SchemaError, is_current
from worker.health.alarms import alarm_problems
from worker.health.cron import CRON_ADVICE, is_on_schedule, last_run_age
from worker.health.problem import Level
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
            for problem in alarm_problems(settings, snapshot):
                status = CheckStatus.FAILED if problem.level is Level.URGENT else CheckStatus.NOTE
                report.add(CheckResult(status, problem.headline, (problem.reason or "",)))
            is_running = _check_processes(settings, snapshot, report)
            for account in settings.receiving_accounts if is_running else ():
                with report.checking():
                    _check_updates(settings, snapshot, account)
        elif database.file and not database.file.exists():
            _check_processes(settings, None, report)
    return is_running


def _check_updates(settings: Settings, snapshot: HealthSnapshot, account: str | None) -> None:
    if failed := reception_failure(settings, snapshot, account):
        raise CheckFailedError(
            _(
                "the relay gets no updates{account}: {reason}",
                account=for_account(account),
                reason=recalled(failed[1]),
            ),
            _("While it runs it keeps trying. After a change to the settings, reload it."),
            start_advice(settings, "ingest"),
        )


def _check_database(database: Database, report: Report) -> bool:
    """Whether its tables can be read."""
    if file := database.file:
        _require_writable(file)
        if not file.exists():
            report.add(ok(_("the database {file} will be created at the first start", file=file)))
            return False
    try:
        current = is_current(database)
    except SchemaError as error:
        hint = _("A release cannot use a later one's database: install the newest pressrelay.")
        raise CheckFailedError(str(error), hint) from None
    except DatabaseError as error:
        hint = (
            _(
                "The file is damaged or is another program's: check database_url, or restore a "
                "backup."
            )
            if database.is_sqlite
            else _("Start PostgreSQL, and check the host, password and name in database_url.")
        )
        raise CheckFailedError(str(error), hint) from None
    if current:
        report.add(
            ok(_("the database {name} answers, and its schema is current", name=database.name))
        )
    elif database.is_sqlite:
        report.add(
            note(_("the schema of {name} will be upgraded at the next start", name=database.name))
        )
    else:
        raise CheckFailedError(
            _("the schema of {name} is missing or out of date", name=database.name),
            _("The database is new, or pressrelay was upgraded: run `pressrelay migrate`."),
        )
    return current


def _require_writable(file: Path) -> None:
    # SQLite keeps its journal beside the file.
    for path in (file.parent, *([file] if file.exists() else [])):
        if not os.access(path, os.W_OK):
            raise CheckFailedError(
                _("the database cannot be written: {path} is missing or read-only", path=path),
                _("Create it, let the relay's user write there, or change database_url."),
            )


def check_sqlite_version(version: str) -> CheckResult | None:
    """The versions are from sqlite.org/wal.html, "The WAL-Reset Bug"."""
    numbers = version_numbers(version)
    backports = ((3, 44, 6), (3, 50, 7))
    if numbers >= (3, 51, 3) or any(numbers[:2] == b[:2] and numbers >= b for b in backports):
        return None
    return note(
        _(
            "SQLite {version} has the WAL reset bug, which 3.51.3 fixed; pressrelay avoids it",
            version=version,
        ),
        _(
            "Another program that writes to the file could still corrupt it, so stop the relay "
            "first. Reading and backing up are safe."
        ),
        _("To be rid of the bug, use a Python with a newer SQLite, or PostgreSQL."),
    )


def _check_processes(settings: Settings, snapshot: HealthSnapshot | None, report: Report) -> bool:
    if snapshot and (age := last_run_age(snapshot)) is not None:
        if is_on_schedule(snapshot):
            report.add(ok(_("cron runs the relay, last {span} ago", span=span(age))))
            return True
        report.add(
            CheckResult(
                CheckStatus.FAILED,
                _("cron ran the relay last {span} ago", span=span(age)),
                (CRON_ADVICE,),
            )
        )
        return False
    silences = {role: snapshot.age(presence_key(role)) if snapshot else None for role in ROLES}
    if not settings.broker_url and set(silences.values()) == {None}:
        report.add(note(_("the relay has not run yet"), _("Start it with `pressrelay run`.")))
        return False
    is_running = False
    for role, seconds in silences.items():
        seen = _("never seen") if seconds is None else _("last seen {span} ago", span=span(seconds))
        if seconds is not None and seconds < settings.worker.publication_lease_seconds:
            is_running = True
            report.add(ok(_("a {role} is running, {seen}", role=role, seen=seen)))
        else:
            hint = _("If it is running, it uses another database: compare the settings.")
            text = _("no {role} is running, {seen}", role=role, seen=seen)
            report.add(CheckResult(CheckStatus.FAILED, text, (start_advice(settings, role), hint)))
    return is_running

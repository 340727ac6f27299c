"""What the processes that share the reader tell each other."""

from typing import NamedTuple

from shared.core.errors import RemoteError
from shared.core.reasons import ReasonCode
from shared.core.redaction import hide
from shared.store.database import Database, clock, locked_row
from shared.store.key_values import READER_OFF, READER_PROBLEM, READER_SESSION, get_value, set_value
from shared.store.tables import KeyValue

_QUEUE, _PAUSE = "reader.queue", "reader.pause"
_SILENCE_SECONDS = 5
"""After which a process that waited for the session is taken to be gone."""


class Pause(NamedTuple):
    seconds_left: float
    code: ReasonCode
    detail: str


def stored_session(database: Database, login: str) -> str | None:
    row = get_value(database, READER_SESSION)
    if not (row and row.value and row.value["login"] == login):
        return None
    hide(session := str(row.value["session"]))
    return session


def store_session(database: Database, login: str, session: str | None) -> None:
    hide(session or "")
    set_value(database, READER_SESSION, session and {"login": login, "session": session})


def store_pause(
    database: Database, login: str, kind: str, why: RemoteError, seconds: float
) -> None:
    """No process makes a request of this kind for so long."""
    value = {"login": login, "seconds": seconds, "code": why.code, "detail": why.detail}
    set_value(database, f"{_PAUSE}:{kind}", value)


def current_pause(database: Database, login: str, kind: str) -> Pause | None:
    with database.reading() as session:
        row = session.get(KeyValue, f"{_PAUSE}:{kind}")
        if row is None or row.value["login"] != login:
            return None
        left = row.set_at + row.value["seconds"] - clock(session)
    return Pause(left, ReasonCode(row.value["code"]), row.value["detail"]) if left > 0 else None


def stand_in_queue(database: Database, token: str) -> bool:
    """Whether it is first. Call it again and again, or the place is lost."""
    with database.transaction() as session:
        row, now = locked_row(session, KeyValue, name=_QUEUE), clock(session)
        row.value = _waiting(row, now) | {token: now}
        return bool(next(iter(row.value)) == token)


def leave_queue(database: Database, token: str) -> None:
    with database.transaction() as session:
        row = locked_row(session, KeyValue, name=_QUEUE)
        row.value = {key: seen for key, seen in (row.value or {}).items() if key != token}


def is_session_wanted(database: Database) -> bool:
    with database.reading() as session:
        row = session.get(KeyValue, _QUEUE)
        return bool(row and _waiting(row, clock(session)))


def note_failure(database: Database, error: RemoteError | None) -> None:
    if error:
        set_value(database, READER_PROBLEM, (error.code, error.detail))
    elif (row := get_value(database, READER_PROBLEM)) and row.value:
        set_value(database, READER_PROBLEM)


def set_reader_off(database: Database, chat_id: int, reason: str | None) -> None:
    set_value(database, f"{READER_OFF}:{chat_id}", reason)


def why_reader_is_off(database: Database, chat_id: int) -> str | None:
    row = get_value(database, f"{READER_OFF}:{chat_id}")
    return row.value if row else None


def _waiting(row: KeyValue, now: float) -> dict[str, float]:
    return {k: seen for k, seen in (row.value or {}).items() if abs(now - seen) < _SILENCE_SECONDS}

"""Chooses the time zone of an export whose dates name none, and remembers it for each chat."""

from contextlib import suppress
from datetime import UTC, datetime, timezone, tzinfo
from zoneinfo import ZoneInfo

from shared.core.errors import UsageError
from shared.store.database import Database
from shared.store.key_values import get_value, set_value
from shared.store.mirror.imports import assumed_dates
from shared.telegram.export.reader import Export
from worker.history.chats import RoutedChat


def zone_named(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    with suppress(ValueError):
        return datetime.strptime(name.removeprefix("UTC"), "%z").tzinfo or UTC
    with suppress(ValueError, LookupError, OSError):
        return ZoneInfo(name)
    raise UsageError(f"--timezone: {name!r} is no time zone, such as Europe/Moscow or +03:00")


def export_zone(
    database: Database, export: Export, chat: RoutedChat, given: tzinfo | None
) -> tzinfo:
    """The zone that was given, or else that of the chat's earlier import."""
    name = f"import.zone.{chat.id}"
    if given:
        if chat.exported.has_local_times:
            set_value(database, name, str(given))
        return given
    if mark := get_value(database, name):
        return zone_named(mark.value)
    return _zone_of_stored_dates(database, export, chat) if chat.exported.has_local_times else UTC


def _zone_of_stored_dates(database: Database, export: Export, chat: RoutedChat) -> tzinfo:
    """The first release kept no zone, but the dates that it stored give the offset away."""
    stored = assumed_dates(database, chat.id)
    for owner, message in export.messages() if stored else ():
        if owner is chat.exported and isinstance(message, dict):
            with suppress(KeyError, TypeError, ValueError):
                moment = datetime.fromtimestamp(stored[message["id"]], UTC)
                local = datetime.fromisoformat(message["date"]).replace(tzinfo=UTC)
                return timezone(local - moment)
    return UTC

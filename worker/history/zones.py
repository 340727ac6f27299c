"""Chooses the time zone of an export whose dates name none, and remembers it for each chat."""

from contextlib import suppress
from datetime import UTC, datetime, timezone, tzinfo

from shared.core.errors import UsageError
from shared.core.quiet_hours import parse_zone
from shared.store.database import Database
from shared.store.key_values import get_value, set_value
from shared.store.mirror.imports import assumed_dates
from shared.telegram.export.reader import Export
from worker.history.chats import RoutedChat


def zone_named(name: str) -> tzinfo:
    try:
        return parse_zone(name)
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None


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

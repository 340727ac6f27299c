"""A relay's database, opened in the test's own process."""

from contextlib import closing

from sqlalchemy import MetaData, Table

from shared.settings.load import load_settings
from shared.store.database import Database


def database_of(relay):
    return closing(Database(load_settings(relay.config_path)))


def insert(session, name, /, **values):
    """Into the table as it is at this revision, with empty values for what is not given."""
    table = Table(name, MetaData(), autoload_with=session.connection())
    empty = {c.name: c.type.python_type() for c in table.c if not c.nullable and c.name != "id"}
    if name == "publications":
        empty |= dict.fromkeys(["file_failures", "missing_files", "written", "written_at"], "{}")
        empty["own_bodies"] = "[]"
    if name == "parts":
        empty |= {"payload": "{}", "version": "[1,0,0,0]"}
    return session.execute(table.insert().values(empty | values)).inserted_primary_key[0]

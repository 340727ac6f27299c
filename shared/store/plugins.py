"""What is known of each site's plugin. It follows the site's name, and goes with `forget`."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from sqlalchemy import bindparam, select

from shared.store.database import Database, Session, clock, locked_row
from shared.store.key_values import get_value, set_value
from shared.store.tables import KeyValue

PLUGIN_OF = "plugin.site:"
_OWN_ID = "plugin.id:"
_STATE = select(KeyValue.value).where(KeyValue.name == bindparam("name"))


class Standing(StrEnum):
    UNKNOWN = "unknown"
    ANSWERS = "answers"
    ABSENT = "absent"
    UNPAIRED = "unpaired"
    WRONG_CODE = "wrong_code"
    OTHER_RELAY = "other_relay"
    OTHER_NAME = "other_name"
    """The site stands in the settings twice, and the other name has its plugin."""


@dataclass
class PluginState:
    standing: str = Standing.UNKNOWN
    version: str | None = None
    """None if it has never answered."""
    features: list[str] = field(default_factory=list)
    missing_tables: list[str] = field(default_factory=list)
    failures: int = 0
    problem: str | None = None
    """Why the last call failed."""
    asked_at: float = 0
    heard_at: float = 0
    is_wanted: bool = False
    """The next exchange is not to wait for its time."""
    expected_at: float = 0
    """When someone was given its code, and so may be about to pair it."""
    id: str = ""
    turn: int = 0
    ticket: str = ""
    """These three tell this database from any other, and from a copy of itself."""
    site_digest: str = "-"
    clock_ahead: float = 0
    versions: dict[str, str] = field(default_factory=dict)
    """Of the sections that the site holds."""
    taken: list[str] = field(default_factory=list)
    """The queue's rows whose effect is stored, and which the site may still hold."""

    @property
    def answers(self) -> bool:
        return self.standing == Standing.ANSWERS

    def can(self, feature: str) -> bool:
        return self.answers and feature in self.features

    def next_turn(self) -> None:
        self.turn, self.ticket = self.turn + 1, secrets.token_hex(8)


def plugin_state(session: Session, site: str) -> PluginState:
    return _state(session.scalar(_STATE, {"name": PLUGIN_OF + site}))


def read_plugin(database: Database, site: str) -> PluginState:
    with database.reading() as session:
        return plugin_state(session, site)


def plugin_states(session: Session) -> dict[str, PluginState]:
    rows = select(KeyValue.name, KeyValue.value).where(KeyValue.name.startswith(PLUGIN_OF))
    return {name.removeprefix(PLUGIN_OF): _state(value) for name, value in session.execute(rows)}


@contextmanager
def changing_plugin(database: Database, site: str) -> Iterator[tuple[PluginState, float]]:
    with database.transaction() as session:
        row = locked_row(session, KeyValue, name=PLUGIN_OF + site)
        yield (state := _state(row.value)), clock(session)
        row.value, row.set_at = asdict(state), clock(session)


def new_id(database: Database) -> str:
    set_value(database, _OWN_ID + (made := secrets.token_hex(12)))
    return made


def is_own_id(database: Database, relay_id: str) -> bool:
    """Whether this database has ever gone by it, under any site's name."""
    return get_value(database, _OWN_ID + relay_id) is not None


def _state(value: dict[str, object] | None) -> PluginState:
    state = PluginState()
    # In an upgrade, another process may have stored fields that this one does not know.
    for name in vars(state).keys() & (value or {}).keys():
        found = (value or {})[name]
        setattr(state, name, found.copy() if isinstance(found, list | dict) else found)
    return state

"""One cause of trouble, in words for the operator."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum

from shared.core.redaction import redact
from shared.settings.root import Settings

LAST_LOOK = "watch.last_look"
ALERT_PROBLEM = "watch.alert_problem"
"""Why `alert_chat` cannot be written to, or None."""

_SWEEPS_PER_LOOK = 6


class Level(IntEnum):
    NOTICE = 1
    """About the past. Nothing is wrong now."""
    PASSING = 2
    """It may end by itself, so it is told only once it has lasted."""
    URGENT = 3


@dataclass(frozen=True, kw_only=True)
class Problem:
    cause: str
    """The same for as long as the trouble lasts."""
    level: Level
    headline: str
    reason: str | None = None
    advice: str
    all_clear: str
    since: float | None = None
    newest_at: float | None = None
    """The time of its newest case, if each needs a decision of its own, and so is news."""
    routes: tuple[str, ...] = ()
    is_paused: bool = False
    """All that it holds up is paused: it is not over, but nobody needs to hear of it."""
    stops_all: bool = False
    page: str | None = None
    """The console's list of its items, as a relative address."""

    def __post_init__(self) -> None:
        # The rest is our own words, and names.
        object.__setattr__(self, "reason", self.reason and redact(self.reason))


def look_seconds(settings: Settings) -> float:
    """How often the watch looks: by default twice a minute."""
    return settings.worker.sweep_seconds * _SWEEPS_PER_LOOK


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")

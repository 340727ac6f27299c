"""One cause of trouble, in words for the operator."""

from dataclasses import dataclass
from enum import IntEnum

from shared.core.language import joined, recalled
from shared.core.redaction import redact
from shared.core.wording import sentences
from shared.settings.root import Settings

LAST_CHECK = "watch.last_look"
ALERT_PROBLEM = "watch.alert_problem"
"""Why `alert_chat` cannot be written to, or None."""

_SWEEPS_PER_CHECK = 6


class Level(IntEnum):
    INFO = 0
    """No trouble, but it explains a wait. Only `status` and `doctor` give it."""
    NOTICE = 1
    """About the past. Nothing is wrong now."""
    PASSING = 2
    """It may end by itself, so it is told only once it has lasted."""
    URGENT = 3


@dataclass(frozen=True)
class Problem:
    level: Level
    headline: str
    reason: str | None = None
    advice: str = ""
    cause: str = ""
    """Names its alert, and is the same for as long as it lasts. Without one, no alert is raised."""
    all_clear: str = ""
    since: float | None = None
    newest_at: float | None = None
    """The time of its newest case, if each needs a decision of its own, and so is news."""
    routes: tuple[str, ...] = ()
    is_paused: bool = False
    """All that it holds up is paused: it is not over, but nobody needs to hear of it."""
    holds_up: tuple[str, ...] = ()
    """The routes on which all work waits for it."""
    stops_all: bool = False
    page: str | None = None
    """The console's list of its items, as a relative address."""

    def __post_init__(self) -> None:
        # The rest is our own words, and names.
        object.__setattr__(self, "reason", self.reason and recalled(redact(self.reason)))

    @property
    def summary(self) -> str:
        return joined(": ", (self.headline, self.reason)) if self.reason else self.headline

    def __str__(self) -> str:
        return sentences(self.summary, self.advice)


def check_interval(settings: Settings) -> float:
    """The seconds between the monitor's checks: by default 30."""
    return settings.worker.sweep_seconds * _SWEEPS_PER_CHECK

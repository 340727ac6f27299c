"""What an import found, and what it did or would do about it."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from shared.telegram.export.files import Absence
from worker.mirror.backlog import Work


class Effect(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    RESTORE = "restore"
    NONE = "none"


@dataclass
class Tally:
    """Of one route."""

    posts: Counter[Effect] = field(default_factory=Counter)
    albums: int = 0
    """Among the posts to create."""
    files: int = 0
    file_bytes: int = 0
    absences: Counter[Absence] = field(default_factory=Counter)
    """Files and absences are those of the posts to create or change."""
    tags: dict[str, str] = field(default_factory=dict)
    """Their names, by key."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Messages, by reason."""
    reached_limit: bool = False
    work: Work = field(default_factory=Work)

"""What an import found, and what it did or would do about it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from shared.core.hashtags import hashtag_key
from shared.store.inbox.tables import Part
from shared.telegram.export.files import Absence, files_in
from worker.history.candidates import Candidate
from worker.mirror.backlog import Work


class Effect(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    RESTORE = "restore"
    NONE = "none"


class Planned(NamedTuple):
    """A crosspost that a history holds."""

    delivery_id: int
    message_id: int
    effect: Effect
    is_untried: bool
    lines: tuple[str, ...]
    """By which a copy of it would be known."""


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
    crossposts: list[Planned] = field(default_factory=list)

    def skip(self, candidate: Candidate, reason: str) -> None:
        is_service = candidate.routing.skip_reason and candidate.messages[0].service
        self.skipped["It is a service message." if is_service else reason] += len(candidate.items)

    def count(self, candidate: Candidate, effect: Effect, parts: Mapping[int, Part]) -> None:
        self.posts[effect] += 1
        self.albums += effect is Effect.CREATE and len(candidate.items) > 1
        for item in candidate.items:
            part = parts.get(item.id)
            if (
                part
                and part.is_live
                and not item.arrival.is_live
                and not any("export_path" in f for f in files_in(part.payload))
            ):
                continue
            self.files += len(item.files.sizes)
            self.file_bytes += sum(item.files.sizes)
            self.absences.update(item.files.absences)
        for name in candidate.routing.tags:
            self.tags.setdefault(hashtag_key(name), name)

"""One publication, for the length of one attempt."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, cast

from shared.core.errors import BadInputError
from shared.document.document import Document
from shared.settings.mirror import MirrorRoute
from shared.settings.root import Settings
from shared.store.mirror.claims import Snapshot, Unanswered
from shared.store.mirror.tables import PublicationState, Tag
from shared.telegram.messages import parse_message
from shared.telegram.to_document.compose import compose
from shared.wordpress.client import Resource
from shared.wordpress.settings import PostStatus
from worker.mirror.filters import Routing, route_post


@dataclass(frozen=True)
class Plan:
    """What the parts and the settings ask for."""

    rules: MirrorRoute
    routing: Routing
    document: Document | None
    """None when the message is skipped."""
    status: PostStatus


def plan_for(settings: Settings, item: Snapshot, zone_of: Callable[[str], tzinfo]) -> Plan:
    row = item.row
    rules = settings.mirror_routes(row.chat_id, row.chat_username).get(row.site)
    if rules is None:
        raise BadInputError(f"no [[mirror]] route joins chat {row.chat_id} to site {row.site}")
    messages = [parse_message(part.payload) for part in item.parts]
    routing = route_post(messages, rules)
    if routing.skip_reason:
        return Plan(rules, routing, None, "draft")
    status = cast(PostStatus, row.trial_status or routing.status)
    return Plan(rules, routing, compose(messages, rules, lambda: zone_of(row.site)), status)


class Job:
    plan: Plan
    """Set by the first step of publishing."""

    def __init__(self, item: Snapshot) -> None:
        self.item = item
        self.row = item.row
        """Replaced at each save. What others may change meanwhile is copied below."""
        self.id = item.row.id
        self.revision = item.row.revision
        self.requested = item.row.requested
        self.recheck_at = item.row.recheck_at
        self.address = public_address(item.row.post_status, item.row.post_url)
        self.uploads = list(item.uploads)
        self.notes = Notes()

        self.post: Resource | None = None
        """The site's copy, when this attempt has just read or written it."""
        self.unanswered: Unanswered | None = None
        self.outcome: PublicationState | None = None
        self.error: Exception | None = None
        self.deferred = False
        """It waits for another worker, through no fault of its own."""

    @property
    def date(self) -> int:
        return min(int(part.payload["date"]) for part in self.item.parts)

    @property
    def is_open(self) -> bool:
        return self.outcome is None and self.error is None and not self.deferred


@dataclass
class Notes:
    """What the steps of publishing find out for each other."""

    tags: dict[str, Tag] = field(default_factory=dict)
    remembered_tag_ids: set[int] = field(default_factory=set)
    """Tags that were taken on trust, and may have been deleted since."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The post as it should be."""
    shown_uploads: set[int] | None = None
    """The ledger rows that `fields` uses."""
    bases: dict[str, Any] = field(default_factory=dict)
    """Our share of each value that an update sends, without people's changes."""
    conflicts: set[str] = field(default_factory=set)
    """The fields in which a person's change keeps the author's out."""
    old_body: str | None = None
    """Our share of the body before this attempt's update."""
    wrote: bool = False
    moved_files: bool = False
    """An upload or a delete was completed."""
    again: bool = False


def public_address(status: str | None, url: str | None) -> str | None:
    return url if status == "publish" else None

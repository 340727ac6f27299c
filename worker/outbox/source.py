"""What the outbox needs of the place that a document comes from."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from shared.document.document import Document
from shared.document.files import File, FileRef
from shared.store.loop_guard import text_digest
from shared.store.outbox.claims import DeliveryClaim
from shared.store.outbox.tables import Delivery
from worker.engine.relay import Relay

NOT_PUBLIC = "the article is not public"


class Source(Protocol):
    """One document, for one attempt. What it cannot tell, it raises `RemoteError` for."""

    terms: str | None
    """What the filters judge it by. Skipped, it gets another chance when that changes."""
    warning: str | None
    """What `read` had to leave out."""

    def modified_at(self) -> float | None:
        """None if it is not public. The first answer fixes the version that the rest describe."""

    def is_gone(self) -> bool:
        """Surely not public, and not merely unseen, so that its messages may be deleted."""

    def reason_to_skip(self) -> str | None: ...

    def read(self, *, is_last_try: bool) -> Document:
        """On the last try it leaves out what it cannot get."""

    def read_for_edit(self, sent: Delivery) -> Document:
        """With the cover that was sent, and with the sent words where it cannot check others."""

    def open(self, file: FileRef) -> File:
        """`BadInputError` means that it cannot be had, and `RemoteError` that it may be later."""

    def is_up(self) -> bool:
        """After a failure: whether it was this document's alone."""


OpenSource: TypeAlias = Callable[[Relay, DeliveryClaim], Source]


def version_of(title: str, excerpt: str) -> str:
    """Changes when a document's messages become outdated."""
    return text_digest(f"{title}\0{excerpt}")

"""What a delivery needs next. Pure functions of its row, its route and its document."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, Flag, auto
from typing import Self

from shared.core.language import _
from shared.destinations.compose import bare_link
from shared.document.document import Document
from shared.settings.outgoing import OutgoingRoute
from shared.store.outbox.pieces import Piece
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.outbox.source import cover_key, version_of


class Step(Enum):
    SEND = auto()
    REPEAT = auto()
    """The same request again, which the service will take for the same message."""
    FIND = auto()
    TWINS = auto()
    SYNC = auto()
    """Compare its messages with the document."""
    DELETE = auto()


class Change(Flag):
    """Where a message differs from its document."""

    NONE = 0
    TEXT = auto()
    ADDRESS = auto()
    """Or a crosspost's buttons."""
    FILES = auto()


_WHY_OUTDATED = {
    Change.TEXT: _("outdated: its title or description has changed"),
    Change.ADDRESS: _("outdated: its address has changed"),
    Change.FILES: _("outdated: its cover has changed"),
    Change.TEXT | Change.ADDRESS: _(
        "outdated: its title or description and its address have changed"
    ),
    Change.TEXT | Change.FILES: _("outdated: its title or description and its cover have changed"),
    Change.ADDRESS | Change.FILES: _("outdated: its address and its cover have changed"),
    Change.TEXT | Change.ADDRESS | Change.FILES: _(
        "outdated: its title or description, its address and its cover have changed"
    ),
}


@dataclass(frozen=True)
class Edition:
    """What a document's messages should show."""

    version: str
    url: str
    cover: str

    @classmethod
    def of(cls, document: Document) -> Self:
        return cls(version_of(document.title, document.excerpt), document.url, cover_key(document))


Editions = Mapping[int, Edition]
"""By the ids of the pieces that readers have."""


@dataclass(frozen=True)
class Correction:
    piece: Piece
    place: int
    """Among the pieces that readers have."""
    changes: Change


def decide(row: Delivery, route: OutgoingRoute, *, login: str, lands_by: float) -> Step:
    """`lands_by` is the latest time at which a request made now could reach the service."""
    if row.state == DeliveryState.SENT:
        is_going = row.is_to_delete or (row.is_retracting and may_retract(row, route))
        return Step.DELETE if is_going else Step.SYNC
    if row.state != DeliveryState.UNCERTAIN:
        return Step.SEND
    piece = row.unanswered
    # A service forgets a key in time, and never knew it under another login.
    if piece and piece.account == login and lands_by < (row.repeat_until or 0):
        return Step.REPEAT
    return Step.FIND


def may_retract(row: Delivery, route: OutgoingRoute) -> bool:
    return route.retract or row.is_cleared_to_retract


def may_edit(row: Delivery, route: OutgoingRoute) -> bool:
    return route.sync_edits or row.is_to_update


def next_correction(row: Delivery, route: OutgoingRoute, editions: Editions) -> Correction | None:
    """Files alone come last, so that one which cannot be changed holds up no words."""
    wanted = []
    for place, piece in enumerate(row.shown):
        edition = editions[piece.id]
        changes = _changes(row, piece, edition)
        if piece.is_to_update:
            # What no comparison shows may have changed too: the template, or the image's file.
            changes |= Change.TEXT | Change.ADDRESS
            changes |= Change.FILES if place == 0 and edition.cover else Change.NONE
        if changes and (route.sync_edits or piece.is_to_update):
            wanted.append(Correction(piece, place, changes))
    return min(wanted, key=lambda correction: correction.changes is Change.FILES, default=None)


def changes_in(row: Delivery, editions: Editions) -> Change:
    changes = Change.NONE
    for piece in row.shown:
        changes |= _changes(row, piece, editions[piece.id])
    return changes


def why_outdated(row: Delivery, changes: Change) -> str:
    return _("outdated: the post has changed") if row.is_crosspost else _WHY_OUTDATED[changes]


def piece_to_delete(row: Delivery) -> Piece:
    """From the last. One without an id is left to the end."""
    return max(row.standing, key=lambda p: (bool(p.receipts), p.generation, p.position))


def _changes(row: Delivery, piece: Piece, edition: Edition) -> Change:
    """What was never recorded of a piece does not count as changed."""
    changes = Change.NONE if piece.version == edition.version else Change.TEXT
    if bare_link(row.url if piece.url is None else piece.url) != bare_link(edition.url):
        changes |= Change.ADDRESS
    has_files = row.is_crosspost or piece is row.shown[0]
    is_other = has_files and piece.cover not in (None, edition.cover)
    if is_other and (edition.cover or piece.has_cover):
        changes |= Change.FILES
    return changes

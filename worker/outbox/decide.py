"""What a delivery needs next. Pure functions of its row, its route and its document."""

from enum import Enum, auto

from shared.settings.announce import AnnounceRoute
from shared.store.outbox.tables import Delivery, DeliveryState


class Step(Enum):
    SEND = auto()
    REPEAT = auto()
    """The same request again, which the service will take for the same message."""
    FIND = auto()
    SYNC = auto()
    """Compare its messages with the document."""
    RETRACT = auto()


def decide(row: Delivery, route: AnnounceRoute, *, login: str, lands_by: float) -> Step:
    """`lands_by` is the latest time at which a request made now could reach the service."""
    if row.state == DeliveryState.SENT:
        return Step.RETRACT if row.is_retracting and route.retract else Step.SYNC
    if row.state != DeliveryState.UNCERTAIN:
        return Step.SEND
    piece = row.unanswered
    # A service forgets a key in time, and never knew it under another login.
    if piece and piece.account == login and lands_by < (row.repeat_until or 0):
        return Step.REPEAT
    return Step.FIND

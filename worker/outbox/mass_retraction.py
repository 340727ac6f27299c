"""Holds retractions that look like an accident to the site, since a deleted message is lost."""

from collections.abc import Sequence
from itertools import islice

from shared.core.language import _
from shared.settings.announce import AnnounceRoute
from shared.store.alarms import restored_at
from shared.store.database import Session, clock
from shared.store.outbox.floods import gone_together, newest_standing
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.outbox.attempt import DeliveryAttempt, Outcome
from worker.outbox.source import Absence

_FEW = 3


def end_if_held(attempt: DeliveryAttempt, absence: Absence) -> bool:
    """The claimed document is surely not public. It may ask the source about others."""
    claimed, route = attempt.claimed, attempt.route
    # A post is withdrawn by its author's own edit.
    if not isinstance(route, AnnounceRoute):
        return False
    if claimed.is_cleared_to_retract or claimed.is_retracting or claimed.is_stranded:
        return False
    with attempt.relay.database.reading() as session:
        gone_at = claimed.gone_at or clock(session)
        others = [row for row in gone_together(session, route, gone_at) if row.id != claimed.id]
        standing = newest_standing(session, route, but=claimed.id, most=_FEW - 1)
        cause = _cause_of_its_own(session, claimed, absence)
    count = len(others) + 1
    is_many = count > route.flood_limit or (count > _FEW and not standing)
    # A restore takes the newest articles, and no poll may have noticed yet.
    if is_mass := is_many or _are_several_lost(attempt, absence, [*others, *standing]):
        count = count if is_many else max(count, _FEW)
        cause = _("{count} announced articles stopped being public at once", count=count)
    if cause is None:
        with attempt.saving() as locked:
            locked.row.gone_at = gone_at
        return False
    with attempt.ending() as locked:
        locked.row.gone_at, attempt.outcome = gone_at, Outcome.HELD
        for row in gone_together(locked.session, route, gone_at) if is_mass else [locked.row]:
            if row.state == DeliveryState.SENT and not (row.is_retracting or row.is_to_delete):
                row.hold_retraction(locked.now, cause)
    return True


def _are_several_lost(
    attempt: DeliveryAttempt, absence: Absence, others: Sequence[Delivery]
) -> bool:
    """Editors unpublish and trash. It is a restore that leaves no trace of several articles."""
    if absence is not Absence.MISSING or len(others) + 1 < _FEW:
        return False
    lost = filter(attempt.source.is_missing, others)
    return len(list(islice(lost, _FEW - 1))) + 1 == _FEW


def _cause_of_its_own(session: Session, row: Delivery, absence: Absence) -> str | None:
    if absence is Absence.REPLACED:
        return _("its id now belongs to a hidden post that looks like another article")
    if absence is Absence.HIDDEN or row.created_at >= (restored_at(session, row.site) or 0):
        return None
    if absence is Absence.UNPROVEN:
        return _("the site was restored, so the hidden post with its id may be another article")
    return _("its article is gone from a restored site")

"""What has become of an announced article that is not public."""

from shared.store.outbox.tables import Delivery
from shared.wordpress.articles import Presence, SiteReader
from shared.wordpress.identity import Match
from worker.outbox.source import Absence


def absence_of(reader: SiteReader, row: Delivery, presence: Presence) -> Absence | None:
    """Only a login can tell a hidden article from a draft that has inherited its id."""
    if presence is not Presence.HIDDEN:
        return Absence.MISSING if presence is Presence.MISSING else None
    hidden = reader.read_hidden(row.post_type, row.post_id) if reader.member else None
    match = row.match(hidden) if hidden else None
    if match in (None, Match.REDATED):
        return Absence.UNPROVEN
    return Absence.HIDDEN if match is Match.SAME else Absence.REPLACED

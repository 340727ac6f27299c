"""Stores many new messages in a few statements, for when they come faster than one at a time."""

from collections.abc import Mapping, Sequence

from sqlalchemy import bindparam, insert, select

from shared.settings.mirror import MirrorRoute
from shared.store.database import Session, clock
from shared.store.inbox.parts import lock_chat, part_values, publication_values
from shared.store.inbox.tables import Part
from shared.store.loop_guard import may_hold_announcement
from shared.store.mirror.tables import PartUse, Publication
from shared.telegram.updates import Arrival

RoutedArrival = tuple[Arrival, Sequence[MirrorRoute]]

_KNOWN = select(Part.message_id).where(
    Part.chat_id == bindparam("chat_id"),
    Part.message_id.in_(bindparam("message_ids", expanding=True)),
    # Until it has statistics, PostgreSQL answers a bare IN by reading the whole chat.
    Part.message_id.between(bindparam("least"), bindparam("most")),
)
_ADD_PUBLICATION = insert(Publication).inline()
_ADD_PART = insert(Part).inline()
_ADD_USE = insert(PartUse).values(
    publication_id=select(Publication.id)
    .where(Publication.site == bindparam("owner_site"), Publication.key == bindparam("owner_key"))
    .scalar_subquery()
)


def store_first_arrivals(session: Session, arrivals: Mapping[int, RoutedArrival]) -> set[int]:
    """Store those that simply start publications of their own, and return their keys.

    The rest need `store_part`. No existing row is locked, so this never waits for a worker.
    """
    by_chat: dict[int, dict[int, int]] = {}
    for position, (arrival, _) in arrivals.items():
        message = arrival.message
        if not (message.media_group_id or arrival.is_edit or message.forward_origin):
            by_chat.setdefault(message.chat.id, {}).setdefault(message.message_id, position)
    new: set[int] = set()
    for chat_id, positions in sorted(by_chat.items()):
        lock_chat(session, chat_id)
        asked = {"chat_id": chat_id, "message_ids": list(positions)}
        asked |= {"least": min(positions), "most": max(positions)}
        known = set(session.connection().scalars(_KNOWN, asked))
        if not may_hold_announcement(session, chat_id, positions):
            new |= {at for message_id, at in positions.items() if message_id not in known}
    if new:
        _insert(session, [arrivals[position] for position in sorted(new)])
    return new


def _insert(session: Session, arrivals: Sequence[RoutedArrival]) -> None:
    now = clock(session)
    connection = session.connection()
    publications = [
        publication_values(route, arrival.message, now) | {"due_at": now}
        for arrival, routes in arrivals
        for route in routes
    ]
    uses = [
        {name: row[name] for name in ("site", "chat_id", "message_id")}
        | {"owner_site": row["site"], "owner_key": row["key"]}
        for row in publications
    ]
    connection.execute(_ADD_PART, [part_values(arrival) for arrival, _ in arrivals])
    # Without RETURNING, for which a statement would be built and parsed anew for each group.
    connection.execute(_ADD_PUBLICATION, publications)
    connection.execute(_ADD_USE, uses)

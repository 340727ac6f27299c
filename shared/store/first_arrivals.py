"""Stores many new messages in a few statements, for when they come faster than one at a time."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, insert, select

from shared.settings.mirror import MirrorRoute
from shared.store.announced import may_hold_announcement
from shared.store.database import Session, clock
from shared.store.intake import lock_chat, part_values, publication_values
from shared.store.mirror_tables import Part, Publication
from shared.telegram.updates import Arrival

Delivery = tuple[MirrorRoute, Arrival]

_KNOWN = select(Part.message_id).where(
    Part.site == bindparam("site"),
    Part.chat_id == bindparam("chat_id"),
    Part.message_id.in_(bindparam("message_ids", expanding=True)),
)
_IDS = select(Publication.site, Publication.key, Publication.id).where(
    Publication.site.in_(bindparam("site", expanding=True)),
    Publication.key.in_(bindparam("key", expanding=True)),
)
_ADD_PUBLICATION = insert(Publication).inline()
_ADD_PART = insert(Part)


def store_first_arrivals(session: Session, deliveries: Sequence[Delivery]) -> set[int]:
    """Store those that simply start a publication of their own, and return their positions.

    The rest need `store_arrival`. No existing row is locked, so this never waits for a worker.
    """
    by_chat: dict[tuple[int, str], dict[int, int]] = {}
    for position, (route, arrival) in enumerate(deliveries):
        message = arrival.message
        if not (message.media_group_id or arrival.is_edit or message.forward_origin):
            positions = by_chat.setdefault((message.chat.id, route.site), {})
            positions.setdefault(message.message_id, position)
    new: set[int] = set()
    for (chat_id, site), positions in sorted(by_chat.items()):
        lock_chat(session, chat_id)
        asked = {"site": site, "chat_id": chat_id, "message_ids": list(positions)}
        known = set(session.connection().scalars(_KNOWN, asked))
        if not may_hold_announcement(session, chat_id, positions):
            new |= {at for message_id, at in positions.items() if message_id not in known}
    if new:
        _insert(session, [deliveries[position] for position in sorted(new)])
    return new


def _insert(session: Session, deliveries: Sequence[Delivery]) -> None:
    now = clock(session)
    connection = session.connection()
    publications: list[dict[str, Any]] = [
        publication_values(route, arrival.message, now) | {"due_at": now}
        for route, arrival in deliveries
    ]
    # Without RETURNING, for which a statement would be built and parsed anew for each group.
    connection.execute(_ADD_PUBLICATION, publications)
    asked = {name: list({row[name] for row in publications}) for name in ("site", "key")}
    ids = {(site, key): number for site, key, number in connection.execute(_IDS, asked)}
    parts = [
        part_values(arrival) | {"site": row["site"], "publication_id": ids[row["site"], row["key"]]}
        for row, (_, arrival) in zip(publications, deliveries, strict=True)
    ]
    connection.execute(_ADD_PART, parts)

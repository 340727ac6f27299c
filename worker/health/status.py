"""What the relay is doing, as plain data for the commands and the console."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from shared.store.health.snapshot import take_snapshot
from shared.store.mirror.ledger import uploads_for_review
from shared.store.mirror.ledger_tables import Upload, UploadState
from shared.store.mirror.publications import count_by_state, each_publication, pending_by_site
from shared.store.mirror.tables import CONFLICT, Publication, PublicationState
from shared.store.outbox import tables
from shared.store.outbox.deliveries import (
    OUTDATED,
    count_deliveries,
    count_notices,
    each_delivery,
    pending_by_route,
)
from shared.store.outbox.tables import Delivery
from shared.telegram.links import message_url
from worker.engine.relay import Relay
from worker.health.diagnosis import diagnose
from worker.health.problem import Level
from worker.health.waits import Waits

Item = dict[str, Any]

STATES = tuple(
    dict.fromkeys(
        [*PublicationState, *tables.DeliveryState, CONFLICT, OUTDATED, UploadState.REVIEW]
    )
)


def status_report(relay: Relay) -> dict[str, Any]:
    """A relay that is merely stopped has no problem; `stoppage` tells of that."""
    pending = count_pending(relay)
    problems = diagnose(relay.settings, take_snapshot(relay.database), least=Level.INFO)
    return {
        "pending": pending,
        "publications": count_by_state(relay.database),
        "announcements": count_deliveries(relay.database),
        "problems": [str(problem) for problem in problems if not problem.stops_all],
    }


def count_pending(relay: Relay) -> int:
    return sum(pending_by_site(relay.database).values()) + _pending_announcements(relay)


def stoppage(relay: Relay) -> str | None:
    """Why no waiting work is being taken up, if none is."""
    problems = diagnose(relay.settings, take_snapshot(relay.database))
    return next((str(problem) for problem in problems if problem.stops_all), None)


def list_items(relay: Relay, state: str | None) -> Iterator[Item]:
    waits = Waits(relay)
    for each in (each_publication, each_delivery):
        yield from (item_of(row, waits) for row in each(relay.database, state=state))
    if state in (None, UploadState.REVIEW):
        for upload, row in uploads_for_review(relay.database):
            yield upload_item(upload, row)


def item_of(row: Publication | Delivery, waits: Waits | None = None) -> Item:
    """The row as `list --json` gives it."""
    obstacle = waits.obstacle(row) if waits else None
    item = _publication_fields(row) if isinstance(row, Publication) else _delivery_fields(row)
    return item | {
        "state": row.state,
        "site": row.site or None,
        "route": row.route,
        "title": row.title,
        "post_id": row.post_id,
        "reason": row.explanation,
        "waits_for": obstacle and obstacle.summary,
        "due_at": timestamp(row.due_at),
        "updated_at": timestamp(row.updated_at),
    }


def _publication_fields(row: Publication) -> Item:
    link = message_url(row.chat_id, row.chat_username, row.message_id) if row.chat_id else None
    return {
        "id": f"p{row.id}",
        "kind": "publication",
        "key": row.key,
        "url": row.post_url,
        "telegram_url": link,
        "known_at": timestamp(row.known_at),
        "warnings": (row.warnings or "").splitlines(),
    }


def _delivery_fields(row: Delivery) -> Item:
    return {
        "id": f"a{row.id}",
        "kind": "announcement",
        "messenger": row.messenger,
        "chat": int(row.chat) if row.chat.removeprefix("-").isdecimal() else row.chat,
        "url": row.url,
        "telegram_url": row.url if row.is_crosspost else None,
        "message_id": row.message_id,
        "message_url": row.message_url,
        "outdated": row.is_outdated,
        "warnings": [row.warning] if row.warning else [],
        "sent_at": timestamp(row.sent_at),
    }


def upload_item(upload: Upload, row: Publication) -> Item:
    return {
        "id": f"u{upload.id}",
        "kind": "upload",
        "state": upload.state,
        "site": row.site,
        "publication": f"p{row.id}",
        "title": upload.slug,
        "attachment_id": upload.attachment_id,
        "url": upload.url,
        "reason": f"p{row.id} does not show it; delete it on the site if nothing else does",
        "warnings": [],
        "updated_at": timestamp(upload.created_at),
    }


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _pending_announcements(relay: Relay) -> int:
    with relay.database.reading() as session:
        # Notices first: one that is gone by now has left its announcements.
        notices = count_notices(session, {route.site for route in relay.settings.announce})
        by_route = pending_by_route(session)
    return notices + sum(by_route.get(key, 0) for key in relay.settings.outgoing_routes)

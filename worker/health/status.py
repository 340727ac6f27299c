"""What the relay is doing, as plain data for the commands and the console."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from shared.store.health.snapshot import take_snapshot
from shared.store.mirror.ledger import uploads_for_review
from shared.store.mirror.ledger_tables import Upload, UploadState
from shared.store.mirror.publications import (
    count_by_state,
    each_publication,
    pending_by_site,
    site_states,
    waiting_reasons,
)
from shared.store.mirror.tables import CONFLICT, Publication, PublicationState
from shared.store.outbox import tables
from shared.store.outbox.deliveries import OUTDATED, count_announcements, each_announcement
from shared.store.outbox.tables import Delivery
from shared.telegram.links import message_url
from worker.engine.relay import Relay
from worker.health import deliveries
from worker.health.diagnosis import conflict_concern, own_concerns
from worker.health.reception import reception_problems
from worker.health.shared_broker import ADVICE, shared_broker

Item = dict[str, Any]

STATES = tuple(
    dict.fromkeys(
        [*PublicationState, *tables.DeliveryState, CONFLICT, OUTDATED, UploadState.REVIEW]
    )
)
_MOST_REASONS = 5


def status_report(relay: Relay) -> dict[str, Any]:
    pending = pending_by_site(relay.database)
    to_announce = deliveries.count_pending(relay.database, relay.settings)
    announcements = count_announcements(relay.database)
    return {
        "pending": sum(pending.values()) + to_announce,
        "publications": count_by_state(relay.database),
        "announcements": announcements,
        "problems": [
            *_problems(relay, pending),
            *deliveries.problems(relay.database, relay.settings, announcements),
        ],
    }


def stoppage(relay: Relay) -> str | None:
    """Why no waiting work is being taken up, if none is."""
    concerns = own_concerns(relay.settings, take_snapshot(relay.database))
    return next((f"{c.headline}. {c.advice}" for c in concerns if c.stops_all), None)


def list_items(relay: Relay, state: str | None) -> Iterator[Item]:
    for row in each_publication(relay.database, state=state):
        yield publication_item(row)
    yield from map(announcement_item, each_announcement(relay.database, state=state))
    if state in (None, UploadState.REVIEW):
        for upload, row in uploads_for_review(relay.database):
            yield upload_item(upload, row)


def publication_item(row: Publication) -> Item:
    return {
        "id": f"p{row.id}",
        "kind": "publication",
        "state": row.state,
        "site": row.site,
        "route": row.route,
        "key": row.key,
        "title": row.title,
        "post_id": row.post_id,
        "url": row.post_url,
        "telegram_url": (
            message_url(row.chat_id, row.chat_username, row.message_id) if row.chat_id else None
        ),
        "reason": row.explanation,
        "warnings": (row.warnings or "").splitlines(),
        "due_at": timestamp(row.due_at),
        "updated_at": timestamp(row.updated_at),
    }


def announcement_item(row: Delivery) -> Item:
    return {
        "id": f"a{row.id}",
        "kind": "announcement",
        "state": row.state,
        "site": row.site,
        "route": row.route,
        "messenger": row.messenger,
        "chat": int(row.chat) if row.chat.removeprefix("-").isdecimal() else row.chat,
        "title": row.title,
        "post_id": row.post_id,
        "url": row.url,
        "message_id": row.message_id,
        "message_url": row.message_url,
        "outdated": row.is_outdated,
        "reason": row.explanation,
        "warnings": [row.warning] if row.warning else [],
        "sent_at": timestamp(row.sent_at),
        "due_at": timestamp(row.due_at),
        "updated_at": timestamp(row.updated_at),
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


def _problems(relay: Relay, pending: dict[str, int]) -> Iterator[str]:
    """Why work waits, in sentences."""
    survey = take_snapshot(relay.database)
    yield from reception_problems(relay, survey)
    if relay.settings.broker_url and (sharing := shared_broker(survey)):
        yield f"{sharing}. {ADVICE}"
    yield from (f"{c.headline}. {c.advice}" for c in map(conflict_concern, survey.conflicts))
    paused = (route for route in relay.settings.mirror if survey.is_paused(route.key))
    yield from (f"Route {route.key}: it is paused" for route in paused)
    sites = site_states(relay.database)
    told = set()
    for name in pending:
        if name not in relay.settings.sites:
            yield f"Site {name} has work waiting, but is no longer in the settings"
        elif name in sites and (problem := sites[name].explanation):
            told.add(problem)
            yield f"Site {name}: {problem}"
    for reason, count in waiting_reasons(relay.database, _MOST_REASONS):
        if reason not in told:
            yield f"{count} waiting to be tried again: {reason}"

"""Gives due deliveries to the runner, for a worker or for a command, at each channel's pace."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from threading import Event

import structlog

from shared.core.errors import DatabaseUnavailableError, LeaseLostError
from shared.store.outbox.claims import (
    DeliveryClaim,
    channel_of,
    channels_with_work,
    claim_next,
    claim_one,
    doubt_abandoned_sends,
    paused_routes,
)
from shared.store.outbox.deliveries import read_announcements
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.engine.lanes import hosts_of
from worker.engine.relay import Relay
from worker.engine.runner import POLL_SECONDS, Claimed, Later, run_in_order, run_next, run_when_free
from worker.engine.task_names import DELIVER_TASK
from worker.outbox.attempt import DeliveryAttempt, Outcome, explain
from worker.outbox.find import read_back
from worker.outbox.send import Send
from worker.outbox.sync import follow

log = structlog.get_logger()

# How often a command waits for an article that is saved again and again.
_MOST_WAITS = 4
_PATIENCE_SECONDS = 30
# A running worker wakes on time, so new articles overtake a command's backlog.
_COURTESY_SECONDS = 0.1


def sweep(relay: Relay) -> None:
    database, settings = relay.database, relay.settings
    doubt_abandoned_sends(database, settings)
    for channel in channels_with_work(database, settings, settings.worker.sweep_seconds):
        relay.enqueue(DELIVER_TASK, channel)


def deliver_next(relay: Relay, channel: str) -> None:
    def claim() -> Claimed[Outcome] | Later | None:
        found = claim_next(relay.database, relay.settings, channel)
        if isinstance(found, DeliveryClaim):
            return Claimed(partial(deliver, relay, found))
        return Later(found.seconds) if found and not found.is_busy else None

    if any(route.channel == channel for route in relay.settings.announce):
        run_next(relay, DELIVER_TASK, channel, claim, shared_lane=hosts_of(relay.settings, channel))


def deliver(relay: Relay, claim: DeliveryClaim) -> Outcome:
    attempt = DeliveryAttempt(relay, claim)
    try:
        with claim.lease.kept_alive():
            if claim.row.state in (DeliveryState.SENT, DeliveryState.UNCERTAIN):
                _sync_or_find(attempt)
            else:
                Send(attempt).run()
    except LeaseLostError as error:
        log.warning("announce.lease_lost", item=f"a{claim.row.id}", reason=str(error))
        return Outcome.WILL_RETRY
    return attempt.outcome


def _sync_or_find(attempt: DeliveryAttempt) -> None:
    try:
        (follow if attempt.claimed.state == DeliveryState.SENT else read_back)(attempt)
    except (LeaseLostError, DatabaseUnavailableError):
        raise
    except Exception as error:  # One article's trouble must not stop the others.
        with attempt.ending() as locked:
            attempt.back_off(locked, explain(error))


def deliver_now(
    relay: Relay, rows: Collection[Delivery], on_result: Callable[[Delivery], None]
) -> None:
    """Give each a try, every channel in its own order. `on_result` gets each as it is then."""
    by_channel: dict[str, list[Delivery]] = {}
    for row in sorted(rows, key=lambda row: (row.published_at, row.post_id)):
        by_channel.setdefault(channel_of(row), []).append(row)
    sequences = [partial(deliver_in_order, relay, queue) for queue in by_channel.values()]
    run_in_order(relay, sequences, lambda result: on_result(result[0]))


def deliver_in_order(
    relay: Relay, rows: Sequence[Delivery], stop: Event, patience: float = _PATIENCE_SECONDS
) -> Iterator[tuple[Delivery, Outcome | None]]:
    """Of one channel. Those whose articles were saved a moment ago go last."""
    is_open = True
    for waits in range(_MOST_WAITS + 1):
        too_fresh = []
        for row in rows:
            outcome = None
            if is_open and not stop.is_set():
                if row.state == DeliveryState.UNCERTAIN:
                    row = _reread(relay, row)
                else:
                    row, outcome = _try_now(relay, row, stop, patience)
                if row.state == DeliveryState.UNCERTAIN and row.messenger == "max":
                    row, _ = _try_now(relay, row, stop, patience)
                if outcome is Outcome.TOO_FRESH and waits < _MOST_WAITS:
                    too_fresh.append(row)
                    continue
                # What kept this one back would keep back the rest, or else upset their order.
                is_open = row.state != DeliveryState.PENDING or outcome is Outcome.TOO_FRESH
            yield row, outcome
        if rows := too_fresh:
            stop.wait(relay.settings.worker.article_wait_seconds)


def _try_now(
    relay: Relay, row: Delivery, stop: Event, patience: float
) -> tuple[Delivery, Outcome | None]:
    """Until it leaves its state, meets trouble, or would have to wait too long."""
    deadline = time.monotonic() + patience
    states = {row.state} - {DeliveryState.SENDING}

    def claim() -> Claimed[Outcome] | Later | None:
        if row.route not in relay.settings.announce_routes or is_paused(relay, row.route):
            return None
        found = claim_one(relay.database, relay.settings, row, states)
        if isinstance(found, DeliveryClaim):
            return Claimed(partial(deliver, relay, found))
        if found and not found.is_busy:
            return Later(found.seconds + _COURTESY_SECONDS)
        is_awaited = found and _reread(relay, row).state in {*states, DeliveryState.SENDING}
        return Later(POLL_SECONDS) if is_awaited else None

    while True:
        outcome = run_when_free(claim, stop, deadline)
        if outcome not in (Outcome.COVER_REFUSED, Outcome.RATE_LIMITED):
            return _reread(relay, row), outcome


def is_paused(relay: Relay, route: str) -> bool:
    with relay.database.reading() as session:
        return route in paused_routes(session)


def _reread(relay: Relay, row: Delivery) -> Delivery:
    return read_announcements(relay.database, [row.id])[0]

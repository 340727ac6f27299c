"""Hands due announcements to a worker's threads, at each channel's pace."""

import threading
import time

import structlog

from shared.core.errors import DatabaseUnavailableError, LeaseLostError
from shared.store.outbox.claims import (
    MOMENT_SECONDS,
    DeliveryClaim,
    channels_with_work,
    claim_next,
    doubt_abandoned_sends,
)
from shared.store.outbox.feeds import sites_to_look_at
from shared.store.outbox.tables import DeliveryState
from worker.engine.lanes import hosts_of
from worker.engine.relay import Relay
from worker.engine.task_names import DELIVER_TASK, DISCOVER_TASK
from worker.outbox.attempt import DeliveryAttempt, Outcome, explain
from worker.outbox.find import read_back
from worker.outbox.send import Send
from worker.outbox.sync import follow

log = structlog.get_logger()

_bookkeeping = threading.Lock()


def sweep(relay: Relay) -> None:
    database, settings = relay.database, relay.settings
    doubt_abandoned_sends(database, settings)
    for site in sites_to_look_at(database, settings):
        relay.enqueue(DISCOVER_TASK, site)
    for channel in channels_with_work(database, settings, settings.worker.sweep_seconds):
        relay.enqueue(DELIVER_TASK, channel)


def deliver_next(relay: Relay, channel: str) -> None:
    """Take one turn at a channel, then queue again behind the other work."""
    if all(route.channel != channel for route in relay.settings.announce):
        return
    # A messenger that hangs must leave shared threads for the other, and for the mirror.
    most = max(1, (relay.settings.worker.concurrency - 1) // 2)
    with relay.lanes.thread_for(hosts_of(relay.settings, channel), most=most) as granted:
        found = claim_next(relay.database, relay.settings, channel) if granted else None
        if isinstance(found, DeliveryClaim):
            take_turn(relay, found)
    if not granted:
        _ring_later(relay, channel, MOMENT_SECONDS)
    elif isinstance(found, DeliveryClaim):
        relay.enqueue(DELIVER_TASK, channel)
    elif found and not found.is_busy and found.seconds <= 2 * relay.settings.worker.sweep_seconds:
        _ring_later(relay, channel, found.seconds)


def take_turn(relay: Relay, claim: DeliveryClaim) -> Outcome:
    turn = DeliveryAttempt(relay, claim)
    try:
        with claim.lease.kept_alive():
            if claim.row.state in (DeliveryState.SENT, DeliveryState.UNCERTAIN):
                _look_again(turn)
            else:
                Send(turn).run()
    except LeaseLostError as error:
        log.warning("announce.lease_lost", item=f"a{claim.row.id}", reason=str(error))
        return Outcome.WILL_RETRY
    return turn.outcome


def _look_again(turn: DeliveryAttempt) -> None:
    try:
        (follow if turn.claimed.state == DeliveryState.SENT else read_back)(turn)
    except (LeaseLostError, DatabaseUnavailableError):
        raise
    except Exception as error:  # One article's trouble must not stop the others.
        with turn.ending() as locked:
            turn.back_off(locked, explain(error))


def _ring_later(relay: Relay, channel: str, seconds: float) -> None:
    """A timer in this process. If it is lost with the process, the next sweep enqueues it."""
    now = time.monotonic()
    with _bookkeeping:
        if now < relay.alarms.get(channel, 0) <= now + seconds + MOMENT_SECONDS / 10:
            return
        relay.alarms[channel] = now + seconds
    timer = threading.Timer(seconds, relay.enqueue, [DELIVER_TASK, channel])
    timer.daemon = True
    timer.start()

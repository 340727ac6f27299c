"""Gives due deliveries to the runner, for a worker or for a command, at each channel's pace."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from threading import Event

import structlog

from shared.core.errors import DatabaseUnavailableError, LeaseLostError
from shared.store.outbox.claims import (
    DeliveryClaim,
    channels_with_work,
    claim_next,
    claim_one,
    make_abandoned_uncertain,
    paused_routes,
)
from shared.store.outbox.deliveries import read_deliveries
from shared.store.outbox.tables import Delivery, DeliveryState
from worker.engine.lanes import hosts_of
from worker.engine.relay import Relay
from worker.engine.respelling import follow_crossposts
from worker.engine.runner import POLL_SECONDS, Claimed, Later, run_in_order, run_next, run_when_free
from worker.engine.task_names import DELIVER_TASK
from worker.outbox.attempt import DeliveryAttempt, Outcome, logged_failure
from worker.outbox.decide import Step
from worker.outbox.delete import delete
from worker.outbox.find import find, repeat
from worker.outbox.send import Send
from worker.outbox.source import OpenSource
from worker.outbox.sync import sync
from worker.outbox.twins import delete_twins

log = structlog.get_logger()

# How often a command waits for an article that is saved again and again.
_MOST_WAITS = 4
_PATIENCE_SECONDS = 30
# A running worker wakes on time, so new articles overtake a command's backlog.
_COURTESY_SECONDS = 0.1
_GOES_ON = (Outcome.COVER_REFUSED, Outcome.RATE_LIMITED, Outcome.QUIET)
_WAITS_ALONE = (Outcome.TOO_FRESH, Outcome.TIMED)
_STEPS = {
    Step.REPEAT: repeat,
    Step.FIND: find,
    Step.TWINS: delete_twins,
    Step.SYNC: sync,
    Step.DELETE: delete,
}


def sweep(relay: Relay) -> None:
    database, settings = relay.database, relay.settings
    follow_crossposts(relay)
    make_abandoned_uncertain(database, settings)
    relay.wake_all(
        DELIVER_TASK, channels_with_work(database, settings, settings.worker.sweep_seconds)
    )


@dataclass(frozen=True)
class Outbox:
    relay: Relay
    open_source: OpenSource

    def deliver_next(self, channel: str) -> None:
        relay, settings = self.relay, self.relay.settings

        def claim() -> Claimed[Outcome] | Later | None:
            found = claim_next(relay.database, settings, channel)
            if isinstance(found, DeliveryClaim):
                return Claimed(partial(self.deliver, found))
            return Later(found.seconds) if found and not found.is_busy else None

        if channel in settings.outgoing_by_channel:
            run_next(relay, DELIVER_TASK, channel, claim, shared_lane=hosts_of(settings, channel))

    def deliver(self, claim: DeliveryClaim) -> Outcome:
        attempt = DeliveryAttempt(self.relay, claim, self.open_source(self.relay, claim))
        try:
            with claim.lease.kept_alive(), closing(attempt.source):
                _take_step(attempt)
        except LeaseLostError as error:
            log.warning("announce.lease_lost", item=f"a{claim.row.id}", reason=str(error))
            return Outcome.WILL_RETRY
        return attempt.outcome

    def deliver_now(
        self, rows: Collection[Delivery], on_result: Callable[[Delivery], None]
    ) -> None:
        """Give each a try, every channel in its own order. `on_result` gets each as it is then."""
        by_channel: dict[str, list[Delivery]] = {}
        for row in sorted(rows, key=lambda row: (row.published_at, row.post_id)):
            by_channel.setdefault(row.channel, []).append(row)
        sequences = [partial(self.deliver_in_order, queue) for queue in by_channel.values()]
        run_in_order(self.relay, sequences, lambda result: on_result(result[0]))

    def deliver_in_order(
        self, rows: Sequence[Delivery], stop: Event, patience: float = _PATIENCE_SECONDS
    ) -> Iterator[tuple[Delivery, Outcome | None]]:
        """Of one channel. Those whose articles were saved a moment ago go last."""
        is_open = True
        for waits in range(_MOST_WAITS + 1):
            too_fresh = []
            for row in rows:
                outcome = None
                if is_open and not stop.is_set():
                    row, outcome = self._try_now(row, stop, patience)
                    if outcome is Outcome.TOO_FRESH and waits < _MOST_WAITS:
                        too_fresh.append(row)
                        continue
                    # What kept this one back would keep back the rest, or else upset their order.
                    is_open = row.state != DeliveryState.PENDING or outcome in _WAITS_ALONE
                yield row, outcome
            if rows := too_fresh:
                stop.wait(self.relay.settings.worker.article_wait_seconds)

    def _try_now(
        self, row: Delivery, stop: Event, patience: float
    ) -> tuple[Delivery, Outcome | None]:
        """Until it leaves its state, meets trouble, or would have to wait too long."""
        relay, deadline = self.relay, time.monotonic() + patience
        outcome = None
        while True:
            route = relay.settings.outgoing_routes.get(row.route)
            is_uncertain = row.state == DeliveryState.UNCERTAIN
            if route and (not is_uncertain or relay.settings.settles_by_itself(row.route)):
                outcome = run_when_free(partial(self._claim_one, row), stop, deadline)
            else:
                return _reread(relay, row), outcome
            row, was = _reread(relay, row), row
            became_uncertain = row.state == DeliveryState.UNCERTAIN and not is_uncertain
            if became_uncertain or (outcome is Outcome.PIECE_DONE and row.due_at is not None):
                deadline = time.monotonic() + patience
            elif outcome not in _GOES_ON or row.state != was.state or is_uncertain:
                return row, outcome

    def _claim_one(self, row: Delivery) -> Claimed[Outcome] | Later | None:
        relay, states = self.relay, {row.state} - {DeliveryState.SENDING}
        if is_paused(relay, row.route):
            return None
        found = claim_one(relay.database, relay.settings, row, states)
        if isinstance(found, DeliveryClaim):
            return Claimed(partial(self.deliver, found))
        if found and not found.is_busy:
            return Later(found.seconds + _COURTESY_SECONDS)
        is_awaited = found and _reread(relay, row).state in {*states, DeliveryState.SENDING}
        return Later(POLL_SECONDS) if is_awaited else None


def _take_step(attempt: DeliveryAttempt) -> None:
    step = attempt.next_step(attempt.claimed, attempt.claimed_at)
    if step is Step.SEND:
        Send(attempt).run()
        return
    try:
        _STEPS[step](attempt)
    except (LeaseLostError, DatabaseUnavailableError):
        raise
    except Exception as error:  # One document's trouble must not stop the others.
        with attempt.ending() as locked:
            attempt.back_off(locked, logged_failure(error))


def is_paused(relay: Relay, route: str) -> bool:
    with relay.database.reading() as session:
        return bool(paused_routes(session, [r for r in relay.settings.outgoing if r.key == route]))


def _reread(relay: Relay, row: Delivery) -> Delivery:
    return read_deliveries(relay.database, [row.id])[0]

"""Announces in the calling process, for the commands that need no broker."""

import time
from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Event

from shared.settings.announce import AnnounceRoute
from shared.store.database import clock
from shared.store.outbox.claims import (
    DeliveryClaim,
    channel_of,
    channel_states,
    claim_one,
    doubt_abandoned_sends,
    paused_routes,
)
from shared.store.outbox.deliveries import read_announcements
from shared.store.outbox.feeds import add_announcements, feed_states, lock_feeds, unlisted_types
from shared.store.outbox.tables import MAYBE_SEEN, Delivery, DeliveryState
from worker.actions.deliveries import queue
from worker.announce.abreast import abreast
from worker.announce.articles import Article, site_reader
from worker.announce.discovery import take_first_look
from worker.announce.filters import CAME_FROM_HERE, Terms, came_from
from worker.announce.record import known_rows, new_row, origins
from worker.engine.relay import Relay
from worker.outbox.attempt import Outcome
from worker.outbox.dispatch import take_turn
from worker.outbox.parcels import Prepared, pack, story_of

MOST_WAITS = 4
"""How often a command waits for an article that is saved again and again."""
_PATIENCE_SECONDS = 30
_WAIT_STEP_SECONDS = 0.1
# A running worker wakes on time, so new articles overtake a command's backlog.
_COURTESY_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    """One article on one route, as things stand."""

    route: AnnounceRoute
    article: Article
    row: Delivery | None
    reason_to_skip: str | None


def find_request(relay: Relay, route: AnnounceRoute, post_id: int) -> Request | None:
    """None if the site shows no such article of the route's types."""
    reader = site_reader(relay, route.site)
    article = next(filter(None, (reader.read(name, post_id) for name in route.post_types)), None)
    if article is None:
        return None
    doubt_abandoned_sends(relay.database, relay.settings)
    with relay.database.reading() as session:
        row = known_rows(session, route, [post_id]).get(post_id)
        origin = origins(relay, session, route.site, [post_id]).get(post_id)
    if came_from(origin, route, None):
        return Request(route, article, row, CAME_FROM_HERE)
    return Request(route, article, row, Terms(reader).reason_to_skip(route, article))


def queue_request(relay: Relay, request: Request) -> Delivery:
    """Make it due, unless readers may have seen it."""
    route, article = request.route, request.article
    require_first_look(relay, route)
    with relay.database.transaction() as session:
        lock_feeds(session, [route.key])
        now = clock(session)
        if not known_rows(session, route, [article.id]):
            add_announcements(
                session, [new_row(route, article, now) | {"state": DeliveryState.PENDING}]
            )
        row = known_rows(session, route, [article.id])[article.id]
        if row.state not in MAYBE_SEEN:
            queue(row, now)
    return row


def require_first_look(relay: Relay, route: AnnounceRoute) -> None:
    while is_unlisted(relay, route):
        if error := take_first_look(relay, [route]):
            raise error
        time.sleep(_WAIT_STEP_SECONDS)


def is_unlisted(relay: Relay, route: AnnounceRoute) -> bool:
    with relay.database.reading() as session:
        return bool(unlisted_types(route, feed_states(session).get(route.key)))


def is_paused(relay: Relay, route: str) -> bool:
    with relay.database.reading() as session:
        return route in paused_routes(session)


def why_waiting(relay: Relay, row: Delivery) -> str:
    if row.route not in relay.settings.announce_routes:
        return "its route is no longer in the settings"
    if is_paused(relay, row.route):
        return "its route is paused"
    with relay.database.reading() as session:
        feed, channel = (
            feed_states(session)[row.route],
            channel_states(session).get(channel_of(row)),
        )
    return feed.problem or row.reason or (channel and channel.problem) or "its channel is busy"


def preview(relay: Relay, request: Request) -> Prepared:
    route, article = request.route, request.article
    reader = site_reader(relay, route.site)
    story = story_of(route, article, reader, Terms(reader))
    return pack(route, story, reader, article.cover_id, is_last_try=True)


def deliver_now(relay: Relay, rows: Collection[Delivery]) -> Generator[Delivery, None, None]:
    """Give each a try, every channel in its own order. Yields them as they are afterwards."""
    by_channel: dict[str, list[Delivery]] = {}
    for row in sorted(rows, key=lambda row: (row.published_at, row.post_id)):
        by_channel.setdefault(channel_of(row), []).append(row)

    def deliver(line: Sequence[Delivery], stop: Event) -> Iterator[Delivery]:
        is_open = True
        for waits in range(MOST_WAITS + 1):
            too_fresh = []
            for row in line:
                if is_open and not stop.is_set():
                    row, outcome = work_on(relay, row, stop, patience=_PATIENCE_SECONDS)
                    if outcome is Outcome.TOO_FRESH and waits < MOST_WAITS:
                        too_fresh.append(row)
                        continue
                    # What kept this one back would keep back the rest, or else upset their order.
                    is_open = row.state != DeliveryState.PENDING or outcome is Outcome.TOO_FRESH
                yield row
            if line := too_fresh:
                stop.wait(relay.settings.worker.article_wait_seconds)

    jobs = [partial(deliver, line) for line in by_channel.values()]
    return abreast(jobs, relay.settings.worker.concurrency)


def work_on(
    relay: Relay, row: Delivery, stop: Event, *, patience: float
) -> tuple[Delivery, Outcome | None]:
    """Try it now. If it is or becomes uncertain, look for it where the messenger allows."""
    outcome = None
    if row.state != DeliveryState.UNCERTAIN:
        outcome = _take_turns(relay, row, stop, patience)
        row = _fresh(relay, row)
    if row.state == DeliveryState.UNCERTAIN and row.messenger == "max":
        _take_turns(relay, row, stop, patience)
    return _fresh(relay, row), outcome


def _take_turns(relay: Relay, row: Delivery, stop: Event, patience: float) -> Outcome | None:
    """Until it leaves its state, meets trouble, or would have to wait too long."""
    deadline = time.monotonic() + patience
    states = {row.state} - {DeliveryState.SENDING}
    while row.route in relay.settings.announce_routes and not is_paused(relay, row.route):
        found = claim_one(relay.database, relay.settings, row, states)
        if found is None:
            break
        if isinstance(found, DeliveryClaim):
            outcome = take_turn(relay, found)
            if outcome not in (Outcome.COVER_REFUSED, Outcome.RATE_LIMITED):
                return outcome
            continue
        if found.is_busy and _fresh(relay, row).state not in {*states, DeliveryState.SENDING}:
            break
        wait = _WAIT_STEP_SECONDS if found.is_busy else found.seconds + _COURTESY_SECONDS
        if time.monotonic() + wait > deadline or stop.wait(wait):
            break
    return None


def _fresh(relay: Relay, row: Delivery) -> Delivery:
    return read_announcements(relay.database, [row.id])[0]

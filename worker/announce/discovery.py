"""Finds a site's articles: a route's first scan, the polls, and the plugin's notices.

A poll searches in three ways. The newest few articles show most news and edits at once. The census
finds whatever changes the site's count. A walk reads one more page of the whole site at each poll,
so that nothing stays unseen, whatever the dates and counts say.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import structlog

from shared.core.errors import RemoteError
from shared.core.reasons import Fault
from shared.settings.announce import AnnounceRoute
from shared.store.database import clock, locked_row
from shared.store.leases import Lease, named_lease
from shared.store.outbox.feeds import (
    drop_notices,
    feed_states,
    is_poll_due,
    is_resting,
    lock_feeds,
    poll_states,
    retractable_posts,
    sites_to_poll,
    unlisted_types,
    waiting_notices,
)
from shared.store.outbox.tables import Notice, SitePoll
from shared.store.tables import NamedLease
from shared.wordpress.articles import MOST_IDS_PER_REQUEST, Article
from worker.announce.age import FirstScan, saw_all
from worker.announce.census import Census
from worker.announce.filters import Terms
from worker.announce.record import Sightings, add_to_archive, record, unrecorded
from worker.engine.relay import Relay
from worker.engine.task_names import DISCOVER_TASK

log = structlog.get_logger()

_FIRST_PAGE_SIZE = 10
# Each order shows another kind of article first: scheduled, long drafted, or back-dated.
_ORDERS: dict[str, Callable[[Article], float]] = {
    "date": lambda article: article.published_at,
    "modified": lambda article: article.modified_at,
    "id": lambda article: article.id,
}


def sweep(relay: Relay) -> None:
    for site in sites_to_poll(relay.database, relay.settings):
        relay.enqueue(DISCOVER_TASK, site)


def discover(relay: Relay, site: str) -> None:
    routes = [route for route in relay.settings.announce if route.site == site]
    if not routes:
        return
    with relay.database.reading() as session:
        feeds, now = feed_states(session), clock(session)
    ready = [r for r in routes if r.key not in feeds or feeds[r.key].retry_at <= now]
    if unlisted := [route for route in ready if unlisted_types(route, feeds.get(route.key))]:
        take_first_scan(relay, unlisted)
    with named_lease(relay.database, f"announce-poller:{site}", relay.settings.worker) as lease:
        if lease is None or not Poll(relay, site, lease).run():
            return
    # The task for a notice that came meanwhile found the lease taken.
    with relay.database.reading() as session:
        if waiting_notices(session, site):
            relay.enqueue(DISCOVER_TASK, site)


def take_first_scan(relay: Relay, routes: Sequence[AnnounceRoute]) -> RemoteError | None:
    """List the archive for routes of one site, unless another worker is doing so."""
    database, site, failure = relay.database, routes[0].site, None
    with named_lease(database, f"announce-archive:{site}", relay.settings.worker) as lease:
        if lease is None:
            return None
        with database.reading() as session:
            feeds = feed_states(session)
        missing = {route.key: unlisted_types(route, feeds.get(route.key)) for route in routes}
        for post_type in sorted({name for names in missing.values() for name in names}):
            wanting = [route for route in routes if post_type in missing[route.key]]
            try:
                _list_archive(relay, wanting, post_type, lease)
            except RemoteError as error:
                failure = error
                _note_unlisted(relay, wanting, error)
    return failure


def _list_archive(
    relay: Relay, routes: Sequence[AnnounceRoute], post_type: str, lease: Lease[NamedLease]
) -> None:
    keys, found = [route.key for route in routes], set[int]()
    with relay.database.reading() as session:
        began = clock(session)
    reader, categories = relay.site_reader(routes[0].site), dict[int, Sequence[int]]()
    with_login = False
    for page in reader.every_known(post_type):
        lease.check()
        categories |= {article.id: article.term_ids["categories"] for article in page}
        with_login = with_login or any(article.read_with_login for article in page)
        public = [article for article in page if article.is_public]
        found.update(article.id for article in public)
        with relay.database.transaction() as session:
            feeds = lock_feeds(session, keys)
            for route in routes:
                if post_type not in feeds[route.key].listed_types:
                    # An upgrade repeats the first scan. What has come since the real one is news.
                    earlier = FirstScan.of(feeds[route.key], post_type)
                    old = [a for a in public if not earlier or earlier.missed(a, began)]
                    add_to_archive(session, route, old)
    counts = reader.category_counts() if post_type == "post" else {}
    is_whole = saw_all(categories.values(), counts, with_login=with_login)
    with relay.database.transaction() as session:
        feeds = lock_feeds(session, keys)
        for route in routes:
            feed = feeds[route.key]
            earlier = FirstScan.of(feed, post_type)
            scan = replace(earlier, repeated_at=began) if earlier else FirstScan(began, None)
            top_id = max(found, default=0) if scan.top_id is None else scan.top_id
            scan = replace(scan, top_id=top_id, saw_all=is_whole)
            feed.first_looks = (feed.first_looks or {}) | {post_type: asdict(scan)}
            feed.listed_types = sorted({*feed.listed_types, post_type})
            if not unlisted_types(route, feed):
                feed.clear_failures()
    for key in keys:
        log.info("announce.archive_listed", route=key, post_type=post_type, articles=len(found))


def _note_unlisted(relay: Relay, routes: Sequence[AnnounceRoute], error: RemoteError) -> None:
    with relay.database.transaction() as session:
        for feed in lock_feeds(session, [route.key for route in routes]).values():
            if feed.reason != error.detail:
                log.warning("announce.cannot_list", route=feed.route, reason=str(error))
            feed.rest(error, clock(session), relay.settings.worker.retry_base_seconds)


class Poll:
    """One round of work on a site, under its poller's lease."""

    def __init__(self, relay: Relay, site: str, lease: Lease[NamedLease]) -> None:
        self._relay, self._site, self._lease = relay, site, lease
        self._reader = relay.site_reader(site)
        self._terms = Terms(self._reader)
        self._errors: list[RemoteError] = []
        self._cursors: dict[str, float] = {}
        self._counts: dict[str, Any] = {}

    def run(self) -> bool:
        """Whether there was something to do, and it went well."""
        with self._relay.database.reading() as session:
            poll, now = poll_states(session).get(self._site), clock(session)
            feeds, notices = feed_states(session), waiting_notices(session, self._site)
        polls = is_poll_due(poll, self._relay.settings, now)
        by_type: dict[str, list[AnnounceRoute]] = {}
        for route in self._relay.settings.announce:
            if route.site == self._site and route.key in feeds:
                for post_type in set(route.post_types) & set(feeds[route.key].listed_types):
                    by_type.setdefault(post_type, []).append(route)
        if is_resting(poll, now) or not (by_type and (polls or notices)):
            return False
        self._cursors = dict(poll.cursors) if poll else {}
        self._counts = dict(poll.counts or {}) if poll else {}
        noticed = {notice.post_id: notice.created_at or now for notice in notices}
        for post_type, routes in by_type.items():
            try:
                self._poll_type(post_type, routes, noticed, polls=polls)
            except RemoteError as error:
                self._errors.append(error)
        self._finish(notices, polled_at=now if polls else None)
        return not self._errors

    def _poll_type(
        self,
        post_type: str,
        routes: Sequence[AnnounceRoute],
        noticed: Mapping[int, float],
        *,
        polls: bool,
    ) -> None:
        seen = Sightings(noticed=noticed)
        census = Census(
            self._relay, routes, post_type, self._lease, seen, self._counts.get(post_type)
        )
        reached: dict[str, float] = {}
        totals: dict[str, int | None] = {}
        if polls:
            for order in _ORDERS:
                place, totals[order] = self._read_newest(post_type, order, routes, seen)
                reached[f"{post_type}:{order}"] = place
            reached |= self._walk_on(post_type, routes, seen)
            reached |= self._check_still_public(post_type, routes, seen)
        self._ask_about(post_type, set(noticed), seen)
        try:
            census.account_for(totals.get("id"))
        except RemoteError as error:
            # What has been found so far need not wait, and the census goes on from here.
            self._errors.append(error)
        census.find_revealed()
        errors = len(self._errors)
        for route in routes:
            try:
                self._lease.check()
                record(self._relay, route, seen, self._terms)
            except RemoteError as error:
                self._errors.append(error)
        if len(self._errors) == errors:
            self._cursors |= reached
            self._counts[post_type] = census.saved()

    def _read_newest(
        self, post_type: str, order: str, routes: Sequence[AnnounceRoute], seen: Sightings
    ) -> tuple[float, int | None]:
        """Read on until a page reaches the last poll's place and holds nothing unknown.

        Gives the new place, and the site's count.
        """
        place_of = _ORDERS[order]
        last_place = self._cursors.get(f"{post_type}:{order}", math.inf)
        size, offset, top, total = _FIRST_PAGE_SIZE, 0, 0.0, None
        read: set[int] = set()
        while True:
            self._lease.check()
            page = self._reader.listing(post_type, offset, size, orderby=order)
            total = total if offset else page.total
            top = max([top, *map(place_of, page.articles)])
            unread = [article for article in page.articles if article.id not in read]
            seen.public |= {article.id: article for article in unread if article.is_public}
            read.update(article.id for article in unread)
            # What lies behind a long run of dropped articles is left to the census and the walk.
            if page.is_last or (offset and not unread):
                break
            is_reached = unread and place_of(unread[-1]) <= last_place
            if is_reached and not unrecorded(self._relay, routes, unread)[0]:
                break
            size, offset = MOST_IDS_PER_REQUEST, offset + size
        # A date in the future would hide all that comes before it.
        return (top if order == "id" else min(top, time.time())), total

    def _walk_on(
        self, post_type: str, routes: Sequence[AnnounceRoute], seen: Sightings
    ) -> dict[str, float]:
        name, size = f"{post_type}:walk", MOST_IDS_PER_REQUEST
        offset = int(self._cursors.get(name, 0))
        self._lease.check()
        page = self._reader.listing(post_type, offset, size, orderby="id")
        unknown, changed = unrecorded(self._relay, routes, page.articles)
        seen.public |= {article.id: article for article in (*unknown, *changed)}
        return {name: 0 if page.is_last else offset + size}

    def _check_still_public(
        self, post_type: str, routes: Sequence[AnnounceRoute], seen: Sightings
    ) -> dict[str, float]:
        """A hidden article is in no list. So ask about the newest, and the older ones in turn."""
        keys, name = [route.key for route in routes if route.retract], f"{post_type}:retract"
        if not keys:
            return {}
        with self._relay.database.reading() as session:
            newest, older = retractable_posts(session, keys, post_type), []
            if len(newest) == MOST_IDS_PER_REQUEST:
                below = int(self._cursors.get(name, 0)) or newest[-1][0]
                older = retractable_posts(session, keys, post_type, below=below)
        for page in (newest, older):
            self._ask_about(post_type, {post_id for _, post_id in page}, seen)
        return {name: older[-1][0] if len(older) == MOST_IDS_PER_REQUEST else 0}

    def _ask_about(self, post_type: str, post_ids: set[int], seen: Sightings) -> None:
        self._lease.check()
        found = self._reader.among(post_type, post_ids - seen.public.keys())
        seen.public |= {article.id: article for article in found}
        seen.asked_about |= post_ids

    def _finish(self, notices: Sequence[Notice], *, polled_at: float | None) -> None:
        passing = [error for error in self._errors if error.fault is Fault.PASSING]
        error = self._errors[0] if self._errors else None
        with self._relay.database.transaction() as session:
            poll = locked_row(session, SitePoll, site=self._site)
            if error and error.detail != poll.reason:
                log.warning("announce.cannot_poll", site=self._site, reason=str(error))
            poll.cursors, poll.counts = self._cursors, self._counts
            if passing:
                slowest = max(passing, key=lambda error: error.retry_after or 0)
                poll.rest(slowest, clock(session), self._relay.settings.worker.retry_base_seconds)
            else:
                # What needs a person gets no extra tries: the polls find these posts afterwards.
                poll.clear_failures()
                poll.polled_at = polled_at or poll.polled_at
                drop_notices(session, notices)
            if error:
                poll.set_reason(error)

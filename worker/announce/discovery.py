"""Finds a site's articles: a route's first scan, the polls, and the plugin's notices.

Most polls end at a glance that shows no change. A whole one searches in three ways. The newest few
articles show most news and edits at once. The census finds whatever changes the site's count. A
walk reads one more page of the site, so that nothing stays unseen, whatever dates and counts say.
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
from shared.store.health.causes import end_site_outage
from shared.store.leases import Lease, named_lease
from shared.store.outbox.feeds import (
    drop_notices,
    feed_states,
    is_poll_due,
    is_resting,
    lock_feeds,
    poll_state,
    retractable_posts,
    unlisted_types,
    waiting_notices,
)
from shared.store.outbox.tables import Notice, SitePoll
from shared.store.tables import NamedLease
from shared.wordpress.articles import MOST_IDS_PER_REQUEST, Article
from shared.wordpress.paging import Listing
from worker.announce.age import FirstScan, saw_all
from worker.announce.census import Census
from worker.announce.filters import Terms
from worker.announce.glance import GLANCE_SIZE, Glance
from worker.announce.record import Sightings, add_to_archive, has_unknown, record, unrecorded
from worker.announce.site_doubt import casts_doubt
from worker.announce.unlisted import Unlisted
from worker.engine.relay import Relay
from worker.engine.respelling import follow_respelling
from worker.engine.task_names import DISCOVER_TASK
from worker.mirror.site_identity import check_site, ready_site

log = structlog.get_logger()

Query = Mapping[str, Any]
"""Chooses one of the site's lists."""

# Each order shows another kind of article first: scheduled, long drafted, or back-dated.
_ORDERS: dict[str, Callable[[Article], float]] = {
    "date": lambda article: article.published_at,
    "modified": lambda article: article.modified_at,
    "id": lambda article: article.id,
}


def discover(relay: Relay, site: str, *, is_whole: bool = False) -> None:
    """With `is_whole`, a poll goes on even if its glance shows no change."""
    routes = relay.settings.announce_by_site.get(site)
    if not (routes and _is_ready(relay, routes)):
        return
    follow_respelling(relay, routes, may_ask=False)
    with relay.database.reading() as session:
        feeds, now = feed_states(session, routes), clock(session)
    ready = [r for r in routes if r.key not in feeds or feeds[r.key].retry_at <= now]
    if unlisted := [route for route in ready if unlisted_types(route, feeds.get(route.key))]:
        take_first_scan(relay, unlisted)
    with named_lease(relay.database, f"announce-poller:{site}", relay.settings.worker) as lease:
        if lease is None or not Poll(relay, site, lease).run(is_whole=is_whole):
            return
    # The task for a notice that came meanwhile found the lease taken.
    with relay.database.reading() as session:
        if waiting_notices(session, site):
            relay.enqueue(DISCOVER_TASK, site)


def _is_ready(relay: Relay, routes: Sequence[AnnounceRoute]) -> bool:
    site, base = routes[0].site, relay.settings.worker.retry_base_seconds
    try:
        return ready_site(relay, site) is not None
    except RemoteError as error:
        with relay.database.transaction() as session:
            poll = locked_row(session, SitePoll, site=site)
            if error.detail != poll.reason:
                log.warning("announce.cannot_poll", site=site, reason=str(error))
            poll.rest(error, clock(session), base)
        return False


def take_first_scan(relay: Relay, routes: Sequence[AnnounceRoute]) -> RemoteError | None:
    """List the archive for routes of one site, unless another worker is doing so."""
    database, site, failure = relay.database, routes[0].site, None
    with named_lease(database, f"announce-archive:{site}", relay.settings.worker) as lease:
        if lease is None:
            return None
        try:
            follow_respelling(relay, routes, may_ask=True)
        except RemoteError as error:
            _note_unlisted(relay, routes, error)
            return error
        with database.reading() as session:
            feeds = feed_states(session, routes)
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


def _list_name(post_type: str, query: Query) -> str:
    return "/".join([post_type, *query.values()])


class Poll:
    """One round of work on a site, under its poller's lease."""

    def __init__(self, relay: Relay, site: str, lease: Lease[NamedLease]) -> None:
        self._relay, self._site, self._lease = relay, site, lease
        self._reader = relay.site_reader(site)
        self._terms = Terms(self._reader)
        self._errors: list[RemoteError] = []
        self._cursors: dict[str, float] = {}
        self._counts: dict[str, Any] = {}
        self._now = 0.0
        self._is_whole = False

    def run(self, *, is_whole: bool) -> bool:
        """Whether there was something to do, and it went well."""
        own = self._relay.settings.announce_by_site[self._site]
        with self._relay.database.reading() as session:
            poll, now = poll_state(session, self._site), clock(session)
            feeds, notices = feed_states(session, own), waiting_notices(session, self._site)
        polls = is_poll_due(poll, self._relay.settings, now)
        by_type: dict[str, list[AnnounceRoute]] = {}
        for route in own:
            if route.key in feeds:
                for post_type in set(route.post_types) & set(feeds[route.key].listed_types):
                    by_type.setdefault(post_type, []).append(route)
        if is_resting(poll, now) or not (by_type and (polls or notices)):
            return False
        self._cursors = dict(poll.cursors) if poll else {}
        self._counts = dict(poll.counts or {}) if poll else {}
        self._now, self._is_whole = now, is_whole or not (poll and poll.polled_at)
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
        seen, errors = Sightings(noticed=noticed), len(self._errors)
        saved = self._counts.get(f"{post_type}:unlisted")
        unlisted = Unlisted(self._relay, routes, post_type, self._lease, seen, saved, self._now)
        tops = [
            (query, self._newest(post_type, query, "modified"))
            for query in (self._reader.lists() if polls else ())
        ]
        glance = Glance.of([page for _, page in tops], routes, self._now)
        last = Glance.restored(self._counts.get(f"{post_type}:glance"))
        is_same = polls and glance.is_like(last, self._relay.settings.worker.poll_site_seconds)
        if is_same and not (noticed or unlisted.is_due or self._is_whole):
            seen.public = {a.id: a for _, page in tops for a in page.articles if a.is_public}
            is_settled = self._record(routes, seen)
            self._counts[f"{post_type}:glance"] = asdict(replace(last, is_settled=is_settled))
            return
        # Should this poll fail, the next is a whole one too.
        self._counts[f"{post_type}:glance"] = asdict(replace(last, digest=None))
        reached: dict[str, float] = {}
        censuses: dict[str, tuple[Census, int | None]] = {}
        for query, top in tops:
            name, totals = _list_name(post_type, query), {}
            for order in _ORDERS:
                page = top if order == "modified" else self._newest(post_type, query, order)
                reached[f"{name}:{order}"] = self._read_on(
                    post_type, query, order, page, routes, seen
                )
                totals[order] = page.total
            reached |= self._walk_on(post_type, query, routes, seen)
            censuses[name] = self._census(post_type, query, routes, seen), totals["id"]
            # A password changes no count.
            seen.asked_about.update(a.id for a in top.articles if not a.is_public)
        if polls:
            reached |= self._check_still_public(post_type, routes, seen, last.total - glance.total)
        self._ask_about(post_type, set(noticed), seen)
        for query in () if polls else self._reader.lists():
            census = self._census(post_type, query, routes, seen)
            censuses[_list_name(post_type, query)] = census, None
        for census, total in censuses.values():
            try:
                census.account_for(total)
            except RemoteError as error:
                # What has been found so far need not wait, and the census goes on from here.
                self._errors.append(error)
            census.find_revealed()
        try:
            unlisted.find()
        except RemoteError as error:
            self._errors.append(error)
        is_doubted = casts_doubt(self._relay, routes, seen, is_whole_poll=polls)
        if is_doubted and not check_site(self._relay, self._site):
            return
        if self._record(routes, seen):
            self._cursors |= reached
            self._counts |= {name: census.saved() for name, (census, _) in censuses.items()}
            self._counts[f"{post_type}:unlisted"] = unlisted.saved()
        if polls and len(self._errors) == errors:
            is_settled = (glance.digest == last.digest or not last.at) and not unlisted.is_due
            self._counts[f"{post_type}:glance"] = asdict(replace(glance, is_settled=is_settled))

    def _record(self, routes: Sequence[AnnounceRoute], seen: Sightings) -> bool:
        """Whether every route has."""
        errors = len(self._errors)
        for route in routes:
            try:
                self._lease.check()
                record(self._relay, route, seen, self._terms)
            except RemoteError as error:
                self._errors.append(error)
        return len(self._errors) == errors

    def _census(
        self, post_type: str, query: Query, routes: Sequence[AnnounceRoute], seen: Sightings
    ) -> Census:
        saved = self._counts.get(_list_name(post_type, query))
        return Census(self._relay, routes, post_type, query, self._lease, seen, saved)

    def _newest(
        self, post_type: str, query: Query, order: str, offset: int = 0, size: int = GLANCE_SIZE
    ) -> Listing[Article]:
        self._lease.check()
        return self._reader.listing(post_type, offset, size, orderby=order, **query)

    def _read_on(
        self,
        post_type: str,
        query: Query,
        order: str,
        page: Listing[Article],
        routes: Sequence[AnnounceRoute],
        seen: Sightings,
    ) -> float:
        """From the first page, until one reaches the last poll's place and holds nothing unknown.

        Gives the new place.
        """
        place_of = _ORDERS[order]
        last_place = self._cursors.get(f"{_list_name(post_type, query)}:{order}", math.inf)
        size, offset, top = GLANCE_SIZE, 0, 0.0
        read: set[int] = set()
        while True:
            top = max([top, *map(place_of, page.articles)])
            unread = [article for article in page.articles if article.id not in read]
            seen.public |= {article.id: article for article in unread if article.is_public}
            read.update(article.id for article in unread)
            # What lies behind a long run of dropped articles is left to the census and the walk.
            if page.is_last or (offset and not unread):
                break
            is_reached = unread and place_of(unread[-1]) <= last_place
            if is_reached and not has_unknown(self._relay, routes, unread):
                break
            size, offset = MOST_IDS_PER_REQUEST, offset + size
            page = self._newest(post_type, query, order, offset, size)
        # A date in the future would hide all that comes before it.
        return top if order == "id" else min(top, time.time())

    def _walk_on(
        self, post_type: str, query: Query, routes: Sequence[AnnounceRoute], seen: Sightings
    ) -> dict[str, float]:
        name, size = f"{_list_name(post_type, query)}:walk", MOST_IDS_PER_REQUEST
        offset = int(self._cursors.get(name, 0))
        page = self._newest(post_type, query, "id", offset, size)
        unknown, changed = unrecorded(self._relay, routes, page.articles)
        seen.public |= {article.id: article for article in (*unknown, *changed)}
        return {name: 0 if page.is_last else offset + size}

    def _check_still_public(
        self, post_type: str, routes: Sequence[AnnounceRoute], seen: Sightings, lost: int
    ) -> dict[str, float]:
        """A hidden article is in no list. So ask about the newest, and the older ones in turn.

        If the site's count has `lost` more than that explains, ask about the rest now.
        """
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
        page = newest
        while (
            len(page) == MOST_IDS_PER_REQUEST and len(seen.asked_about - seen.public.keys()) < lost
        ):
            with self._relay.database.reading() as session:
                page = retractable_posts(session, keys, post_type, below=page[-1][0])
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
        if polled_at and not error:
            end_site_outage(self._relay.database, self._relay.settings, self._site)

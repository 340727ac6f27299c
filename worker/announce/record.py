"""Stores what was seen on a site as one route's announcements."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import structlog

from shared.settings.announce import AnnounceRoute
from shared.store.database import Session, clock
from shared.store.loop_guard import CAME_FROM_HERE, came_from, mirrored_posts
from shared.store.mirror.tables import Publication
from shared.store.outbox.deliveries import id_pages
from shared.store.outbox.feeds import add_deliveries, deliveries_of, hold_flood, lock_feeds
from shared.store.outbox.tables import MAYBE_SEEN, Delivery, DeliveryState, Feed
from shared.wordpress.articles import Article
from worker.announce.age import FirstScan
from worker.announce.filters import Terms
from worker.engine.relay import Relay
from worker.engine.task_names import DELIVER_TASK
from worker.outbox.source import NOT_PUBLIC

log = structlog.get_logger()

_STALLED = (
    DeliveryState.UNCERTAIN,
    DeliveryState.FAILED,
    DeliveryState.HELD,
    DeliveryState.DROPPED,
)


@dataclass
class Sightings:
    """What one poll of a site showed of one post type."""

    public: dict[int, Article] = field(default_factory=dict)
    asked_about: set[int] = field(default_factory=set)
    """Those of them that are not among the public ones are hidden or gone."""
    noticed: Mapping[int, float] = field(default_factory=dict)
    """When the plugin said that these were saved."""
    revealed: set[int] = field(default_factory=set)
    """The site has counted these all along, but left them out of its lists."""


def record(relay: Relay, route: AnnounceRoute, seen: Sightings, terms: Terms) -> None:
    """All in one transaction, so that a flood is held before any of it goes out."""
    post_ids = seen.public.keys() | seen.asked_about
    with relay.database.reading() as session:
        rows = known_rows(session, route, post_ids)
    new = [article for article in seen.public.values() if _is_new(article, rows.get(article.id))]
    terms.load_for(route, new)
    reasons = {article.id: terms.reason_to_skip(route, article) for article in new}
    with relay.database.transaction() as session:
        feed = lock_feeds(session, [route.key])[route.key]
        rows, now = known_rows(session, route, post_ids), clock(session)
        new = [article for article in new if _is_new(article, rows.get(article.id))]
        wait = relay.settings.worker.article_wait_seconds
        is_due = [_notice_change(route, row, seen, now, wait) for row in rows.values()]
        old, doubts = _judge_age([a for a in new if a.id not in rows], feed, seen, now)
        add_to_archive(session, route, old.values())
        new = [article for article in new if article.id not in old]
        held = _add(relay, session, route, new, rows, reasons, doubts)
        held += hold_flood(session, route, feed, now) if new else 0
    if held:
        log.warning("announce.held", route=route.key, count=held)
    if new or any(is_due):
        relay.enqueue(DELIVER_TASK, route.channel)


def unrecorded(
    relay: Relay, routes: Sequence[AnnounceRoute], articles: Collection[Article]
) -> tuple[list[Article], list[Article]]:
    """Of the public ones: those that some route does not know, and those that have changed."""
    public = {article.id: article for article in articles if article.is_public}
    with relay.database.reading() as session:
        known = [known_rows(session, route, public) for route in routes]
    unknown, changed = [], []
    for article in public.values():
        if any(article.id not in rows for rows in known):
            unknown.append(article)
        elif any(_has_changed(article, rows[article.id]) for rows in known):
            changed.append(article)
    return unknown, changed


def add_to_archive(session: Session, route: AnnounceRoute, articles: Collection[Article]) -> None:
    lock_feeds(session, [route.key])
    rows, now = known_rows(session, route, [article.id for article in articles]), clock(session)
    archived = {"state": DeliveryState.ARCHIVE, "is_archive": True}
    add_deliveries(
        session, [new_row(route, a, now) | archived for a in articles if a.id not in rows]
    )


def known_rows(
    session: Session, route: AnnounceRoute, post_ids: Collection[int]
) -> dict[int, Delivery]:
    pages = (deliveries_of(session, route, page) for page in id_pages(post_ids))
    return {post_id: row for page in pages for post_id, row in page.items()}


def origins(
    relay: Relay, session: Session, site: str, post_ids: Collection[int]
) -> dict[int, Publication]:
    sites = relay.settings.names_of_site(site)
    pages = (mirrored_posts(session, sites, page) for page in id_pages(post_ids))
    return {post_id: row for page in pages for post_id, row in page.items()}


def new_row(route: AnnounceRoute, article: Article, now: float) -> dict[str, Any]:
    return {
        "site": route.site,
        "post_id": article.id,
        "messenger": route.messenger,
        "chat": str(route.chat),
        "route": route.key,
        "post_type": article.type,
        "created_at": now,
        "updated_at": now,
        "title": article.title,
        "url": article.url,
        "published_at": article.published_at,
        "modified_at": article.modified_at,
        "seen_version": article.modified_at,
        "seen_at": now,
    }


def _is_new(article: Article, row: Delivery | None) -> bool:
    """A skipped article gets another chance when its terms change, but not when a filter does."""
    if row is None or row.may_return:
        return True
    return row.state == DeliveryState.SKIPPED and row.terms != article.terms


def _has_changed(article: Article, row: Delivery) -> bool:
    is_back = row.may_return or (row.state == DeliveryState.SKIPPED and row.terms is None)
    return is_back or row.seen_version != article.modified_at


def _judge_age(
    articles: Collection[Article], feed: Feed, seen: Sightings, now: float
) -> tuple[dict[int, Article], dict[int, str]]:
    """Those that are surely old, and why others may be."""
    old, doubts = {}, {}
    for article in articles:
        if (first_scan := FirstScan.of(feed, article.type)) is None:
            continue
        if article.id in seen.revealed and article.published_at < first_scan.at:
            old[article.id] = article
        elif doubt := first_scan.doubt(article, now, is_noticed=article.id in seen.noticed):
            doubts[article.id] = doubt
    return old, doubts


def _add(
    relay: Relay,
    session: Session,
    route: AnnounceRoute,
    articles: Collection[Article],
    rows: Mapping[int, Delivery],
    reasons: Mapping[int, str | None],
    doubts: Mapping[int, str],
) -> int:
    """Gives the number that it held."""
    mirrored = origins(relay, session, route.site, [article.id for article in articles])
    now, added = clock(session), []
    for article in sorted(articles, key=lambda article: (article.published_at, article.id)):
        origin, row = mirrored.get(article.id), rows.get(article.id)
        values = new_row(route, article, now) | {"terms": article.terms}
        if came_from(origin, route.channel):
            values |= {"state": DeliveryState.SKIPPED, "reason": CAME_FROM_HERE}
        elif origin and origin.is_archive and not (row and row.may_return):
            values |= {"state": DeliveryState.ARCHIVE, "reason": None, "is_archive": True}
        elif reason := reasons[article.id]:
            values |= {"state": DeliveryState.SKIPPED, "reason": reason}
        elif doubt := doubts.get(article.id):
            values |= {"state": DeliveryState.HELD, "reason": doubt}
        else:
            values |= {"state": DeliveryState.PENDING, "reason": None, "new_at": now}
            values["due_at"] = now + max(
                route.delay_seconds, relay.settings.worker.article_wait_seconds
            )
        if row:
            if row.may_return:
                row.start_generation()
            for name, value in values.items():
                setattr(row, name, value)
        else:
            added.append(values)
    add_deliveries(session, added)
    return sum(values["state"] == DeliveryState.HELD for values in added)


def _notice_change(
    route: AnnounceRoute, row: Delivery, seen: Sightings, now: float, wait: float
) -> bool:
    """Make a sent announcement due for a sync if its article may have changed or gone."""
    article = seen.public.get(row.post_id)
    if article:
        row.see(article.modified_at, now)
    row.seen_at = max(row.seen_at or 0, seen.noticed.get(row.post_id, 0))
    if article and row.state not in MAYBE_SEEN:
        row.title, row.url, row.published_at = article.title, article.url, article.published_at
        row.modified_at = article.modified_at
    if not article and route.retract and row.shown and row.state in _STALLED:
        row.cut_short(now, NOT_PUBLIC, may_go_on=row.state != DeliveryState.DROPPED)
        return True
    if row.state != DeliveryState.SENT or row.sent_at is None:
        return False
    if row.post_id in seen.noticed:
        is_due = article is not None or (route.retract and not row.is_stranded)
    elif row.due_at is not None:
        is_due = False
    elif article:
        is_due = article.modified_at != row.modified_at
    else:
        is_due = route.retract and not row.is_stranded
    if is_due:
        row.due_at = now + (wait if article and route.sync_edits else 0)
    return is_due

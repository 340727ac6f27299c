"""Decides which publications a worker gets next."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal

from sqlalchemy import (
    CTE,
    ColumnElement,
    Double,
    Integer,
    Select,
    Text,
    and_,
    bindparam,
    case,
    cast,
    distinct,
    func,
    literal,
    or_,
    select,
)

from shared.settings.root import Settings
from shared.store.alarms import STOPS_MIRROR, stopped_sites
from shared.store.database import Database, Session, clock, locked_row
from shared.store.inbox.album_waits import forget_waits, waits_only_for_ingest
from shared.store.inbox.tables import Deletion, Part
from shared.store.leases import Lease
from shared.store.mirror.ledger_tables import Upload
from shared.store.mirror.tables import (
    FULL_LOAD,
    WITHDRAWALS,
    PartUse,
    Publication,
    PublicationState,
    SiteState,
)
from shared.store.tables import NamedLease, RouteState

WriteKind = Literal["create", "update", "upload"]

_NEWEST_FIRST = 3
_NEW_SECONDS = 10
"""A row that is still locked so long after it fell due is left to the sweeps."""
_FAILURES_TO_GO_ALONE = 2
_NOW = bindparam("now", type_=Double)
_IDS: Any = bindparam("ids", expanding=True)


@dataclass(frozen=True)
class Selection:
    """Narrows work to some publications. The default is all of them."""

    ids: Collection[int] | None = None
    import_id: int | None = None
    states: Collection[str] | None = None
    albums_only: bool = False

    def conditions(self) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = []
        if self.ids is not None:
            conditions.append(Publication.id.in_(self.ids))
        if self.import_id is not None:
            conditions.append(Publication.import_id == self.import_id)
        if self.states is not None:
            conditions.append(Publication.state.in_(self.states))
        if self.albums_only:
            conditions.append(Publication.is_album.is_(True))
        return conditions


EVERYTHING = Selection()
ALBUMS = Selection(albums_only=True)


@dataclass(frozen=True)
class Snapshot:
    """A publication with its parts and its ledger, as they were at one moment."""

    row: Publication
    parts: list[Part]
    stubs: list[Part]
    uploads: list[Upload]
    deleted: set[int] = field(default_factory=set)
    """The ids of those parts that are gone from their chat."""


@dataclass(frozen=True)
class PublicationBatch:
    site: str
    lease: Lease[Publication]
    items: list[Snapshot]
    claimed_at: float
    room_for_more: bool = False
    """More is due, and the site would take another worker."""
    keys_epoch: str | None = None
    passed_over: bool = False
    """The oldest live post did not fit beside the newest."""


class Locked:
    """A row has just fallen due, but a transaction has it, as a repeated update's does."""


@dataclass(frozen=True)
class Unanswered:
    """A worker's write whose outcome the database does not know yet."""

    sent_at: float
    kind: WriteKind


@cache
def is_unpaused() -> ColumnElement[bool]:
    """By a person, or by an alarm."""
    return _is_unpaused(Publication.site, Publication.route)


def _is_unpaused(site: Any, route: Any) -> ColumnElement[bool]:
    paused = select(RouteState.key).where(RouteState.paused)
    return and_(route.not_in(paused), site.not_in(stopped_sites(STOPS_MIRROR)))


def claim_due(
    database: Database,
    settings: Settings,
    site: str,
    selection: Selection = EVERYTHING,
    oldest_first: bool = False,
) -> PublicationBatch | Locked | None:
    """Claim as many due publications as the site should be sent at once."""
    lease = Lease(database, Publication, settings.worker)
    with database.transaction() as session:
        state = locked_row(session, SiteState, name=site)
        now = clock(session)
        # A claim makes one request at a time, so counting claims caps the requests.
        allowed = 1 if state.failures else settings.sites[site].max_requests
        free = allowed - claims_on(session, site, now)
        if free <= 0 or now < max(state.retry_at, state.not_before):
            return None
        due = _everything_due() if selection == EVERYTHING else _Due(selection)
        if state.failures:
            candidates = rows = _first(session, due.freshest, site, now, 1)
        else:
            size = 1 if now < state.no_batches_until else state.batch_size
            first = partial(_first, session, site=site, now=now)
            candidates = _candidates(first, due, size + 1, oldest_first)
            rows = _load(candidates, size)
        if not rows:
            return Locked() if session.scalar(due.any_new, {"site": site, "now": now}) else None
        if free == 1 < allowed and _is_long_bulk_work(rows[0]):
            return None
        live = (row for row in candidates if not row.is_backlog)
        passed_over = min(live, key=lambda row: row.due_at or 0, default=rows[0]) not in rows
        take(lease, rows, now, settings)
        if albums := [row.id for row in rows if row.is_album]:
            forget_waits(session, albums)
        more = free > 1 and len(candidates) > len(rows)
        items = snapshots(session, rows)
        return PublicationBatch(site, lease, items, now, more, state.keys_epoch, passed_over)


def take(
    lease: Lease[Publication], rows: Sequence[Publication], now: float, settings: Settings
) -> None:
    lease.take(rows, now)
    for row in rows:
        row.borrowed_requests = 0
        doubt_unanswered(row, now, settings)


def borrow_requests(
    database: Database,
    settings: Settings,
    claim: PublicationBatch,
    publication_id: int,
    most: int,
    reserve_threads: Callable[[int], int],
) -> int:
    """Add free requests of a healthy site to a claim, but never the last. Gives how many.

    They are as many as get a thread.
    """
    with database.transaction() as session:
        state = locked_row(session, SiteState, name=claim.site)
        rows, now = claim.lease.locked(session, [publication_id])
        free = settings.sites[claim.site].max_requests - claims_on(session, claim.site, now)
        borrowed = 0 if state.failures else reserve_threads(min(most, free - 1))
        rows[publication_id].borrowed_requests += borrowed
        return borrowed


def doubt_unanswered(row: Publication, now: float, settings: Settings) -> None:
    """Turn a write that is still in flight into a recheck."""
    if row.in_flight_at is not None:
        is_update = row.post_id is not None and row.in_flight_at in row.written_at.values()
        # Later writes must count as later, even if the clock has been set back.
        row.doubt(min(row.in_flight_at, now), recheck_time(now, settings), is_update=is_update)
        row.in_flight_at = None


def recheck_time(now: float, settings: Settings) -> float:
    return now + 2 * settings.worker.request_timeout_seconds


def ask_for_recheck(
    database: Database, settings: Settings, publication_id: int, write: Unanswered
) -> None:
    """The one thing that a worker may still store after its lease is gone."""
    with database.transaction() as session:
        row = session.get_one(Publication, publication_id, with_for_update=True)
        now = clock(session)
        recheck_at = recheck_time(now, settings)
        row.doubt(min(write.sent_at, now), recheck_at, is_update=write.kind == "update")
        row.create_sent |= write.kind == "create"
        if row.state != PublicationState.HELD:
            row.due_at = min(recheck_at, row.due_at or recheck_at)


def sites_with_work(database: Database, selection: Selection = EVERYTHING) -> list[str]:
    """The sites that have something due and unleased, and are not being left alone."""
    if selection in (EVERYTHING, ALBUMS):
        sites = _sites_by_route(selection.albums_only)
    else:
        sites = select(Publication.site).where(*_ready(selection, _NOW)).distinct()
        sites = sites.where(Publication.site.not_in(_left_alone()))
    with database.reading() as session:
        return list(session.scalars(sites, {"now": clock(session)}))


# Every tick asks, and building the query costs more than running it.
@cache
def _sites_by_route(albums_only: bool) -> Select[Any]:
    """It reads the first due row of each route, however many follow."""
    row, routes = Publication, _routes_with_work()
    first = select(row.id).where(row.site == routes.c.site, row.route == routes.c.route)
    first = first.where(*_is_free_and_due(_NOW)).order_by(row.due_at).limit(1)
    kinds = (True,) if albums_only else (False, True)
    has_first = (first.where(row.is_album == k).scalar_subquery().is_not(None) for k in kinds)
    is_open = _is_unpaused(routes.c.site, routes.c.route) & routes.c.site.not_in(_left_alone())
    # Unlike AND, CASE is sure to look at no row of a route that is closed.
    return select(routes.c.site).where(case((is_open, or_(*has_first)), else_=False)).distinct()


def _routes_with_work() -> CTE:
    """Jumps through the index. Each site comes with "", with each of its routes, and with NULL."""

    def least(column: Any, *conditions: Any) -> Any:
        values = select(column).where(Publication.due_at.is_not(None), *conditions)
        return values.order_by(column).limit(1).scalar_subquery()

    site, route, none_yet = Publication.site, Publication.route, cast(literal(""), Text)
    at = select(least(site).label("site"), none_yet.label("route")).cte(recursive=True)
    is_last = at.c.route.is_(None)
    step = select(
        case((is_last, least(site, site > at.c.site)), else_=at.c.site),
        case((is_last, none_yet), else_=least(route, site == at.c.site, route > at.c.route)),
    )
    return at.union_all(step.where(at.c.site.is_not(None)))


def _left_alone() -> Select[str]:
    awaits_probe = SiteState.probe_at.is_(None) | (SiteState.probe_at > _NOW)
    is_resting = (SiteState.retry_at > _NOW) & awaits_probe
    return select(SiteState.name).where(is_resting | (SiteState.not_before > _NOW))


def has_work(database: Database, site: str) -> bool:
    with database.reading() as session:
        return (
            session.scalar(_everything_due().any, {"site": site, "now": clock(session)}) is not None
        )


def due_albums(database: Database, *, even_if_behind: bool = False) -> list[Snapshot]:
    """The albums whose wait is over, also those that wait to be tried again."""
    with database.reading() as session:
        now = clock(session)
        is_over = (Publication.due_at <= now) | (Publication.failures > 0)
        if even_if_behind:
            is_over |= waits_only_for_ingest(now)
        due = select(Publication).where(
            Publication.due_at.is_not(None), Publication.is_album, is_over, is_unpaused()
        )
        return snapshots(session, session.scalars(due.order_by("id")).all())


def snapshots(session: Session, rows: Sequence[Publication]) -> list[Snapshot]:
    found = {row.id: Snapshot(row, [], [], []) for row in rows}
    for use, part in used_parts(session, found):
        item = found[use.publication_id]
        (item.stubs if part.is_stub else item.parts).append(part)
        if use.deletion == Deletion.GONE:
            item.deleted.add(part.message_id)
    for upload in session.scalars(_uploads(), {"ids": list(found)}):
        found[upload.publication_id].uploads.append(upload)
    return list(found.values())


def used_parts(session: Session, publication_ids: Collection[int]) -> list[tuple[PartUse, Part]]:
    """In the order of their messages."""
    return [(use, part) for use, part in session.execute(_uses(), {"ids": list(publication_ids)})]


@cache
def _uses() -> Select[PartUse, Part]:
    uses = select(PartUse, Part).join(Part).where(PartUse.publication_id.in_(_IDS))
    return uses.order_by(PartUse.message_id)


@cache
def _uploads() -> Select[Upload]:
    return select(Upload).where(Upload.publication_id.in_(_IDS)).order_by(Upload.id)


def _ready(selection: Selection, now: float | ColumnElement[float]) -> list[ColumnElement[bool]]:
    return [*_is_free_and_due(now), is_unpaused(), *selection.conditions()]


def _is_free_and_due(now: float | ColumnElement[float]) -> list[ColumnElement[bool]]:
    return [
        Publication.due_at <= now,
        Publication.lease_until <= now,
        (Publication.state != PublicationState.HELD) | Publication.requested.in_(WITHDRAWALS),
    ]


def claims_on(session: Session, site: str, now: float) -> int:
    """A request that a claim has borrowed counts as one more."""
    values = {"site": site, "check": check_lease_name(site), "now": now}
    return int(sum(session.execute(_count_of_claims(), values).one()))


@cache
def _count_of_claims() -> Select[int, int]:
    row, now = Publication, _NOW
    borrowed = func.coalesce(func.sum(row.borrowed_requests), 0)
    claims = select(func.count(distinct(row.lease_token)) + borrowed).where(
        row.site == bindparam("site"), row.lease_token.is_not(None), row.lease_until > now
    )
    check = select(func.count()).where(
        NamedLease.name == bindparam("check"), NamedLease.lease_until > now
    )
    return select(claims.scalar_subquery(), check.scalar_subquery())


def check_lease_name(site: str) -> str:
    """The monitor's check of a site counts as one of its claims."""
    return f"site:{site}:check"


def has_room_for_check(database: Database, settings: Settings, site: str) -> bool:
    """Ask under the check's lease."""
    with database.transaction() as session:
        locked_row(session, SiteState, name=site)
        return claims_on(session, site, clock(session)) <= settings.sites[site].max_requests


class _Due:
    """The queries for a site's due rows, which cost more to build than to run."""

    def __init__(self, selection: Selection) -> None:
        row = Publication
        due = select(row).where(row.site == bindparam("site"), *_ready(selection, _NOW))
        self.any = due.with_only_columns(row.id).limit(1)
        self.any_new = self.any.where(row.due_at > _NOW - _NEW_SECONDS)
        due = due.limit(bindparam("most", type_=Integer)).with_for_update(skip_locked=True)
        live = due.where(row.is_backlog.is_(False))
        self.oldest_live = live.order_by(row.due_at)
        is_alone = (row.weight >= FULL_LOAD) | (row.failures >= _FAILURES_TO_GO_ALONE)
        self.oldest_light = self.oldest_live.where(~is_alone)
        self.newest_live = live.order_by(row.due_at.desc())
        self.backlog = due.where(row.is_backlog.is_(True)).order_by(row.due_at)
        # The items that failed may be at fault themselves, so the probe is the freshest one.
        self.freshest = due.order_by(row.failures, row.is_backlog, row.due_at.desc())


_everything_due = cache(partial(_Due, EVERYTHING))


def _first(
    session: Session, due: Select[Any], site: str, now: float, most: int
) -> list[Publication]:
    return list(session.scalars(due, {"site": site, "now": now, "most": most}))


def _candidates(
    first: Callable[..., list[Publication]], due: _Due, most: int, oldest_first: bool
) -> list[Publication]:
    """Live posts before a bulk job's, and among many live ones the newest few first."""
    rows = first(due.oldest_live, most=most)
    if len(rows) > 1:
        newest = [] if oldest_first else first(due.newest_live, most=_NEWEST_FIRST)
        if _weight((newest or rows)[0]) < FULL_LOAD <= max(map(_weight, rows)):
            rows += first(due.oldest_light, most=most)
        rows = list(dict.fromkeys([*newest, *rows]))
    if len(rows) < most:
        rows += first(due.backlog, most=most - len(rows))
    return rows


def _is_long_bulk_work(row: Publication) -> bool:
    """It may take minutes, so it leaves a site's last request free for live posts."""
    return row.is_backlog and row.weight >= FULL_LOAD


def _weight(row: Publication) -> int:
    """An item that keeps failing may be what breaks its batches."""
    return FULL_LOAD if row.failures >= _FAILURES_TO_GO_ALONE else row.weight


def _load(candidates: Sequence[Publication], most: int) -> list[Publication]:
    """The first candidate, and those that can go with it without holding each other up."""
    rows: list[Publication] = []
    load = 0
    for row in candidates:
        weight = _weight(row)
        if not rows or (load + weight <= FULL_LOAD and row.is_backlog == rows[0].is_backlog):
            rows.append(row)
            load += weight
        elif row.is_backlog:
            # A bulk job keeps its order. A heavy live post must not cut every batch short.
            break
    return rows[:most]

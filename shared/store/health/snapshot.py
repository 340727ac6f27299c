"""One reading of all that says how the relay is doing."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from shared.core.reasons import explain
from shared.store.database import Database, Session, clock, locked_row
from shared.store.health.lists import TABLES
from shared.store.inbox.contact import Gap, open_gap
from shared.store.mirror.tables import Publication, SiteState
from shared.store.outbox.claims import channel_states
from shared.store.outbox.feeds import feed_states, watch_states
from shared.store.outbox.tables import Channel, Delivery, DeliveryState, Feed, SitePoll
from shared.store.tables import KeyValue, RouteState


class Group(NamedTuple):
    """The items of one route that are in one state for one reason."""

    kind: str
    route: str
    state: str
    reason: str | None
    size: int


class Conflicts(NamedTuple):
    """One route's posts in which a change on the site keeps one from Telegram out."""

    route: str
    size: int
    newest_at: float


@dataclass(frozen=True)
class HealthSnapshot:
    now: float
    marks: dict[str, KeyValue]
    gap: Gap | None
    routes: dict[str, RouteState]
    sites: dict[str, SiteState]
    feeds: dict[str, Feed]
    watches: dict[str, SitePoll]
    channels: dict[str, Channel]
    waiting: dict[str, int]
    """How many items have work ahead, by route, paused or not."""
    stopped: list[Group]
    """Those that only a person can move on, oldest first."""
    retrying: list[Group]
    last_uncertain: dict[str, float | None]
    """By route, when the newest send began that is uncertain and stopped."""
    conflicts: list[Conflicts]

    def is_paused(self, route: str) -> bool:
        return route in self.routes and self.routes[route].paused

    def value(self, mark: str) -> str | None:
        return self.marks[mark].value if mark in self.marks else None

    def age(self, mark: str) -> float | None:
        return self.now - self.marks[mark].set_at if mark in self.marks else None


def take_snapshot(database: Database) -> HealthSnapshot:
    with database.reading() as session:
        now = clock(session)
        # MAX's channel is being read for these, so they may yet settle by themselves.
        may_settle = Delivery.due_at.is_not(None) & (func.coalesce(Delivery.doubt_until, 0) > now)
        stops = (
            Delivery.state.in_([DeliveryState.UNCERTAIN, DeliveryState.HELD, DeliveryState.FAILED])
            & ~may_settle
        )
        return HealthSnapshot(
            now=now,
            marks={mark.name: mark for mark in session.scalars(select(KeyValue))},
            gap=open_gap(session, now),
            routes={route.key: route for route in session.scalars(select(RouteState))},
            sites={site.name: site for site in session.scalars(select(SiteState))},
            feeds=feed_states(session),
            watches=watch_states(session),
            channels=channel_states(session),
            waiting=_waiting(session),
            stopped=[
                *_groups(session, "announcement", stops),
                *_groups(
                    session,
                    "publication",
                    Publication.state.in_([DeliveryState.FAILED, DeliveryState.HELD]),
                ),
            ],
            retrying=[
                group
                for kind, table in TABLES.items()
                for group in _groups(session, kind, _has_work(kind), table.failures > 0)
            ],
            last_uncertain=_last_sends(session, stops, Delivery.state == DeliveryState.UNCERTAIN),
            conflicts=_conflicts_by_route(session),
        )


def _conflicts_by_route(session: Session) -> list[Conflicts]:
    query = select(Publication.route, func.count(), func.max(Publication.updated_at))
    rows = session.execute(query.where(Publication.conflicts.is_not(None)).group_by("route"))
    return [Conflicts(*row) for row in rows]


def oldest_due_times(session: Session) -> dict[str, float | None]:
    """By kind, on the routes that are not paused."""
    paused = select(RouteState.key).where(RouteState.paused)
    return {
        kind: session.scalar(
            # A failing site keeps renewing its items' due times.
            select(func.min(func.coalesce(table.failing_since, table.due_at))).where(
                table.due_at <= clock(session), table.route.not_in(paused)
            )
        )
        for kind, table in TABLES.items()
    }


def set_paused(database: Database, routes: Collection[str], *, paused: bool) -> None:
    with database.transaction() as session:
        for key in sorted(routes):
            locked_row(session, RouteState, key=key).paused = paused


def _has_work(kind: str) -> ColumnElement[bool]:
    table = TABLES[kind]
    return table.due_at.is_not(None) & table.state.not_in(
        [DeliveryState.FAILED, DeliveryState.UNCERTAIN]
    )


def _waiting(session: Session) -> dict[str, int]:
    return {
        route: count
        for kind, table in TABLES.items()
        for route, count in session.execute(
            select(table.route, func.count()).where(_has_work(kind)).group_by(table.route)
        )
    }


def _last_sends(session: Session, *conditions: ColumnElement[bool]) -> dict[str, float | None]:
    query = select(Delivery.route, func.max(Delivery.sent_at)).where(*conditions)
    return {row[0]: row[1] for row in session.execute(query.group_by(Delivery.route))}


def _groups(session: Session, kind: str, *conditions: ColumnElement[bool]) -> list[Group]:
    table = TABLES[kind]
    keys = table.route, table.state, table.reason_code, table.reason
    query = select(*keys, func.count()).where(*conditions).group_by(*keys)
    rows = session.execute(query.order_by(func.min(table.id)))
    return [
        Group(kind, route, state, text and explain(code, text), n)
        for route, state, code, text, n in rows
    ]

"""Ends the stored failure of a site or a channel, when no work of its own is there to do so."""

from typing import Any

from sqlalchemy import ColumnElement, exists, select, update

from shared.core.reasons import ReasonCode
from shared.settings.root import Settings
from shared.store.database import Database, Session
from shared.store.mirror.tables import Publication, SiteState
from shared.store.outbox.feeds import unlisted_types
from shared.store.outbox.tables import Channel, Delivery, Feed, SitePoll
from shared.store.tables import Resting, RouteState

_UNREACHABLE = (ReasonCode.NO_CONNECTION, ReasonCode.BAD_CERTIFICATE)
_FAILING = (ReasonCode.NO_ANSWER, ReasonCode.SERVER_ERROR)
_PAUSED = select(RouteState.key).where(RouteState.paused)

Ending = tuple[type[Resting], ColumnElement[bool]]


def end_site_outage(database: Database, settings: Settings, site: str) -> None:
    """A request to the site has succeeded.

    A site may fail at writes alone, so work that is being tried gets the last word on its errors.
    """

    def is_over(table: type[Resting], work: type[Publication | Delivery], *its: Any) -> Any:
        is_tried = exists().where(work.due_at.is_not(None), work.route.not_in(_PAUSED), *its)
        return table.reason_code.in_(_UNREACHABLE) | (table.reason_code.in_(_FAILING) & ~is_tried)

    endings: list[Ending] = []
    with database.reading() as session:
        if session.scalar(select(SiteState.reason_code).filter_by(name=site)):
            over = is_over(SiteState, Publication, Publication.site == site)
            endings.append((SiteState, (SiteState.name == site) & over))
        if session.scalar(select(SitePoll.reason_code).filter_by(site=site)) in _UNREACHABLE:
            endings.append((SitePoll, SitePoll.site == site))
        for key in _failing_feeds(session, settings):
            if site in settings.outgoing_routes[key].sites:
                over = is_over(Feed, Delivery, Delivery.route == key)
                endings.append((Feed, (Feed.route == key) & over))
    _end(database, endings)


def end_idle_failures(database: Database, settings: Settings) -> None:
    """With no work left a failure counts as over, so later work must not bring it back."""

    def is_idle(work: type[Publication | Delivery], its: ColumnElement[bool]) -> Any:
        return ~exists().where(work.due_at.is_not(None), its)

    with database.reading() as session:
        feeds = _failing_feeds(session, settings)
        sites = session.scalars(select(SiteState.name).where(SiteState.reason.is_not(None))).all()
        keys = session.scalars(select(Channel.key).where(Channel.reason.is_not(None))).all()
    endings: list[Ending] = [
        *(
            (SiteState, (SiteState.name == s) & is_idle(Publication, Publication.site == s))
            for s in sites
        ),
        *((Feed, (Feed.route == key) & is_idle(Delivery, Delivery.route == key)) for key in feeds),
    ]
    for key in keys:
        routes = [route.key for route in settings.outgoing_by_channel.get(key, ())]
        endings.append(
            (Channel, (Channel.key == key) & is_idle(Delivery, Delivery.route.in_(routes)))
        )
    _end(database, endings)


def _failing_feeds(session: Session, settings: Settings) -> list[str]:
    """A first scan is work too, and ends its own failure."""
    routes = settings.outgoing_routes
    return [
        feed.route
        for feed in session.scalars(select(Feed).where(Feed.reason.is_not(None)))
        if feed.route in routes and not unlisted_types(routes[feed.route], feed)
    ]


def _end(database: Database, endings: list[Ending]) -> None:
    """Each in a transaction of its own, so that the order of locks does not matter."""
    cleared = {"failures": 0, "retry_at": 0} | dict.fromkeys(
        ("failing_since", "reason", "reason_code")
    )
    for table, condition in endings:
        with database.transaction() as session:
            session.execute(update(table).where(condition).values(cleared))
